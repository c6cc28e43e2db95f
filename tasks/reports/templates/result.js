// A report's toponyms. A toponym is its row number.
"use strict";

(() => {
  const rows = data.rows;
  const MOST_LINES = 500;
  const answered = (i) => rows.lat[i] !== null;
  const wrongClass = (i) => rows.gold_kind[i] !== null && rows.kind[i] !== rows.gold_kind[i];
  const badness = (i) => rows.error_km[i] + (rows.right[i] ? 0 : 1e5) + (data.classes && wrongClass(i) ? 1e6 : 0);
  const place = (i) => placeName(rows.place_name[i], rows.admin1[i], rows.country[i]);
  const verdict = (i) => (answered(i) ? `${kilometres(rows.error_km[i])} km off` : "unanswered");
  const inArea = (i) => rows.right[i] && rows.error_km[i] > 161 && "an area that contains the gold place";
  const gold = (i) => ({ lat: rows.gold_lat[i], lon: rows.gold_lon[i], tone: "gold" });
  const answer = (i) => ({ lat: rows.lat[i], lon: rows.lon[i], tone: rows.right[i] ? "right" : "wrong", name: rows.place_name[i] && place(i) });
  const line = (i, width, opacity) => ({ from: gold(i), to: answer(i), tone: answer(i).tone, width, opacity });

  const onlyName = (i) => explorer.narrow("name", nameKey(rows.text[i]), rows.text[i]);

  /** A name is one whatever its case, and its error is the mean over its answered mentions. */
  function showNames(toponyms) {
    const names = [...grouped(toponyms, (i) => nameKey(rows.text[i])).values()].map((all) => {
      const placed = all.filter(answered), km = placed.reduce((sum, i) => sum + rows.error_km[i], 0) / placed.length;
      return { i: all[0], size: all.length, km, placed: placed.length, missed: all.filter((i) => !rows.right[i]).length };
    });
    const placed = names.filter((name) => name.placed).sort((a, b) => a.km - b.km || b.size - a.size);
    const error = ({ km, placed }) => [`${kilometres(km)} km`, element("small", {}, count(placed, "mention"))];
    const tables = {
      lowest: [placed.filter((name) => !name.missed), error],
      highest: [placed.filter((name) => name.missed).reverse(), error],
      missed: [names.filter((name) => name.missed).sort((a, b) => b.missed - a.missed), ({ missed, size }) => [`${WHOLE.format(missed)} of ${WHOLE.format(size)}`]],
    };
    for (const [id, [ranked, figure]] of Object.entries(tables)) {
      const line = (name) => element("tr", {}, element("td", { className: "name" }, link(rows.text[name.i], () => onlyName(name.i))), element("td", { className: "number" }, ...figure(name)));
      byId(id).replaceChildren(...(ranked.length ? ranked.slice(0, 6).map(line) : [element("tr", {}, element("td", { className: "hint" }, "None."))]));
    }
  }

  const explorer = new Explorer({
    toponyms: () => rows.text.map((_, i) => i),
    tones: { wrong: "wrong", gold: "missed here", right: "right" },
    name: (i) => rows.text[i],
    place,
    context: (i) => `${rows.before[i] ?? ""}${rows.text[i]}${rows.after[i] ?? ""} | ${rows.doc_id[i]}`,
    shows: {
      all: () => true,
      wrong: wrongClass,
      misplaced: (i) => answered(i) && !rows.right[i],
      missed: (i) => !rows.right[i],
      near: (i) => rows.right[i],
      unanswered: (i) => !answered(i),
      seen: (i) => rows.seen[i],
      unseen: (i) => !rows.seen[i],
    },
    orders: { worst: (i) => -badness(i), best: badness, confident: (i) => -(rows.confidence[i] ?? -1), reading: (i) => i },
    fields: { name: (i) => nameKey(rows.text[i]), document: (i) => rows.doc_id[i], classes: (i) => `${rows.gold_kind[i]} taken for ${rows.kind[i] ?? "none"}` },
    points: (i) => (rows.right[i] ? [answer(i)] : answered(i) ? [answer(i), gold(i)] : [gold(i)]),
    columns: Object.keys(rows).filter((name) => !["before", "after"].includes(name)),
    record: (i) => Object.fromEntries(Object.entries(rows).map(([name, values]) => [name, values[i]])),

    listed(toponyms, filtered) {
      if (!byId("errors")) return;
      byId("charted").textContent = filtered ? `the ${count(toponyms.length, "toponym")} that the filters above let through` : "all the toponyms";
      drawErrorCharts(toponyms);
      showNames(toponyms);
    },

    lines(toponyms) {
      const wrong = toponyms.filter((i) => answered(i) && !rows.right[i]);
      const pairs = [...grouped(wrong, (i) => `${rows.gold_lat[i]} ${rows.gold_lon[i]} ${rows.lat[i]} ${rows.lon[i]}`).values()];
      byId("drawn").textContent = pairs.length > MOST_LINES ? `Lines: the ${MOST_LINES} commonest of ${count(pairs.length, "error")}` : "";
      return pairs.sort((a, b) => b.length - a.length).slice(0, MOST_LINES).map(([i]) => line(i, 1, pairs.length > 50 ? 0.16 : 0.5));
    },

    overlay(i) {
      const pins = [{ ...gold(i), label: [rows.text[i], `gold place, ${verdict(i)}`] }];
      if (answered(i)) pins.unshift({ ...answer(i), label: [rows.text[i], `${place(i) || "answer"}, ${verdict(i)}`] });
      pins[0].name = rows.text[i];
      const area = answered(i) && areaOf({ ...answer(i), id: rows.place_id[i], kind: rows.kind[i], radius: rows.radius_km[i] }, answer(i).tone);
      return { pins, lines: answered(i) ? [line(i, 2.5, 1)] : [], areas: area ? [area] : [], frame: [...pins, ...(area ? cornersOf(area) : [])] };
    },

    row(i) {
      const confidence = answered(i) && rows.confidence[i] !== null && `${percent(rows.confidence[i])} sure`;
      const [right, figure, remark] = data.classes
        ? [!wrongClass(i), rows.kind[i] ?? "none", `gold: ${rows.gold_kind[i] ?? "unknown"}`]
        : [rows.right[i], answered(i) ? `${kilometres(rows.error_km[i])} km` : "no answer", confidence];
      const remarks = joined(place(i) && `→ ${place(i)}`, `document ${rows.doc_id[i]}`, !rows.seen[i] && "unseen name");
      return [
        element("span", {}, element("span", { dir: "auto" }, ...inContext(rows.before[i] ?? "", rows.text[i], rows.after[i] ?? "")), element("small", {}, remarks)),
        element("span", { className: `number ${right ? "right" : "wrong"}` }, figure, element("small", {}, remark)),
      ];
    },

    detail(i) {
      const facts = {
        Gold: joined(degrees(rows.gold_lat[i], rows.gold_lon[i]), kindName(rows.gold_kind[i])),
        Answer: joined(answered(i) && degrees(rows.lat[i], rows.lon[i]), place(i), kindName(rows.kind[i]), verdict(i), inArea(i)),
      };
      return [
        element("dl", { className: "facts" }, ...Object.entries(facts).flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)])),
        element(
          "p",
          { className: "actions" },
          link("Only this document", () => explorer.narrow("document", rows.doc_id[i], `document ${rows.doc_id[i]}`)),
          link("Only this name", () => onlyName(i)),
        ),
      ];
    },
  });
  explorer.restore();

  for (const button of document.querySelectorAll("[data-gold]")) {
    const { gold, kind } = button.dataset;
    button.onclick = () => explorer.narrow("classes", `${gold} taken for ${kind}`);
  }
})();
