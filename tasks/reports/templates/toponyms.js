// The review page's texts and toponyms: those that were resolved, and those that the user adds.
"use strict";

class Toponyms {
  /** Each keeps its number here for good. One that is no more is `hidden`. */
  all = [];
  places = new Map();
  placesById = new Map();
  keys = new Map();
  occurrences = new Map();
  /** The documents whose spans corrections have changed. */
  touched = new Set();
  /** Words that the user has selected, and not yet placed. */
  draft = null;

  constructor(data) {
    this.documents = data.documents.map(([id, text, , hash, numbered], number) => {
      // Offsets count characters, of which JavaScript takes an emoji for two.
      const characters = /[\ud800-\udfff]/.test(text) && [...text];
      const slice = (from, to) => (characters ? characters.slice(Math.max(0, from), to).join("") : text.slice(Math.max(0, from), to));
      return { id, text, hash, numbered, number, slice, length: (characters || text).length, spans: new Map(), shown: [] };
    });
    this.absorb(data.documents.map(([, , found], number) => [number, found]), data);
  }

  /** See place_entry() in review_page.py. */
  place([id, title, admin2, admin1, country, kind, radius, lat, lon]) {
    const name = placeName(title, admin2, admin1, country) || degrees(lat, lon), key = `${id} ${lat} ${lon} ${name}`;
    if (!this.places.has(key)) this.places.set(key, { id, title, admin2, admin1, country, name, kind, radius, lat, lon });
    if (id && !this.placesById.has(id)) this.placesById.set(id, this.places.get(key));
    return this.places.get(key);
  }

  known(id) {
    const neighbour = id && !this.placesById.has(id) && surroundings.read().neighbours.get(id);
    return neighbour ? this.place([id, ...["title", "admin2", "admin1", "country", "kind", "radius", "lat", "lon"].map((field) => neighbour[field])]) : this.placesById.get(id);
  }

  /** `copy` tells apart the toponyms of one span, which marked texts may have. */
  at(doc, start, end, copy = 0) {
    const span = `${start} ${end} ${copy}`;
    if (!doc.spans.has(span)) {
      const text = doc.slice(start, end), key = this.keys.get(text) ?? this.keys.set(text, nameKey(text)).get(text);
      doc.spans.set(span, { i: this.all.length, doc, start, end, text, key, confidence: null, alternatives: [], reasons: [] });
      this.all.push(doc.spans.get(span));
    }
    return doc.spans.get(span);
  }

  /** Take the answers for some documents, each [number, toponyms]. */
  absorb(answers, tables) {
    const source = { places: tables.places.map((entry) => this.place(entry)), phrases: tables.phrases };
    for (const [number, found] of answers) {
      const doc = this.documents[number];
      for (const toponym of doc.spans.values()) toponym.resolved = false;
      let last, copy;
      for (const [start, end, place, confidence, alternatives, reasons, method, uncertainty] of found) {
        copy = last?.start === start && last.end === end ? copy + 1 : 0;
        last = this.at(doc, start, end, copy);
        Object.assign(last, { resolved: true, source, place: source.places[place], confidence, alternatives, reasons, method: source.phrases[method], uncertainty });
      }
      this.touched.add(doc);
    }
  }

  /** Where a row's name stands in its texts. Their case must fit as corrections.py has it. */
  spansOf(row, corrections) {
    const key = nameKey(row.text), words = row.text.match(WORD).length;
    const docs = scopeOf(row) === EVERYWHERE ? this.documents : corrections.documentsOf(row);
    if (scopeOf(row) === MENTION) return docs.map((doc) => [doc, row.start, row.start + [...row.text].length]).filter(([doc, start, end]) => nameKey(doc.slice(start, end)) === key);
    const lower = (text) => text === text.toLowerCase() && text !== text.toUpperCase(), upper = (text) => text === text.toUpperCase() && text !== text.toLowerCase();
    const fits = (text) => nameKey(text) === key && (upper(row.text) && row.text.length <= 3 ? upper(text) : lower(row.text) || !lower(text));
    const first = folded(row.text.match(WORD)[0]);
    return docs.filter((doc) => (doc.folded ??= folded(doc.text)).includes(first)).flatMap((doc) => {
      const found = [...doc.text.matchAll(WORD)], offset = (index) => (doc.length < doc.text.length ? [...doc.text.slice(0, index)].length : index);
      const spans = found.slice(words - 1).map((last, n) => [found[n].index, last.index + last[0].length]);
      return spans.filter(([start, end]) => fits(doc.text.slice(start, end))).map((span) => [doc, ...span.map(offset)]);
    });
  }

  /** Work out which toponyms there are, as the next run will. */
  apply(corrections) {
    const added = new Map(), add = (toponym) => added.get(toponym.doc)?.add(toponym) ?? added.set(toponym.doc, new Set([toponym]));
    const barred = (toponym) => corrections.of(toponym)?.place_id === "none";
    const rows = corrections.rows.filter((row) => row.find === "yes" && row.place_id !== "none");
    for (const row of rows.sort((a, b) => scopeOf(a) - scopeOf(b) || b.text.length - a.text.length)) {
      if (!this.occurrences.has(subject(row))) this.occurrences.set(subject(row), this.spansOf(row, corrections));
      for (const [doc, start, end] of this.occurrences.get(subject(row))) {
        const toponym = this.at(doc, start, end), encloses = (other) => other !== toponym && other.resolved && other.start <= start && end <= other.end && !barred(other);
        const yields = [...(added.get(doc) ?? [])].some((other) => overlap(other, toponym)) || (scopeOf(row) !== MENTION && [...doc.spans.values()].some(encloses));
        if (corrections.of(toponym) === row && !yields) add(toponym);
      }
    }
    const docs = new Set([...added.keys(), ...(this.draft ? [this.draft.doc] : [])]);
    for (const doc of new Set([...this.touched, ...docs])) {
      const mine = [...(added.get(doc) ?? [])].filter((other) => !this.draft || !overlap(other, this.draft));
      if (this.draft?.doc === doc) mine.push(this.draft);
      for (const toponym of doc.spans.values()) {
        // One that was barred here stays in sight, though the server no longer gives it.
        const stays = toponym.resolved || (toponym.hidden === false && barred(toponym));
        toponym.hidden = !mine.includes(toponym) && (!stays || mine.some((other) => overlap(other, toponym)));
        if (!toponym.hidden && !toponym.resolved) docs.add(doc);
      }
      doc.shown = [...doc.spans.values()].filter((toponym) => !toponym.hidden).sort((a, b) => a.start - b.start || b.end - a.end);
    }
    this.touched = docs;
    this.shown = this.documents.flatMap((doc) => doc.shown);
    this.namesakes = grouped(this.shown, (toponym) => toponym.key);
  }
}

const overlap = (a, b) => a.doc === b.doc && a.start < b.end && b.start < a.end;
