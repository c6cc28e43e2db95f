// A user's own toponyms, the least sure first, with the means to correct each.
"use strict";

(() => {
  const source = byId("data").textContent, data = JSON.parse(source);
  const CONTENDER = 0.05; // an alternative this likely is brought into sight with the answer
  const CHOICES = 4; // more would push the other means of correcting out of sight
  const PASSAGE = 100; // a long text is shown this many toponyms at a time
  const places = data.places.map(([id, name, kind, radius, lat, lon]) => ({ id, name: name || degrees(lat, lon), kind, radius, lat, lon }));
  const placesById = new Map(places.map((place) => [place.id, place]));
  const keys = new Map(), toponyms = [];
  const documents = data.documents.map(([id, text, found, hash, numbered], number) => {
    // Offsets count characters, of which JavaScript takes an emoji for two.
    const characters = /[\ud800-\udfff]/.test(text) && [...text];
    const slice = (from, to) => (characters ? characters.slice(Math.max(0, from), to).join("") : text.slice(Math.max(0, from), to));
    const doc = { id, hash, numbered, number, slice, first: toponyms.length, size: found.length };
    for (const [start, end, place, confidence, alternatives, reasons] of found) {
      const text = slice(start, end), key = keys.get(text) ?? keys.set(text, nameKey(text)).get(text);
      toponyms.push({ doc, start, end, text, key, place: places[place], confidence, alternatives, reasons });
    }
    return doc;
  });
  const namesakes = grouped(toponyms, (toponym) => toponym.key);

  let digest = 0;
  for (let i = 0; i < source.length; i++) digest = (Math.imul(digest, 31) + source.charCodeAt(i)) | 0;
  const corrections = new Corrections(new BrowserStore(data.corrections, `topolocate ${source.length} ${digest}`), documents, refresh);
  const barred = (row) => row?.place_id === "none";
  const pointOf = (row) => (row.lat ?? "") !== "" && { lat: Number(row.lat), lon: Number(row.lon) };
  const known = (row) => (row.place_id && placesById.get(row.place_id)) || null;
  const target = (row) =>
    barred(row) ? "not a place" : (known(row)?.name ?? (row.note || (row.place_id ? `id ${row.place_id}` : degrees(+row.lat, +row.lon))));

  /** Where a toponym is, with the corrections applied. */
  function standing(toponym) {
    const row = corrections.of(toponym), { place, confidence } = toponym;
    if (row) return { row, tone: "fixed", point: pointOf(row) || known(row), name: target(row), figure: barred(row) ? "barred" : "pinned" };
    if (!place) return { tone: "soft", name: "no place found", figure: "–" };
    return { tone: (confidence ?? 1) < 0.5 ? "unsure" : "right", point: place, name: place.name, figure: confidence === null ? "" : percent(confidence) };
  }

  function distance(a, b) {
    const cosine = Math.sin(a.lat * RADIAN) * Math.sin(b.lat * RADIAN) + Math.cos(a.lat * RADIAN) * Math.cos(b.lat * RADIAN) * Math.cos((a.lon - b.lon) * RADIAN);
    return 6371 * Math.acos(clamp(cosine, -1, 1));
  }

  /**
   * The answer, then its alternatives. Confidence is of being right to within 161 km, so an alternative
   * that near shares it and has no figure of its own. Those farther off divide what it leaves.
   */
  function choices({ place, confidence, alternatives }) {
    const others = alternatives.map(([n, share]) => {
      const km = place && distance(place, places[n]);
      return { ...places[n], likely: share >= CONTENDER, km, share: km <= 161 ? null : share };
    });
    const scale = Math.min(1, (1 - confidence) / others.reduce((sum, other) => sum + other.share, 1e-9));
    for (const other of others) other.share &&= place && confidence !== null ? Math.min(other.share * scale, confidence) : other.share;
    return place ? [{ ...place, likely: true, share: confidence, answer: true }, ...others] : others;
  }

  let chosenScope = null; // see Corrections.about()
  /** Until the user says otherwise, a name that has several answers is corrected in one document only. */
  const scopeFor = (toponym) => chosenScope ?? (namesakes.get(toponym.key).every((other) => other.place === toponym.place) ? 2 : 1);
  const picked = () => toponyms[explorer.picked];
  const correct = (answer) => {
    const [toponym, scope] = [picked(), scopeFor(picked())], find = scope && answer.place_id !== "none" ? "no" : null;
    corrections.change(corrections.narrower(toponym, scope), [corrections.row(toponym, scope, { ...answer, find })]);
  };
  const pin = ({ id, lat, lon, name }) => correct({ ...(id ? { place_id: id } : { lat, lon }), note: name });
  const bar = () => correct({ place_id: "none" });
  const isChosen = (row, choice) => Boolean(row) && (row.place_id ? row.place_id === choice.id : +row.lat === choice.lat && +row.lon === choice.lon);

  function scopes(toponym) {
    const all = namesakes.get(toponym.key), here = all.filter((other) => other.doc === toponym.doc);
    const option = (text, value) => {
      const input = element("input", { type: "radio", name: "scope", id: `scope-${value}`, checked: value === scopeFor(toponym), onchange: () => (chosenScope = value) });
      return element("label", {}, input, text);
    };
    const options = [option(`everywhere (${WHOLE.format(all.length)})`, 2), option(`this document (${WHOLE.format(here.length)})`, 1), option("this mention", 0)];
    return element("div", { className: "scopes", role: "radiogroup", ariaLabel: "Where the correction holds" }, element("span", {}, "Correct"), ...options);
  }

  /** Takes what `topolocate lookup` gives, or a point copied from any map. */
  function ownPlace() {
    const input = element("input", { id: "own", required: true, autocomplete: "off", placeholder: "place_id, or lat, lon", ariaLabel: "A place_id, or latitude and longitude" });
    input.oninput = () => input.setCustomValidity("");
    const onsubmit = (event) => {
      event.preventDefault();
      const text = input.value.trim().replaceAll("−", "-");
      const [, lat, lon] = text.match(/^([-+]?\d+(?:\.\d+)?)\s*[,;\s]\s*([-+]?\d+(?:\.\d+)?)$/)?.map(Number) ?? [];
      if (Math.abs(lat) <= 90 && Math.abs(lon) <= 180) return pin({ lat, lon });
      if (/^(\d+|[^\s:]+:.+)$/.test(text)) return correct({ place_id: text });
      input.setCustomValidity("Give a place_id from `topolocate lookup NAME`, or latitude (to ±90) and longitude, as in 33.66, -95.56.");
      input.reportValidity();
    };
    return element("form", { onsubmit }, input, element("button", { className: "button" }, "Pin"));
  }

  function detail(i) {
    const toponym = toponyms[i], { row } = standing(toponym);
    const choice = (key, tone, chosen, onclick, name, remark, figure) =>
      element(
        "button",
        { className: "choice", id: `choice-${key}`, ariaPressed: `${chosen}`, ariaKeyShortcuts: `${key}`, onclick },
        element("kbd", { className: tone }, `${key}`),
        element("span", {}, name, element("small", {}, remark)),
        element("span", { className: "number" }, figure),
      );
    const listed = choices(toponym).map((place, n) => {
      const remark = joined(place.answer && "the answer", kindName(place.kind), place.km > 0 && `${kilometres(place.km)} km from the answer`);
      const figure = place.share === null ? !place.answer && "nearby" : percent(place.share);
      return choice(n + 1, place.answer ? "right" : "soft", isChosen(row, place), () => pin(place), place.name, remark, figure);
    });
    const rest = listed.slice(CHOICES), open = rest.some((button) => button.ariaPressed === "true");
    const more = rest.length && element("details", { open }, element("summary", {}, `${rest.length} more`), ...rest);
    const inTexts = explorer.state.order === "texts";
    const narrow = (field, value, label, order) => {
      explorer.narrow(field, value, label, { order });
      explorer.pick(i, true).focus({ preventScroll: true });
    };
    return [
      row && element("p", { className: "done" }, `${toponym.text} → ${target(row)}, ${extent(row)}. `, link("Remove", () => corrections.remove(row))),
      scopes(toponym),
      element("div", { className: "choices" }, ...listed.slice(0, CHOICES), more, choice("X", "", barred(row), bar, "Not a place", "bar the name")),
      element("div", { className: "own" }, element("small", {}, "None of these? Click the map, or type"), ownPlace()),
      toponym.reasons.length && element("p", { className: "why" }, element("b", {}, "Why this answer: "), toponym.reasons.map((n) => data.reasons[n]).join(" ")),
      element(
        "p",
        { className: "actions" },
        link("Every mention of this name", () => narrow("name", toponym.key, toponym.text, inTexts ? "doubt" : explorer.state.order)),
        !inTexts && link("Read the text", () => narrow("document", toponym.doc.id, `document ${toponym.doc.id}`, "texts")),
        listed.length > 1 && link("Map all the choices", () => explorer.map.fit(explorer.map.pins)),
      ),
    ].filter(Boolean);
  }

  const extent = (row) => (!row.doc_id ? "everywhere" : `in document ${row.doc_id}${(row.start ?? "") === "" ? "" : ` at character ${row.start}`}`);

  /** A stretch of a document with its toponyms marked. One that overlaps the last is set apart after it. */
  function passage({ doc, from, to }) {
    const prose = element("div", { className: "prose", dir: "auto" });
    let done = 0;
    for (let i = doc.first; i < to; i++) {
      const { start, end, text } = toponyms[i];
      if (i >= from) {
        const mark = element("mark", { tabIndex: 0, role: "button", ariaExpanded: "false" }, text);
        Object.assign(mark.dataset, { row: i, overlaps: start < done });
        prose.append(doc.slice(done, start), paint(mark));
      }
      if (start >= done) done = end;
    }
    if (to === doc.first + doc.size) prose.append(doc.slice(done));
    return element("li", { className: "text" }, element("h3", {}, from > doc.first ? `${doc.id}, continued` : doc.id), prose);
  }

  function paint(mark) {
    const { tone, name } = standing(toponyms[mark.dataset.row]);
    return Object.assign(mark, { className: tone, title: name });
  }

  let repeats = new Map();
  const explorer = new Explorer({
    size: toponyms.length,
    tones: { unsure: "under 50% sure", fixed: "corrected", right: "sure" },
    name: (i) => toponyms[i].text,
    place: (i) => toponyms[i].place?.name ?? "",
    context: (i, { doc, start, end } = toponyms[i]) => `${doc.slice(start - 80, end + 80)} | ${doc.id}`,
    shows: {
      all: () => true,
      open: (i) => !corrections.of(toponyms[i]),
      unsure: (i) => standing(toponyms[i]).tone === "unsure",
      unanswered: (i) => standing(toponyms[i]).tone === "soft",
      corrected: (i) => corrections.of(toponyms[i]),
    },
    orders: {
      doubt: (i, _, { place, confidence } = toponyms[i]) => (corrections.of(toponyms[i]) ? 2 : place ? (confidence ?? 1) : -1),
      common: (i) => -namesakes.get(toponyms[i].key).length,
      texts: (i) => i,
    },
    fields: { name: (i) => toponyms[i].key, document: (i) => toponyms[i].doc.id },
    detail,

    points(i) {
      const { point, tone } = standing(toponyms[i]);
      return point ? [{ lat: point.lat, lon: point.lon, tone }] : [];
    },

    /** The mentions that one decision would settle share a row, until a name or a marker is picked. */
    entries(listed, { order, only }) {
      if (order === "texts") {
        const wanted = new Set(listed.map((i) => toponyms[i].doc));
        return documents
          .filter((doc) => wanted.has(doc) || listed.length === toponyms.length)
          .flatMap((doc) =>
            Array.from({ length: Math.ceil(doc.size / PASSAGE) || 1 }, (_, n) => {
              const from = doc.first + n * PASSAGE;
              return { doc, from, to: Math.min(from + PASSAGE, doc.first + doc.size) };
            }),
          );
      }
      const decision = (i, toponym = toponyms[i]) => `${toponym.key} | ${standing(toponym).name} | ${order === "common" || toponym.doc.first}`;
      repeats = new Map(only ? [] : [...grouped(listed, decision).values()].map((group) => [group[0], group.length]));
      return only ? listed : [...repeats.keys()];
    },
    entry: (item) => (item.doc ? passage(item) : null),

    row(i) {
      const { doc, start, end, text } = toponyms[i], { tone, name, figure } = standing(toponyms[i]);
      const context = element("span", { dir: "auto" }, ...inContext(doc.slice(start - 100, start), text, doc.slice(end, end + 100), 90));
      const remarks = element("small", {}, element("b", {}, `→ ${name}`), ` · ${joined(`document ${doc.id}`, repeats.get(i) > 1 && count(repeats.get(i), "mention"))}`);
      return [element("span", {}, context, remarks), element("span", { className: `number ${tone}` }, figure)];
    },

    overlay(i) {
      const toponym = toponyms[i], { row, point } = standing(toponym);
      const pins = choices(toponym).map((place, n) => ({
        ...place,
        number: `${n + 1}`,
        name: (row ? isChosen(row, place) : place.answer) ? toponym.text : "",
        tone: isChosen(row, place) ? "fixed" : place.answer ? "right" : "soft",
        label: [place.name],
        action: () => offer(place, `Pin to ${place.name}`),
      }));
      if (row && point && !pins.some(({ tone }) => tone === "fixed")) {
        pins.unshift({ ...point, tone: "fixed", name: toponym.text, label: [target(row)] });
      }
      // The whole of an area, since the few miles around a country's point have nothing to know it by.
      const ends = ({ lat, lon, radius = 0 }) => [-1, 1].map((way) => ({ lat: lat + (way * radius) / 111, lon }));
      return { pins, frame: pins.filter(({ likely, tone }) => likely || tone === "fixed" || !toponym.place).flatMap(ends) };
    },

    miss({ lat, lon }) {
      const point = { lat: Number(lat.toFixed(4)), lon: Number(lon.toFixed(4)) };
      if (picked()) offer(point, `Put “${picked().text}” here`);
    },

    key(key) {
      const button = key === "u" ? byId("undo") : byId(`choice-${key.toUpperCase()}`);
      button?.click();
      return button;
    },
  });

  function offer(place, text) {
    explorer.map.point(null);
    explorer.map.offer(place, text, () => pin(place));
  }

  function showRules() {
    const line = (row) => element("tr", {}, ...[row.text, target(row), extent(row), link("Remove", () => corrections.remove(row))].map((cell) => element("td", {}, cell)));
    const { rows } = corrections, rest = rows.length - 500;
    const remark = (text) => element("tr", {}, element("td", { className: "hint", colSpan: 4 }, text));
    byId("rules").replaceChildren(...rows.slice(-500).reverse().map(line));
    if (!rows.length || rest > 0) byId("rules").append(remark(rest > 0 ? `And ${count(rest, "earlier one")}.` : "None yet. Pick a toponym above, then its place."));
    byId("tally").textContent = count(rows.length, "correction");
    byId("undo").hidden = !corrections.earlier.length;
  }

  /** After a correction each row stays where it is, so the user keeps their place. */
  function refresh() {
    const focused = document.activeElement, within = focused.closest("#explorer");
    for (const row of byId("toponyms").querySelectorAll("[data-row]")) {
      if (row.matches("mark")) paint(row);
      else row.replaceChildren(...explorer.page.row(Number(row.dataset.row)));
    }
    explorer.plot();
    const row = explorer.pick(explorer.picked);
    if (within && !focused.isConnected) (byId(focused.id) ?? row)?.focus({ preventScroll: true });
    showRules();
  }

  byId("undo").onclick = corrections.undo;
  byId("download").onclick = () => corrections.download(data.beside);
  if (data.beside) {
    byId("download").textContent = "Download the changes";
    byId("where").textContent = "This page leaves out the corrections of other texts. Put the downloaded file beside your file of corrections, keep its name, and resolve again.";
  }
  const located = toponyms.filter((toponym) => toponym.place);
  byId("summary").textContent = joined(
    `${count(toponyms.length, "toponym")} at ${count(new Set(located.map((toponym) => toponym.place)).size, "place")}, in ${count(documents.length, "document")}`,
    located.length < toponyms.length && `${WHOLE.format(toponyms.length - located.length)} unanswered`,
  );
  explorer.restore();
  showRules();
})();
