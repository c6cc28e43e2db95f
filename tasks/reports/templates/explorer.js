// A list of toponyms, its filters, and the map that it is linked to. A toponym is its number.
"use strict";

/**
 * A page gives `tones` (each colour's meaning, the doubtful first), `toponyms()`, and these functions of a toponym:
 * name, place, context (its text with its neighbouring words), points ({lat, lon, tone, name}), row, detail,
 * overlay ({pins, lines, areas, frame}), record (its row in the table), and those in `shows`, `orders` and `fields`.
 * It may give `entries(listed, state)` and `entry`, to list other things than a row for each toponym.
 */
class Explorer {
  picked = null;
  listed = [];

  constructor(page) {
    this.page = page;
    this.controls = [...document.querySelectorAll(".controls :is(input, select)")];
    const pick = (points) => page.pickPoints?.(points) || this.pickPoints(points);
    this.map = new WorldMap(byId("map"), { label: (points) => this.label(points), pick, miss: page.miss, whole: page.whole });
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
    byId("table").onclick = () => {
      const records = this.listed.map(page.record).filter(Boolean);
      download("toponyms.csv", page.columns, records);
    };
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

  /** Whether a toponym answers the search. Among names only whole words count, so "US" is not in Houston. */
  searcher({ search, names }) {
    const { page } = this, query = folded(search).trim();
    const words = (text) => ` ${folded(text).replaceAll(".", "").match(WORD)?.join(" ")} `, wanted = words(search);
    const known = ((this.searched ??= {})[names] ??= []);
    if (!query) return () => true;
    if (names) return (i) => (known[i] ??= words(page.name(i))).includes(wanted);
    return page.searcher?.(query, this.state) ?? ((i) => (known[i] ??= folded(`${page.context(i)} | ${page.place(i)}`)).includes(query));
  }

  update(state) {
    const { page, map } = this, { only } = state;
    this.pick(null);
    this.state = state;
    for (const control of this.controls) control[control.type === "checkbox" ? "checked" : "value"] = state[control.id];
    const values = new Set(only?.values), onMap = only?.field === "point", found = this.searcher(state);
    const chosen = (i) => !only || (onMap ? page.points(i).some((p) => values.has(`${p.lat} ${p.lon}`)) : values.has(page.fields[only.field](i)));
    this.all = page.toponyms();
    // A marker narrows the list, and leaves the other markers where they are.
    this.mapped = this.all.filter((i) => page.shows[state.show](i) && found(i) && (onMap || chosen(i)));
    const rank = [];
    for (const i of this.mapped) rank[i] = page.orders[state.order](i);
    this.listed = this.mapped.filter(chosen).sort((a, b) => rank[a] - rank[b]);
    Object.assign(byId("only"), { hidden: !only, textContent: only ? `${only.label} ✕` : "" });
    this.list(0);
    byId("pane").scrollTop = 0;
    this.pick(null);
    // With many points, a few far ones would shrink the rest to a blot.
    if (!onMap) map.fit(map.points, map.points.length > 200 ? 0.06 : 0);
    page.listed?.(this.listed, this.listed.length < this.all.length);
  }

  /** After the toponyms have changed. Each row stays where it is, so the user keeps their place, and new ones follow the picked one. */
  refresh(picked = this.picked) {
    const [before, all] = [new Set(this.all), this.page.toponyms()], now = new Set(all), added = all.filter((i) => !before.has(i));
    const at = this.listed.indexOf(this.picked) + 1, present = (i) => now.has(i);
    this.listed = [...this.listed.slice(0, at), ...added, ...this.listed.slice(at)].filter(present);
    Object.assign(this, { all, mapped: [...this.mapped, ...added].filter(present), picked: now.has(picked) ? picked : null, searched: {} });
    const [focused, top, y] = [document.activeElement, byId("pane").scrollTop, scrollY], within = focused.closest("#toponyms, .offer");
    this.list(byId("toponyms").children.length);
    const row = this.pick(this.picked);
    byId("pane").scrollTop = top;
    scrollTo(0, y);
    if (within) (byId(focused.id) ?? this.rowOf(focused.dataset.row) ?? row)?.focus({ preventScroll: true });
  }

  list(least) {
    const { listed, all } = this;
    this.entries = this.page.entries?.(listed, this.state) ?? listed;
    byId("count").textContent = (listed.length < all.length ? `${WHOLE.format(listed.length)} of ` : "") + count(all.length, "toponym");
    byId("toponyms").replaceChildren();
    this.addEntries(least);
    this.plot();
  }

  /** One point for each place and tone. */
  plot() {
    const layers = new Map(Object.keys(this.page.tones).map((tone) => [tone, new Map()]));
    for (const i of this.mapped) {
      for (const { lat, lon, tone, name } of this.page.points(i)) {
        const [layer, key] = [layers.get(tone), `${lat} ${lon}`];
        if (!layer.has(key)) layer.set(key, { lat, lon, tone, name, key, toponyms: [] });
        layer.get(key).weight = layer.get(key).toponyms.push(i);
      }
    }
    this.map.points = [...layers.values()].flatMap((layer) => [...layer.values()].sort((a, b) => b.weight - a.weight));
    this.lines = this.page.lines?.(this.mapped) ?? [];
  }

  /** A marker is named for what it holds: one place, or so many. Its commonest names follow. */
  label(points) {
    const { page } = this, places = grouped(points, (point) => point.key).size;
    const names = [...grouped(points.flatMap((point) => point.toponyms), (i) => nameKey(page.name(i))).values()].sort((a, b) => b.length - a.length);
    const commonest = names.slice(0, 3).map((group) => page.name(group[0]) + (group.length > 1 ? ` ×${WHOLE.format(group.length)}` : ""));
    const own = new Set(points.map((point) => point.name).filter(Boolean));
    const title = places > 1 ? count(places, "place") : own.size === 1 ? [...own][0] : names.length > 1 ? `${count(names.length, "name")} at one point` : page.name(names[0][0]);
    const tally = ([tone, group]) => `${WHOLE.format(group.reduce((sum, point) => sum + point.weight, 0))} ${page.tones[tone]}`;
    const more = names.length > 3 ? ` and ${count(names.length - 3, "more name")}` : "";
    return [title, (places > 1 || names.length > 1) && commonest.join(", ") + more, joined(...[...grouped(points, (point) => point.tone)].map(tally))];
  }

  pickPoints(points) {
    const values = [...new Set(points.map((point) => point.key))];
    this.go({ only: { field: "point", values, label: this.label(points)[0] } }, this.state.only?.field === "point");
    if (values.length > 1) this.map.fit(points, 0, 0.5 * this.map.scale * this.map.spacing);
    else this.pick(this.listed[0]);
  }

  addEntries(least = 0) {
    const list = byId("toponyms"), from = list.children.length;
    const entry = (item) => this.page.entry?.(item) ?? this.row(item);
    const added = this.entries.slice(from, from + Math.max(least, this.state.order === "texts" ? 10 : 50)).map(entry);
    list.append(...added);
    byId("more").hidden = list.children.length === this.entries.length;
    return added;
  }

  row(i) {
    const row = element("button", { className: "row", ariaExpanded: "false" }, ...this.page.row(i));
    row.dataset.row = i;
    return element("li", {}, row);
  }

  rowOf = (i) => byId("toponyms").querySelector(`[data-row="${i}"]`);

  /** Open a listed toponym's detail below it, and show it on the map. `null` closes it. */
  pick(i, move = false) {
    const { map, page } = this;
    page.picking?.(i);
    this.rowOf(this.picked)?.setAttribute("aria-expanded", false);
    byId("detail")?.remove();
    while (i !== null && !this.rowOf(i) && !byId("more").hidden) this.addEntries();
    const row = this.rowOf(i);
    this.picked = row && i;
    const { pins = [], lines = this.lines ?? [], areas = [], frame = pins } = row ? page.overlay(i) : {};
    Object.assign(map, { pins, lines, areas });
    if (move && frame.length) map.fit(frame, 0, frame.least);
    else map.show();
    if (!row) return;
    row.ariaExpanded = "true";
    row.after(element("div", { id: "detail", className: "detail", dir: "ltr" }, ...page.detail(i)));
    this.reveal(row);
    return row;
  }

  /** On a phone the page itself scrolls, under the map. */
  reveal(row) {
    const pane = byId("pane"), own = getComputedStyle(pane).overflowY !== "visible";
    const edge = own ? pane.getBoundingClientRect() : { top: byId("map").parentNode.offsetHeight, bottom: innerHeight };
    const [top, bottom] = [row.getBoundingClientRect().top - edge.top, byId("detail").getBoundingClientRect().bottom - edge.bottom];
    (own ? pane : window).scrollBy(0, Math.min(row.matches("mark") ? top - 80 : top, Math.max(bottom, 0))); // a mark needs the lines before it
  }

  listenToList() {
    const list = byId("toponyms");
    list.addEventListener("click", ({ target }) => {
      const row = target.closest("[data-row]"), i = Number(row?.dataset.row);
      if (!row || (row.matches("mark") && !getSelection().isCollapsed)) return; // words are being selected
      row.tabIndex = 0;
      this.pick(i === this.picked ? null : i, true)?.focus({ preventScroll: true });
      byId("map").scrollIntoView({ block: "nearest" });
    });
    list.addEventListener("keydown", (event) => {
      if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], focused = Number(event.target.dataset.row ?? this.picked ?? NaN);
      if (event.target.matches("mark") && ["Enter", " "].includes(event.key)) event.target.click();
      else if (step) this.step(focused, step);
      else if (!this.page.key?.(event.key, focused)) return;
      event.preventDefault();
    });
  }

  step(from, by) {
    const rows = () => [...byId("toponyms").querySelectorAll("[data-row]")].map((row) => Number(row.dataset.row));
    if (rows().at(-1) === from) this.addEntries();
    const next = rows()[rows().indexOf(from) + by];
    if (next !== undefined) this.pick(next, true)?.focus({ preventScroll: true });
  }
}
