// Whole texts with their toponyms marked and a search's hits shown, and the words that the user selects in them.
"use strict";

const passages = (() => {
  const PASSAGE = 100; // a long text is shown this many toponyms at a time

  /** The stretches of a document, each {doc, toponyms, from, to} in characters. They are cut where no toponym is. */
  function cut(doc) {
    const found = [{ doc, toponyms: [], from: 0, to: doc.length }];
    let reached = 0;
    for (const toponym of doc.shown) {
      if (found.at(-1).toponyms.length >= PASSAGE && toponym.start >= reached) {
        found.at(-1).to = reached;
        found.push({ doc, toponyms: [], from: reached, to: doc.length });
      }
      found.at(-1).toponyms.push(toponym);
      reached = Math.max(reached, toponym.end);
    }
    return found;
  }

  /** Each [start, end] in the document at which a stretch of it has the folded query. */
  function hits(doc, from, to, query) {
    if (!query) return [];
    const offsets = [], found = [];
    let text = "", previous;
    [...doc.slice(from, to)].forEach((character, n) => {
      const piece = folded(character);
      if (piece === " " && previous === " ") return;
      for (let unit = 0; unit < piece.length; unit++) offsets.push(from + n);
      [text, previous] = [text + piece, piece];
    });
    for (let at = text.indexOf(query); at >= 0; at = text.indexOf(query, at + query.length)) found.push([offsets[at], offsets[at + query.length - 1] + 1]);
    return found;
  }

  /** `mark(toponym)` gives the properties of its element, and `add(doc, start, end)` takes a new name. */
  function render({ doc, toponyms, from, to }, query, mark, add) {
    const prose = element("div", { className: "prose", dir: "auto", doc }), found = hits(doc, from, to, query);
    // Each piece knows its offset, so that a selection can be turned into a span.
    const pieces = (start, end) => {
      const edges = [start, ...found.filter((hit) => hit[0] < end && start < hit[1]).flat().map((edge) => clamp(edge, start, end)), end];
      return edges.slice(1).map((edge, n) => edge > edges[n] && element("span", { className: n % 2 ? "hit" : "", offset: edges[n] }, doc.slice(edges[n], edge))).filter(Boolean);
    };
    let done = from;
    for (const toponym of toponyms) {
      // One that overlaps the last is set apart after it.
      const { start, end } = toponym, marked = element("mark", { tabIndex: 0, role: "button", ariaExpanded: "false", ...mark(toponym) }, ...pieces(start, end));
      // A drag that starts at the edge of a focusable element selects nothing.
      marked.onmousedown = () => (marked.removeAttribute("tabindex"), setTimeout(() => (marked.tabIndex = 0)));
      Object.assign(marked.dataset, { row: toponym.i, overlaps: start < done });
      prose.append(...pieces(done, start), marked);
      if (start >= done) done = end;
    }
    prose.append(...pieces(done, to));
    const typed = wordsForm("Add a name: select it, or type it", "Add", "", (words) => {
      const spans = hits(doc, from, to, folded(words)), marked = ([start, end]) => toponyms.some((other) => other.start === start && other.end === end);
      const span = spans.find((span) => !marked(span) && doc.slice(...span) === words) ?? spans.find((span) => !marked(span));
      return span ? add(doc, ...span) : spans.length ? "That name is marked already." : "This text does not have those words.";
    });
    return element("li", { className: "text" }, element("header", {}, element("h3", {}, from ? `${doc.id}, continued` : doc.id), typed), prose);
  }

  /** `submit(words)` returns a message if it refuses them. */
  function wordsForm(label, action, value, submit) {
    const input = element("input", { value, required: true, autocomplete: "off", dir: "auto", placeholder: label, ariaLabel: label, oninput: () => input.setCustomValidity("") });
    const onsubmit = (event) => {
      event.preventDefault();
      const refusal = input.value.trim() ? submit(input.value.trim()) : label;
      if (typeof refusal !== "string") return;
      input.setCustomValidity(refusal);
      input.reportValidity();
    };
    return element("form", { className: "words", onsubmit }, input, element("button", { className: "button" }, action));
  }

  /** The selected words, as {doc, start, end, box}, if they lie in one text. */
  function selected() {
    const selection = getSelection(), range = !selection.isCollapsed && selection.getRangeAt(0), within = range?.commonAncestorContainer;
    const prose = (within?.closest ? within : within?.parentElement)?.closest(".text")?.querySelector(".prose");
    const pieces = [...(prose?.querySelectorAll("span") ?? [])].filter((piece) => "offset" in piece && range.intersectsNode(piece.firstChild));
    if (!pieces.length) return null;
    const offset = (piece, node, at, otherwise) => piece.offset + [...piece.textContent.slice(0, piece.firstChild === node ? at : otherwise)].length;
    let [start, end] = [offset(pieces[0], range.startContainer, range.startOffset, 0), offset(pieces.at(-1), range.endContainer, range.endOffset, Infinity)];
    const text = prose.doc.slice(start, end);
    [start, end] = [start + text.length - text.trimStart().length, end - text.length + text.trimEnd().length];
    return start < end && end - start <= 200 ? { doc: prose.doc, start, end, box: range.getBoundingClientRect() } : null;
  }

  return { cut, hits, render, selected, wordsForm };
})();
