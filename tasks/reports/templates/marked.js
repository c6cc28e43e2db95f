// Links the marked names of a user's texts to the map. A toponym is its position among the marks.
"use strict";

(() => {
  const marks = [...document.querySelectorAll("[data-answer]")];
  const answers = marks.map((mark) => JSON.parse(mark.dataset.answer));
  const located = (answer) => answer.lat !== null;
  const unsure = (answer) => (answer.confidence ?? 1) < 0.5;
  const place = (answer) => placeName(answer.place_name, answer.admin1, answer.country);
  const point = (answer, id) => ({ ...answer, id, label: [answer.text, place(answer)].filter(Boolean) });
  const points = distinct(answers.map(point).filter(located), (p) => `${p.lat} ${p.lon}`);
  const CONTENDER = 0.05; // a runner-up this likely is brought into sight with the winner
  let picked = null;

  function traces(atlas) {
    const inSight = points.filter((p) => atlas.sees(p.lat, p.lon));
    const drawn = thinned(inSight);
    byId("drawn").textContent = thinningNote(drawn.length, inSight.length);
    const [sure, doubtful] = [colour("right"), colour("unsure")];
    const dots = (group, size, more) => atlas.markers(group, { size, color: group.map((p) => (unsure(p) ? doubtful : sure)) }, more);
    const named = (texts, textposition) => ({ mode: "markers+text", text: texts.map(plain), textposition, textfont: { color: colour("ink"), weight: 600 } });
    if (picked === null || !located(answers[picked])) return [dots(drawn, 10)];
    const winner = point(answers[picked], picked);
    const runners = winner.alternatives.map((other) => ({ ...other, label: [other.name, percent(other.probability)] }));
    return [
      dots(drawn, 8, { opacity: 0.5 }),
      atlas.links(runners.map((other) => [winner, other]), { color: colour("soft"), width: 1, dash: "dot" }),
      atlas.markers(runners, { size: 9, color: colour("card"), line: { color: colour("ink"), width: 1.5 } }, named(runners.map((_, i) => `${i + 2}`), "middle right")),
      dots([winner], 15, named([winner.text], "top center")),
    ];
  }
  const atlas = new Atlas(byId("map"), traces, (i) => {
    pick(i);
    atlas.redraw();
    marks[i].scrollIntoView({ block: "nearest" });
  });

  function explanation(answer) {
    const title = element("h3", {}, `${answer.text} → ${place(answer) || (located(answer) ? degrees(answer.lat, answer.lon) : "no place found")}`);
    const facts = [
      answer.confidence !== null && located(answer) && `${percent(answer.confidence)} sure to be within 161 km`,
      kindName(answer.kind),
      located(answer) && degrees(answer.lat, answer.lon),
      answer.place_id && `id ${answer.place_id}`,
    ];
    const parts = [title, element("p", { className: "hint" }, facts.filter(Boolean).join(" · "))];
    if (answer.reasons.length) {
      parts.push(element("h4", {}, "Why"), element("ul", {}, ...answer.reasons.map((reason) => element("li", {}, reason))));
    }
    if (answer.alternatives.length) {
      const row = (other, i) => {
        const onclick = () => atlas.fit([answer, other].filter(located).map((p) => [p.lat, p.lon]));
        return element(
          "tr",
          {},
          element("td", {}, `${i + 2}. `, element("button", { className: "link", onclick }, other.name)),
          element("td", { className: "number" }, percent(other.probability)),
        );
      };
      parts.push(element("h4", {}, "Runners-up"), element("table", {}, ...answer.alternatives.map(row)));
    }
    return parts;
  }

  function pick(i) {
    marks[picked]?.classList.remove("picked");
    picked = i;
    marks[i].classList.add("picked");
    byId("detail").replaceChildren(...explanation(answers[i]));
    byId("detail").scrollTop = 0;
  }

  marks.forEach((mark, i) => {
    mark.classList.add(located(answers[i]) ? (unsure(answers[i]) ? "unsure" : "sure") : "unresolved");
    mark.title = place(answers[i]);
  });
  onPick(byId("texts"), "mark", (mark) => {
    pick(marks.indexOf(mark));
    const answer = answers[picked];
    const contenders = answer.alternatives.filter((other) => other.probability >= CONTENDER);
    if (located(answer)) atlas.fit([answer, ...contenders].map((p) => [p.lat, p.lon]));
    else atlas.redraw();
  });
  const unresolved = answers.filter((answer) => !located(answer)).length;
  byId("count").textContent =
    `${count(answers.length, "toponym")} at ${count(points.length, "place")}, in ${count(document.querySelectorAll("article").length, "document")}` +
    (unresolved ? ` · ${WHOLE.format(unresolved)} not resolved` : "");
  atlas.open(points.map((p) => [p.lat, p.lon]));
})();
