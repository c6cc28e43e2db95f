// A user's own toponyms, the least sure first, with the means to correct each.
"use strict";

(() => {
  const data = embedded("data");
  const CONTENDER = 0.1; // an alternative this likely is brought into sight with the answer
  const CHOICES = 4; // more would push the other means of correcting out of sight
  const NEARBY_KM = 10; // an alternative this near may be the same place as the answer
  const model = new Toponyms(data), toponyms = model.all;

  const take = (reply) => (model.absorb(reply.answers, reply), surroundings.read().add(reply.surroundings));
  const server = data.served && new ServerStore(data.corrections, data.served.version, take);
  const corrections = new Corrections(server || new BrowserStore(data.corrections, model.documents), model.documents, () => refresh());
  model.apply(corrections);

  const barred = (row) => row?.place_id === "none";
  const pointOf = (row) => (row.lat ?? null) !== null && { lat: row.lat, lon: row.lon };
  const placeOf = (row) => (barred(row) ? null : { ...model.known(row.place_id), ...pointOf(row) });
  const target = (row) => (barred(row) ? "not a place" : (model.known(row.place_id)?.name ?? (row.place_id ? row.note || `id ${row.place_id}` : degrees(row.lat, row.lon))));
  const extent = (row) => [`in document ${row.doc_id} at character ${row.start}`, `in document ${row.doc_id}`, "everywhere"][scopeOf(row)];

  /** Where a toponym is, with the corrections applied. */
  function standing(toponym) {
    const row = toponym !== model.draft && corrections.of(toponym), { place, confidence, method } = toponym;
    if (row) return { row, tone: "fixed", point: placeOf(row)?.lat !== undefined && placeOf(row), name: target(row), figure: barred(row) ? "barred" : "pinned" };
    if (toponym === model.draft) return { tone: "soft", name: "not placed yet", figure: "–" };
    if (method === "correction") return { tone: "soft", name: server ? "resolving…" : "correction removed: resolve again for an answer", figure: "–" };
    if (!place) return { tone: "soft", name: "no place found", figure: "–" };
    if (method === "context") return { tone: "unsure", point: place, name: `estimated, to within ${kilometres(toponym.uncertainty)} km`, figure: "estimate" };
    return { tone: (confidence ?? 1) < 0.5 ? "unsure" : "right", point: place, name: place.name, figure: confidence === null ? "" : percent(confidence) };
  }

  /** The answer, then its alternatives, which divide what its confidence leaves. New words are offered those of the toponym that they replace. */
  function choices(toponym) {
    const from = toponym.replaces?.[0] ?? toponym, { place, confidence, method, source } = from;
    const figures = from === toponym && method !== "correction";
    const others = from.alternatives.map(([n, share]) => {
      const km = place && distance(place, source.places[n]);
      return { ...source.places[n], likely: share >= CONTENDER, km, share: km <= NEARBY_KM || !figures ? null : share };
    });
    const scale = Math.min(1, (1 - confidence) / others.reduce((sum, other) => sum + other.share, 1e-9));
    for (const other of others) other.share &&= confidence ? Math.min(other.share * scale, confidence) : other.share;
    const role = method === "correction" ? "an earlier correction" : from !== toponym ? `the answer for ${from.text}` : method === "context" ? "an estimate" : "the answer";
    return place ? [{ ...place, likely: true, share: figures && method !== "context" ? confidence : null, role, answer: figures }, ...others] : others;
  }

  const picked = () => toponyms[explorer.picked];
  const inWord = (doc, at) => at > 0 && at < doc.length && doc.slice(at - 1, at + 1).match(WORD)?.[0] === doc.slice(at - 1, at + 1);
  /** Added words that cut another cannot be looked for elsewhere. */
  const cutsWord = ({ doc, start, end, find }) => find === "yes" && (inWord(doc, start) || inWord(doc, end));
  let chosenScope = null, exception = null, notice = null;

  /** That of its correction. Until the user says otherwise, a name that has several answers is corrected in one document only. */
  function scopeFor(toponym) {
    const { row } = standing(toponym);
    if (exception?.toponym === toponym) return exception.scope;
    if (row) return scopeOf(row);
    if (toponym === model.draft) return MENTION;
    return chosenScope ?? (model.namesakes.get(toponym.key).every((other) => other.place === toponym.place) ? EVERYWHERE : DOCUMENT);
  }

  /** `moved` are the rows of a correction whose scope is being changed. */
  function correct(answer, scope = scopeFor(picked()), moved = []) {
    const toponym = picked(), pins = !barred(answer), seeks = (row) => row && !barred(row) && row.find !== "no";
    // The user has seen only this page's toponyms, and not every General Jackson of the texts. But a name that a row adds must stay.
    const adder = corrections.about(toponym).find(seeks);
    toponym.find ??= adder ? (adder.find ?? "") : "no";
    const added = [corrections.row(toponym, scope, { ...answer, find: pins ? toponym.find || null : null })];
    const earlier = corrections.narrower(toponym, scope), own = corrections.about(toponym);
    // Other names that rows add keep their rows, at the new place.
    for (const row of earlier) if (pins && seeks(row) && !own.includes(row)) added.push({ ...row, place_id: null, lat: null, lon: null, ...answer });
    const removed = [...earlier, ...moved];
    for (const old of toponym.replaces ?? []) {
      removed.push(...corrections.narrower(old, MENTION));
      if (pins && scope !== MENTION && old.start <= toponym.start && toponym.end <= old.end) added.push(corrections.row(old, scope, { place_id: "none" }));
    }
    const overruled = earlier.filter((row) => !own.includes(row)).length;
    notice = overruled && { toponym, text: `This replaced ${count(overruled, "narrower correction")} of the name.` };
    [toponym.made, model.draft, exception] = [added.filter((row) => scopeOf(row) === scope).map(subject), null, null];
    corrections.change(removed, added);
  }

  const bar = () => (picked() === model.draft ? explorer.pick(null) : correct({ place_id: "none" }));
  const isChosen = (row, choice) => Boolean(row) && (row.place_id ? row.place_id === choice.id : row.lat === choice.lat && row.lon === choice.lon);

  function pin({ id, lat, lon, name }) {
    correct({ ...(id ? { place_id: id } : { lat, lon }), note: name });
    const { map } = explorer;
    if (!map.sees(...map.pixel({ lat, lon }))) map.fit(cornersOf(map.areas[0] ?? { lat, lon }));
  }

  function rescope(toponym, scope) {
    const { row } = standing(toponym), { place_id, lat, lon, note } = row;
    correct({ place_id, lat, lon, note }, scope, [row, ...(toponym.made ?? []).map((key) => corrections.bySubject.get(key)).filter(Boolean)]);
  }

  /** A correction moves with the button. But one that was made on another mention is narrowed only when the user asks. */
  function scopes(toponym) {
    const all = model.namesakes.get(toponym.key), here = all.filter((other) => other.doc === toponym.doc), { row } = standing(toponym);
    const choose = (scope) => {
      if (toponym.find !== "yes") chosenScope = scope;
      if (row && (scope > scopeOf(row) || toponym.made?.includes(subject(row)))) return rescope(toponym, scope);
      exception = { toponym, scope };
      explorer.refresh();
    };
    const option = (text, scope, known) => {
      const input = element("input", { type: "radio", name: "scope", id: `scope-${scope}`, checked: scope === scopeFor(toponym), disabled: scope > MENTION && cutsWord(toponym), onchange: () => choose(scope) });
      return element("label", {}, input, known && (toponym.find !== "yes" || scopeFor(toponym) >= scope) && toponym !== model.draft ? `${text} (${WHOLE.format(known.length)})` : text);
    };
    const options = [option("everywhere", EVERYWHERE, all), option("this document", DOCUMENT, here), option("this mention", MENTION)];
    const narrowed = row && scopeFor(toponym) < scopeOf(row);
    return [
      element("div", { className: "scopes", role: "radiogroup", ariaLabel: "Where the correction holds" }, element("span", {}, "Correct"), ...options),
      narrowed && element("p", { className: "why" }, `The correction still holds ${extent(row)}. Choose a place to make an exception, or `, link("limit the correction to this", () => rescope(toponym, scopeFor(toponym))), "."),
    ];
  }

  const choice = (key, tone, chosen, onclick, name, remark, figure) =>
    element(
      "button",
      { className: "choice", ariaPressed: `${chosen}`, onclick, ...(key && { id: `choice-${key}`, ariaKeyShortcuts: `${key}` }) },
      key && element("kbd", { className: tone }, `${key}`),
      element("span", {}, name, element("small", {}, remark)),
      element("span", { className: "number" }, figure),
    );

  /** The places that a name or an id may mean: in the whole gazetteer, or without a server among the page's own. */
  async function search(text, toponym) {
    if (server) return (await server.ask("places", { text })).map((entry) => model.place(entry));
    const query = folded(text), near = toponym.doc.shown.find((other) => other.place)?.place;
    const fits = (place) => place.id === text || (place.searched ??= folded(placeName(place.title, place.admin1, place.country))).startsWith(query);
    const ids = new Set([...model.placesById.values(), ...surroundings.read().neighbours.values()].filter(fits).map((place) => place.id));
    const rank = (place) => (folded(place.title ?? "") === query ? 0 : 1e5) + (near ? distance(near, place) : 0);
    return [...ids].map((id) => model.known(id)).sort((a, b) => rank(a) - rank(b)).slice(0, 8);
  }

  /** Takes a name, a place_id, or a point copied from any map. Only a place that is known to exist can be pinned. */
  let typed = null;
  function ownPlace(toponym) {
    const unplaced = !standing(toponym).point && !standing(toponym).row && !choices(toponym).length;
    const value = typed?.toponym === toponym ? typed.text : "", label = "A name, a place_id, or lat, lon";
    const input = element("input", { id: "own", value, required: true, autocomplete: "off", placeholder: label, ariaLabel: label });
    const results = element("div", { className: "choices", id: "found", role: "group", ariaLabel: "Places found" });
    const take = (place) => ((typed = null), pin(place));
    const list = async (text) => {
      const asked = input.value, found = text && !parsePoint(text) ? await search(text, toponym).catch(() => []) : [];
      if (asked === input.value) results.replaceChildren(...found.map((place) => choice("", "", false, () => take(place), place.name, joined(kindName(place.kind), degrees(place.lat, place.lon), `id ${place.id}`), "")));
      return found;
    };
    let typing;
    input.oninput = () => {
      typed = { toponym, text: input.value };
      input.setCustomValidity("");
      clearTimeout(typing);
      typing = setTimeout(() => list(input.value.trim()), 200);
    };
    const onsubmit = async (event) => {
      event.preventDefault();
      clearTimeout(typing);
      const text = input.value.trim(), point = parsePoint(text), found = point ? [] : await list(text), exact = point ?? found.find((place) => place.id === text);
      if (picked() !== toponym) return;
      if (exact) return take(exact);
      if (found.length) return results.firstChild?.focus();
      const unknown = server ? "The gazetteer has no such name or place_id." : "This page knows no such place. `topolocate review` searches the whole gazetteer.";
      input.setCustomValidity(`${unknown} A point is latitude (to ±90) and longitude: 33.66, -95.56 or 33.66 N, 95.56 W.`);
      input.reportValidity();
    };
    if (value || unplaced || toponym === model.draft) list(value || toponym.text);
    const form = element("form", { onsubmit }, input, element("button", { className: "button" }, "Pin"));
    return [element("div", { className: "own" }, element("small", {}, "Another place? Click the map, or type"), form), results];
  }

  /** Selected words become a toponym, in place of any that they overlap. They are a correction once they have a place. */
  function draft(doc, start, end) {
    explorer.pick(null);
    getSelection().removeAllRanges();
    const toponym = model.at(doc, start, end);
    if (toponym.hidden !== false) {
      model.draft = Object.assign(toponym, { find: "yes", replaces: doc.shown.filter((other) => overlap(other, toponym)) });
      refresh(toponym.i);
    }
    explorer.pick(toponym.i, true)?.focus({ preventScroll: true });
  }

  function respan(toponym, words) {
    const { doc, start, end } = toponym, found = passages.hits(doc, Math.max(0, start - 200), end + 200, folded(words));
    const span = found.find((hit) => hit[0] < end && start < hit[1]);
    return span ? draft(doc, ...span) : "The text does not have those words here.";
  }

  function detail(i) {
    const toponym = toponyms[i], { row } = standing(toponym), isDraft = toponym === model.draft;
    const listed = choices(toponym).map((place, n) => {
      const remark = joined(place.role, kindName(place.kind), place.km > 0 && `${kilometres(place.km)} km from the first`);
      const figure = place.share === null ? place.km <= NEARBY_KM && "nearby" : percent(place.share);
      return choice(n + 1, place.answer ? "right" : "soft", isChosen(row, place), () => pin(place), place.name, remark, figure);
    });
    const rest = listed.slice(CHOICES), open = rest.some((button) => button.ariaPressed === "true");
    const more = rest.length && element("details", { open }, element("summary", {}, `${rest.length} more`), ...rest);
    const inTexts = explorer.state.order === "texts";
    const narrow = (field, value, label, order) => {
      explorer.narrow(field, value, label, { order });
      explorer.pick(i, true)?.focus({ preventScroll: true });
    };
    const words = passages.wordsForm("The words of the name", "Change", toponym.text, (text) => respan(toponym, text));
    const actions = [
      link("Change its words", ({ target }) => (target.parentNode.before(words), words.firstChild.focus())),
      !isDraft && link("Every mention of this name", () => narrow("name", toponym.key, toponym.text, inTexts ? "doubt" : explorer.state.order)),
      !isDraft && !inTexts && link("Read the text", () => narrow("document", toponym.doc.number, `document ${toponym.doc.id}`, "texts")),
      listed.length > 1 && link("Map all the choices", () => explorer.map.fit(explorer.map.pins)),
    ];
    const reasons = toponym.method === "correction" || isDraft ? [] : toponym.reasons.map((n) => toponym.source.phrases[n]);
    return [
      isDraft && element("p", { className: "done" }, `Give “${toponym.text}” a place, and it is added.`),
      row && element("p", { className: "done" }, `${toponym.text} → ${target(row)}, ${extent(row)}. `, link("Remove", () => corrections.remove(row))),
      row && notice?.toponym === toponym && element("p", { className: "why", role: "status" }, `${notice.text} `, link("Undo", undo)),
      ...scopes(toponym),
      element("div", { className: "choices" }, ...listed.slice(0, CHOICES), more, choice("X", "", barred(row), bar, ...(isDraft ? ["Cancel", ""] : ["Not a place", "bar the name"]))),
      ...ownPlace(toponym),
      reasons.length && element("p", { className: "why" }, element("b", {}, "Why this answer: "), reasons.join(" ")),
      element("p", { className: "actions" }, ...actions),
    ].filter(Boolean);
  }

  function overlay(i) {
    const toponym = toponyms[i], { row, point, tone } = standing(toponym);
    const pins = choices(toponym).map((place, n) => ({
      ...place,
      number: `${n + 1}`,
      name: (row ? isChosen(row, place) : place.answer) ? toponym.text : "",
      tone: isChosen(row, place) ? "fixed" : place.answer ? "right" : "soft",
      label: [place.name],
      action: () => explorer.map.offer(place, [`Pin to ${place.name}`, () => pin(place)], ["Look closer", () => explorer.map.fit(cornersOf(areaOf(place)))]),
    }));
    if (row && point && !pins.some(({ tone }) => tone === "fixed")) pins.unshift({ ...point, tone: "fixed", name: toponym.text, label: [target(row)] });
    const area = point && areaOf(point, row ? tone : "right");
    const doubt = area && !row && !area.rings && toponym.uncertainty > 1.2 * area.km && { ...area, km: toponym.uncertainty, doubt: true };
    const areas = [area, doubt].filter(Boolean), others = row ? [] : pins.filter(({ likely }) => likely || !point);
    const frame = [...areas.flatMap(cornersOf), ...others];
    // A name with no place is most likely near the others of its text. A street is seen from nearer than a town.
    if (!frame.length) frame.push(...toponym.doc.shown.map((other) => standing(other).point).filter(Boolean));
    return { pins, areas, frame: Object.assign(frame, point?.kind === "site" && point.id && { least: 0.08 }) };
  }

  function record(i) {
    const toponym = toponyms[i], { doc, start, end, text } = toponym, { row, point } = standing(toponym);
    if (barred(row) || toponym === model.draft) return null;
    const { id, title, kind, country, admin1, admin2, radius, lat, lon } = point || { id: row?.place_id };
    const how = row ? { confidence: 1, method: "correction", uncertainty_km: radius } : point && { ...toponym, uncertainty_km: toponym.uncertainty };
    return { ...how, doc_id: doc.id, start, end, text, lat, lon, place_id: id, place_name: title, kind, country, admin1, admin2 };
  }

  const query = ({ search, names }) => (names ? "" : folded(search).trim());
  const has = (doc, words) => (doc.folded ??= folded(doc.text)).includes(words) || folded(doc.id).includes(words);

  /** In whole texts, the passages of the listed toponyms, or those with a search's hits. */
  function texts(listed, state) {
    const wanted = new Set(listed.map((i) => toponyms[i].doc)), words = query(state), filtered = state.only || state.show !== "all" || (state.names && state.search.trim());
    return model.documents.filter((doc) => wanted.has(doc) || (!filtered && (!words || has(doc, words)))).flatMap((doc) => {
      const all = passages.cut(doc), hit = words && all.length > 1 && all.filter(({ from, to }) => folded(doc.slice(from, to)).includes(words));
      return hit?.length ? hit : all;
    });
  }

  let repeats = new Map();
  const explorer = new Explorer({
    whole: true,
    toponyms: () => model.shown.map((toponym) => toponym.i),
    tones: { unsure: "under 50% sure", fixed: "corrected", right: "sure" },
    name: (i) => toponyms[i].text,
    place: (i) => standing(toponyms[i]).point?.name ?? "",
    context: (i, { doc, start, end } = toponyms[i]) => `${doc.slice(start - 80, end + 80)} | ${doc.id}`,
    searcher(words, { order }) {
      const docs = order === "texts" && new Set(model.documents.filter((doc) => has(doc, words)));
      return docs ? (i) => docs.has(toponyms[i].doc) : null;
    },
    shows: {
      all: () => true,
      open: (i) => !corrections.of(toponyms[i]),
      unsure: (i) => standing(toponyms[i]).tone === "unsure",
      unanswered: (i) => standing(toponyms[i]).tone === "soft",
      corrected: (i) => corrections.of(toponyms[i]),
    },
    orders: {
      doubt: (i, { row, point } = standing(toponyms[i])) => (row ? 2 : point ? (toponyms[i].confidence ?? 1) : -1),
      common: (i) => -model.namesakes.get(toponyms[i].key).length,
      texts: () => 0,
    },
    fields: { name: (i) => toponyms[i].key, document: (i) => toponyms[i].doc.number },
    columns: ["doc_id", "start", "end", "text", "lat", "lon", "confidence", "place_id", "place_name", "kind", "country", "admin1", "admin2", "method", "uncertainty_km"],
    record,
    detail,
    overlay,

    points(i) {
      const { point, tone } = standing(toponyms[i]);
      return point ? [{ lat: point.lat, lon: point.lon, tone, name: point.title && point.name }] : [];
    },

    /** The mentions that one decision would settle share a row, until a name or a marker is picked. */
    entries(listed, state) {
      if (state.order === "texts") return texts(listed, state);
      const decision = (i, toponym = toponyms[i], { row, name } = standing(toponym)) => `${toponym.key} | ${name} | ${Boolean(row)} | ${state.order === "common" || toponym.doc.number}`;
      const groups = state.only ? [] : [...grouped(listed, decision).values()];
      repeats = new Map(groups.map((group) => [group.includes(explorer.picked) ? explorer.picked : group[0], group.length]));
      return state.only ? listed : [...repeats.keys()];
    },
    entry: (item) => (item.doc ? passages.render(item, query(explorer.state), (toponym, { tone, name } = standing(toponym)) => ({ className: tone, title: name }), draft) : null),

    row(i) {
      const { doc, start, end, text } = toponyms[i], { tone, name, figure } = standing(toponyms[i]);
      const context = element("span", { dir: "auto" }, ...inContext(doc.slice(start - 100, start), text, doc.slice(end, end + 100), 90));
      const remarks = element("small", {}, element("b", {}, `→ ${name}`), ` · ${joined(`document ${doc.id}`, repeats.get(i) > 1 && count(repeats.get(i), "mention"))}`);
      return [element("span", {}, context, remarks), element("span", { className: `number ${tone}` }, figure)];
    },

    picking(i) {
      if (!model.draft || model.draft.i === i) return;
      model.draft = null;
      refresh(null);
    },

    /** With a toponym open, a marker is somewhere to pin it. */
    pickPoints(points) {
      const toponym = picked(), { map } = explorer;
      if (!toponym) return false;
      const place = standing(toponyms[points[0].toponyms[0]]).point, list = () => explorer.pickPoints(points);
      if (points.some(({ key }) => key !== points[0].key)) map.fit(points, 0, 0.5 * map.scale * map.spacing);
      else map.offer(place, [`Pin “${toponym.text}” to ${place.name ?? "this point"}`, () => pin(place)], ["List the toponyms here", list]);
      return true;
    },

    miss({ id, lat, lon }) {
      const place = model.known(id) ?? { lat: Number(lat.toFixed(5)), lon: Number(lon.toFixed(5)) };
      if (picked()) explorer.map.offer(place, [id ? `Pin “${picked().text}” to ${place.title}` : `Put “${picked().text}” here`, () => pin(place)]);
    },

    /** A key acts on the row that has the focus. */
    key(key, focused) {
      if (key.toLowerCase() === "u") return undo(), true;
      if (!/^[1-9x]$/i.test(key) || !toponyms[focused]) return false;
      if (focused !== explorer.picked) explorer.pick(focused, true);
      byId(`choice-${key.toUpperCase()}`)?.click();
      return true;
    },
  });

  function showTotals() {
    const line = (row) => element("tr", {}, ...[row.text, target(row), extent(row), link("Remove", () => corrections.remove(row))].map((cell) => element("td", {}, cell)));
    const { rows } = corrections, rest = rows.length - 500;
    const remark = (text) => element("tr", {}, element("td", { className: "hint", colSpan: 4 }, text));
    byId("rules").replaceChildren(...rows.slice(-500).reverse().map(line));
    if (!rows.length || rest > 0) byId("rules").append(remark(rest > 0 ? `And ${count(rest, "earlier one")}.` : "None yet. Pick a toponym above, then its place."));
    byId("tally").textContent = joined(count(rows.length, "correction"), server && !server.problem && (server.pending.flat().length ? "saving…" : `saved in ${data.served.file}`));
    Object.assign(byId("problem"), { hidden: !server?.problem, textContent: server?.problem ?? "" });
    byId("undo").hidden = !corrections.earlier.length;
    const standings = model.shown.map(standing).filter(({ row }) => !barred(row)), located = standings.filter(({ point }) => point);
    byId("summary").textContent = joined(
      `${count(standings.length, "toponym")} at ${count(new Set(located.map(({ name }) => name)).size, "place")}, in ${count(model.documents.length, "document")}`,
      located.length < standings.length && `${WHOLE.format(standings.length - located.length)} with no point`,
    );
  }

  function refresh(pick) {
    model.apply(corrections);
    explorer.refresh(pick);
    showTotals();
  }

  function undo() {
    notice = null;
    corrections.undo();
  }

  function offerSelection() {
    const button = byId("selection"), span = passages.selected();
    button.hidden = !span;
    if (!span) return;
    const { doc, start, end, box } = span, words = doc.slice(start, end), old = doc.shown.find((other) => overlap(other, span));
    button.textContent = !old ? `Add “${words}”` : old.start === start && old.end === end ? `Correct “${words}”` : `Change “${old.text}” to “${words}”`;
    button.onclick = () => draft(doc, start, end);
    const left = clamp(box.left + box.width / 2 - button.offsetWidth / 2, 4, document.documentElement.clientWidth - button.offsetWidth - 4);
    Object.assign(button.style, { left: `${left}px`, top: `${Math.min(box.bottom + 14, innerHeight - 48)}px` });
  }
  document.addEventListener("selectionchange", offerSelection);
  document.addEventListener("scroll", offerSelection, true);
  byId("selection").onmousedown = (event) => event.preventDefault(); // or the selection would go before the click came

  byId("undo").onclick = undo;
  byId("download").onclick = () => corrections.download(data.beside);
  byId("download").hidden = Boolean(server);
  if (data.beside) byId("download").textContent = "Download the changes";
  if (server) byId("where").textContent = `Each is saved to ${data.served.file} at once, and every later run obeys it.`;
  else if (data.beside) byId("where").textContent = `This page leaves out the corrections of other texts, so its download does not replace your file. Put it beside ${data.beside}.csv, keep its name, and resolve again.`;
  else byId("where").append(" If the file has gained rows since this page was made, ", link("download only the changes", () => corrections.download("corrections")), " and put them beside it.");
  explorer.restore();
  showTotals();
})();
