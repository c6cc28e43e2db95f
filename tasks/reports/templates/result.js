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
  const answer = (i) => ({ lat: rows.lat[i], lon: rows.lon[i], tone: rows.right[i] ? "right" : "wrong" });
  const line = (i, width, opacity) => ({ from: gold(i), to: answer(i), tone: answer(i).tone, width, opacity });

  const explorer = new Explorer({
    size: rows.text.length,
    tones: { wrong: "wrong", gold: "missed here", right: "right" },
    name: (i) => rows.text[i],
    place,
    context: (i) => `${rows.before[i] ?? ""}${rows.text[i]}${rows.after[i] ?? ""} | ${rows.doc_id[i]}`,
    shows: {
      all: () => true,
      wrong: wrongClass,
      missed: (i) => !rows.right[i],
      near: (i) => rows.right[i],
      unanswered: (i) => !answered(i),
      seen: (i) => rows.seen[i],
      unseen: (i) => !rows.seen[i],
    },
    orders: { worst: (i) => -badness(i), best: badness, confident: (i) => -(rows.confidence[i] ?? -1), reading: (i) => i },
    fields: { name: (i) => rows.text[i], document: (i) => rows.doc_id[i], classes: (i) => `${rows.gold_kind[i]} taken for ${rows.kind[i] ?? "none"}` },
    points: (i) => (rows.right[i] ? [answer(i)] : answered(i) ? [answer(i), gold(i)] : [gold(i)]),
    listed: drawErrorCharts,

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
      return { pins, lines: answered(i) ? [line(i, 2.5, 1)] : [] };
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
          link("Only this name", () => explorer.narrow("name", rows.text[i])),
        ),
      ];
    },
  });
  explorer.restore();

  for (const button of document.querySelectorAll("[data-name], [data-gold]")) {
    const { name, gold, kind } = button.dataset;
    button.onclick = () => (gold ? explorer.narrow("classes", `${gold} taken for ${kind}`) : explorer.narrow("name", name));
  }
})();
