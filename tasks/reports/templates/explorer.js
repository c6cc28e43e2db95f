// A list of toponyms, its filters, and the map that it is linked to. A toponym is its number.
"use strict";

/**
 * A page gives `size`, `tones` (each colour's meaning, the doubtful first), and these functions of a toponym:
 * name, place, context (its text with its neighbouring words), points ({lat, lon, tone}), row, detail,
 * overlay ({pins, lines, frame}), and those in `shows`, `orders` and `fields`.
 * It may give `entries(listed, state)` and `entry`, to list other things than a row for each toponym.
 */
class Explorer {
  picked = null;

  constructor(page) {
    this.page = page;
    this.everything = Array.from({ length: page.size }, (_, i) => i);
    this.controls = [...document.querySelectorAll(".controls :is(input, select)")];
    this.map = new WorldMap(byId("map"), { label: (points) => this.label(points), pick: (points) => this.pickPoints(points), miss: page.miss });
    // The filters live in the browser's history, and both controls and list are set from there.
    const defaults = this.read();
    this.restore = () => {
      const { picked, ...state } = { ...defaults, ...history.state };
      this.update(state);
      if (this.entries.includes(picked)) this.pick(picked, true);
    };
    addEventListener("popstate", this.restore);
    let typing;
    for (const control of this.controls) {
      control.addEventListener("input", () => {
        clearTimeout(typing);
        // A search is one step of the history, however many letters it has.
        if (control.type === "search") typing = setTimeout(() => this.go(this.read(), this.state.search !== ""), 150);
        else this.go(this.read());
      });
    }
    byId("more").onclick = () => this.addEntries()[0].querySelector("[data-row]")?.focus();
    byId("only").onclick = () => this.go({ only: null });
    this.narrow = (field, value, label = value, more = {}) => {
      this.go({ ...defaults, order: this.state.order, only: { field, values: [value], label }, ...more });
      byId("explorer").scrollIntoView({ block: "nearest" });
    };
    this.listenToList();
  }

  read() {
    return Object.fromEntries(this.controls.map((control) => [control.id, control.type === "checkbox" ? control.checked : control.value]));
  }

  go(changes, replace = false) {
    const state = { ...this.state, ...changes };
    history.replaceState({ ...this.state, picked: this.picked }, ""); // for Back to return to the same row
    history[replace ? "replaceState" : "pushState"](state, "");
    this.update(state);
  }

  update(state) {
    const { page, map } = this, { only } = state;
    for (const control of this.controls) control[control.type === "checkbox" ? "checked" : "value"] = state[control.id];
    const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");
    const query = folded(state.search).trim();
    const searched = (this.searched ??= {});
    if (query) searched[state.names] ??= this.everything.map((i) => folded(state.names ? page.name(i) : `${page.context(i)} | ${page.place(i)}`));
    const values = new Set(only?.values), onMap = only?.field === "point";
    const chosen = (i) => !only || (onMap ? page.points(i).some((p) => values.has(`${p.lat} ${p.lon}`)) : values.has(page.fields[only.field](i)));
    // A marker narrows the list, and leaves the other markers where they are.
    const mapped = this.everything.filter((i) => page.shows[state.show](i) && (!query || searched[state.names][i].includes(query)) && (onMap || chosen(i)));
    const rank = Float64Array.from(this.everything, page.orders[state.order]);
    this.listed = mapped.filter(chosen).sort((a, b) => rank[a] - rank[b]);
    this.state = state;
    this.mapped = mapped;
    this.entries = page.entries?.(this.listed, state) ?? this.listed;

    const some = this.listed.length < page.size ? `${WHOLE.format(this.listed.length)} of ` : "";
    byId("count").textContent = some + count(page.size, "toponym");
    Object.assign(byId("only"), { hidden: !only, textContent: only ? `${only.label} ✕` : "" });
    byId("toponyms").replaceChildren();
    byId("pane").scrollTop = 0;
    this.addEntries();
    this.plot();
    this.pick(null);
    // With many points, a few far ones would shrink the rest to a blot.
    if (!onMap) map.fit(map.points, map.points.length > 200 ? 0.06 : 0);
    page.listed?.(this.listed);
  }

  /** One point for each place and tone. */
  plot() {
    const layers = new Map(Object.keys(this.page.tones).map((tone) => [tone, new Map()]));
    for (const i of this.mapped) {
      for (const point of this.page.points(i)) {
        const [layer, key] = [layers.get(point.tone), `${point.lat} ${point.lon}`];
        if (layer.has(key)) layer.get(key).weight++;
        else layer.set(key, { lat: point.lat, lon: point.lon, tone: point.tone, key, weight: 1, toponym: i });
      }
    }
    this.map.points = [...layers.values()].flatMap((layer) => [...layer.values()].sort((a, b) => b.weight - a.weight));
    this.lines = this.page.lines?.(this.mapped) ?? [];
  }

  label(points) {
    const names = [...new Set(points.map((point) => this.page.name(point.toponym)))];
    const tally = ([tone, group]) => `${WHOLE.format(group.reduce((sum, point) => sum + point.weight, 0))} ${this.page.tones[tone]}`;
    const more = names.length > 3 ? ` and ${WHOLE.format(names.length - 3)} more` : "";
    return [names.slice(0, 3).join(", ") + more, joined(...[...grouped(points, (point) => point.tone)].map(tally))];
  }

  pickPoints(points) {
    const values = [...new Set(points.map((point) => point.key))];
    this.go({ only: { field: "point", values, label: this.label(points)[0] } }, this.state.only?.field === "point");
    if (values.length > 1) this.map.fit(points, 0, 0.5 * this.map.view.scale * this.map.spacing);
    else this.pick(this.listed[0]);
  }

  addEntries() {
    const list = byId("toponyms"), from = list.children.length;
    const entry = (item) => this.page.entry?.(item) ?? this.row(item);
    const added = this.entries.slice(from, from + (this.state.order === "texts" ? 10 : 50)).map(entry);
    list.append(...added);
    byId("more").hidden = list.children.length === this.entries.length;
    return added;
  }

  row(i) {
    const row = element("button", { className: "row", ariaExpanded: "false" }, ...this.page.row(i));
    row.dataset.row = i;
    return element("li", {}, row);
  }

  /** Open a listed toponym's detail below it, and show it on the map. `null` closes it. */
  pick(i, move = false) {
    const { map, page } = this, find = (n) => byId("toponyms").querySelector(`[data-row="${n}"]`);
    find(this.picked)?.setAttribute("aria-expanded", false);
    byId("detail")?.remove();
    this.picked = i;
    const { pins = [], lines = [], frame = pins } = i === null ? {} : page.overlay(i);
    Object.assign(map, { pins, lines: i === null ? this.lines : lines });
    if (move && frame.length) map.fit(frame);
    else map.show();
    if (i === null) return;
    while (!find(i) && !byId("more").hidden) this.addEntries();
    const row = find(i);
    row.ariaExpanded = "true";
    row.after(element("div", { id: "detail", className: "detail", dir: "ltr" }, ...page.detail(i)));
    const pane = byId("pane"), edge = pane.getBoundingClientRect();
    const [top, bottom] = [row.getBoundingClientRect().top - edge.top, byId("detail").getBoundingClientRect().bottom - edge.bottom];
    pane.scrollTop += Math.min(row.matches("mark") ? top - 110 : top, Math.max(bottom, 0)); // a mark needs the lines before it
    return row;
  }

  listenToList() {
    const list = byId("toponyms");
    list.addEventListener("click", ({ target }) => {
      const row = target.closest("[data-row]"), i = Number(row?.dataset.row);
      if (!row) return;
      this.pick(i === this.picked ? null : i, true);
      byId("explorer").scrollIntoView({ block: "nearest" });
    });
    list.addEventListener("keydown", (event) => {
      if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.target.matches("mark") && ["Enter", " "].includes(event.key)) event.target.click();
      else if (step) this.step(Number(event.target.dataset.row ?? this.picked), step);
      else if (!this.page.key?.(event.key)) return;
      event.preventDefault();
    });
  }

  step(from, by) {
    const rows = () => [...byId("toponyms").querySelectorAll("[data-row]")].map((row) => Number(row.dataset.row));
    if (rows().at(-1) === from) this.addEntries();
    const next = rows()[rows().indexOf(from) + by];
    if (next !== undefined) this.pick(next, true).focus({ preventScroll: true });
  }
}
