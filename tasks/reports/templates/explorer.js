// A report's table of toponyms, and the map that it is linked to. A toponym is its row number.
"use strict";

(() => {
  const rows = data.rows;
  const PAGE = 50; // rows added to the table at a time
  const CONTEXT = 70; // characters shown on either side of a toponym
  const everything = rows.text.map((_, i) => i);
  const body = byId("toponyms").tBodies[0];

  const answered = (i) => rows.lat[i] !== null;
  const wrongClass = (i) => rows.gold_kind[i] !== null && rows.kind[i] !== rows.gold_kind[i];
  const badness = rows.error_km.map((km, i) => km + (data.classes && wrongClass(i) ? 1e6 : 0));
  const SHOW = {
    all: () => true,
    wrong: wrongClass,
    missed: (i) => !rows.near[i],
    near: (i) => rows.near[i],
    unanswered: (i) => !answered(i),
    seen: (i) => rows.seen[i],
    unseen: (i) => !rows.seen[i],
  };
  const ORDER = {
    worst: (a, b) => badness[b] - badness[a],
    best: (a, b) => badness[a] - badness[b],
    confident: (a, b) => (rows.confidence[b] ?? -1) - (rows.confidence[a] ?? -1),
    reading: (a, b) => a - b,
  };

  let listed = []; // the toponyms that pass the filters, in order
  let mapped = []; // one of them for each distinct pair of gold place and answer
  let picked = null;
  let only = null; // a further filter: one name, document or cell of the confusion matrix
  let haystacks = null;

  const place = (i) => placeName(rows.place_name[i], rows.admin1[i], rows.country[i]);
  const verdict = (i) => (answered(i) ? `${kilometres(rows.error_km[i])} km off` : "unanswered");
  const gold = (i) => ({ id: i, lat: rows.gold_lat[i], lon: rows.gold_lon[i], label: [rows.text[i], `gold place, ${verdict(i)}`] });
  const answer = (i) => ({ id: i, lat: rows.lat[i], lon: rows.lon[i], label: [rows.text[i], `${place(i) || "answer"}, ${verdict(i)}`] });
  const goldPoint = (i) => [rows.gold_lat[i], rows.gold_lon[i]];
  const ends = (i) => (answered(i) ? [goldPoint(i), [rows.lat[i], rows.lon[i]]] : [goldPoint(i)]);

  function traces(atlas) {
    const inSight = mapped.filter((i) => atlas.sees(...goldPoint(i)) || (answered(i) && atlas.sees(rows.lat[i], rows.lon[i])));
    const drawn = thinned(inSight);
    byId("drawn").textContent = thinningNote(drawn.length, inSight.length);
    // A gold place under its own answer would only muddy the colour.
    const apart = (i) => i === picked || !rows.near[i] || rows.error_km[i] > 3 * 111 * atlas.view.scale;
    const layers = (toponyms, size, width, opacity) => {
      const tones = { right: toponyms.filter((i) => rows.near[i]), wrong: toponyms.filter((i) => answered(i) && !rows.near[i]) };
      const each = (trace) => Object.entries(tones).map(([tone, group]) => trace(group, colour(tone)));
      return [
        ...each((group, color) => atlas.links(group.map((i) => [gold(i), answer(i)]), { color, width }, opacity * (width > 1 ? 1 : 0.5))),
        atlas.markers(toponyms.filter(apart).map(gold), { symbol: "diamond", size: 1.35 * size, color: colour("gold") }, { opacity }),
        ...each((group, color) => atlas.markers(group.map(answer), { size, color }, { opacity })),
      ];
    };
    const size = drawn.length > 200 ? 5.5 : 8;
    return picked === null ? layers(drawn, size, 1, 1) : [...layers(drawn, size, 1, 0.45), ...layers([picked], 12, 2.5, 1)];
  }
  const atlas = new Atlas(byId("map"), traces, (i) => pick(i, false));

  /** The toponym between its neighbouring words, cut at a space if one is near. */
  function context(i) {
    const [before, after] = [rows.before[i], rows.after[i]].map((text) => [...(text ?? "")]);
    return [
      before.length > CONTEXT ? "…" + before.slice(-CONTEXT).join("").replace(/^\S{0,15}\s/, "") : before.join(""),
      element("mark", {}, rows.text[i]),
      after.length > CONTEXT ? after.slice(0, CONTEXT).join("").replace(/\s\S{0,15}$/, "") + "…" : after.join(""),
    ];
  }

  function tableRow(i) {
    const confidence = rows.confidence[i] === null ? "" : `${percent(rows.confidence[i])} sure`;
    const [right, figure, remark] = data.classes
      ? [!wrongClass(i), rows.kind[i] ?? "none", `gold: ${rows.gold_kind[i] ?? "unknown"}`]
      : [rows.near[i], answered(i) ? kilometres(rows.error_km[i]) : "no answer", confidence];
    const remarks = [place(i) && `→ ${place(i)}`, `document ${rows.doc_id[i]}`, !rows.seen[i] && "unseen name"];
    const row = element(
      "tr",
      { tabIndex: 0, className: i === picked ? "picked" : "" },
      element("td", {}, ...context(i), element("small", {}, remarks.filter(Boolean).join(" · "))),
      element("td", { className: `number ${right ? "right" : "wrong"}` }, figure, element("small", {}, remark)),
    );
    row.dataset.row = i;
    return row;
  }

  function addRows() {
    body.append(...listed.slice(body.rows.length, body.rows.length + PAGE).map(tableRow));
    byId("more").hidden = body.rows.length === listed.length;
  }

  function showDetail(i) {
    const link = (text, onclick) => element("button", { className: "link", onclick }, text);
    const joined = (...parts) => parts.filter(Boolean).join(" · ");
    const facts = {
      Gold: joined(degrees(...goldPoint(i)), kindName(rows.gold_kind[i])),
      Answer: joined(answered(i) && degrees(rows.lat[i], rows.lon[i]), place(i), kindName(rows.kind[i]), verdict(i)),
    };
    byId("detail").replaceChildren(
      element("dl", { className: "facts" }, ...Object.entries(facts).flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)])),
      element(
        "p",
        {},
        link("Only this document", () => narrow(`document ${rows.doc_id[i]}`, (j) => rows.doc_id[j] === rows.doc_id[i])),
        " · ",
        link("Only this name", () => narrowToName(rows.text[i])),
      ),
      element("p", {}, ...context(i)),
    );
  }

  const noDetail = [...byId("detail").childNodes];

  function pick(i, move) {
    picked = i;
    body.querySelector(".picked")?.classList.remove("picked");
    let row = body.querySelector(`[data-row="${i}"]`);
    if (!row) {
      // Picked on the map, and far down the table: bring it to the top.
      const shown = body.rows.length;
      listed = [i, ...listed.filter((j) => j !== i)];
      body.prepend((row = tableRow(i)));
      byId("more").hidden = shown + 1 === listed.length;
    }
    row.classList.add("picked");
    showDetail(i);
    if (move) {
      atlas.fit(ends(i));
      byId("map").scrollIntoView({ block: "nearest" });
    } else {
      atlas.redraw();
      byId("pane").scrollTop = row.offsetTop - 40;
    }
  }

  function update() {
    const query = byId("search").value.toLowerCase().trim().replace(/\s+/g, " ");
    if (query) {
      haystacks ??= everything.map((i) =>
        `${rows.before[i] ?? ""}${rows.text[i]}${rows.after[i] ?? ""} | ${place(i)} | ${rows.doc_id[i]}`.toLowerCase().replace(/\s+/g, " "),
      );
    }
    const show = SHOW[byId("show").value];
    listed = everything.filter((i) => show(i) && (!only || only.test(i)) && (!query || haystacks[i].includes(query)));
    listed.sort(ORDER[byId("order").value]);
    mapped = distinct(listed, (i) => `${rows.gold_lat[i]} ${rows.gold_lon[i]} ${rows.lat[i]} ${rows.lon[i]}`);
    picked = null;
    byId("detail").replaceChildren(...noDetail);
    byId("count").textContent = (listed.length < everything.length ? `${WHOLE.format(listed.length)} of ` : "") + count(everything.length, "toponym");
    Object.assign(byId("only"), { hidden: !only, textContent: only ? `${only.label} ✕` : "" });
    body.replaceChildren();
    byId("pane").scrollTop = 0;
    addRows();
    // With many points, a few far ones would shrink the rest to a blot.
    atlas.open(listed.flatMap(ends), listed.length > 200 ? 0.06 : 0);
  }

  function narrow(label, test) {
    only = test && { label, test };
    byId("search").value = "";
    byId("show").value = "all";
    update();
    byId("explorer").scrollIntoView({ block: "nearest" });
  }
  const narrowToName = (name) => narrow(name, (i) => rows.text[i] === name);

  let typing;
  byId("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(update, 200);
  });
  byId("show").addEventListener("change", update);
  byId("order").addEventListener("change", update);
  byId("more").addEventListener("click", addRows);
  byId("only").addEventListener("click", () => narrow());
  onPick(body, "tr", (row) => pick(Number(row.dataset.row), true));
  onPick(document, "[data-name]", ({ dataset }) => narrowToName(dataset.name));
  onPick(document, "[data-gold]", ({ dataset: { gold, kind } }) =>
    narrow(`${gold} taken for ${kind}`, (i) => rows.gold_kind[i] === gold && (rows.kind[i] ?? "none") === kind),
  );
  update();
})();
