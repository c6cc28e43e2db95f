// The rows of corrections.csv: those that were in force when the page was made, and the user's new ones.
"use strict";

// In scripts without spaces each character is a word.
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{N}\p{M}])+|\S/gu;
/** Its words, whatever their case and the space between them, as the reader of the file takes a name. */
const nameKey = (text) => text.match(WORD)?.join(" ").normalize("NFKC").toUpperCase().toLowerCase().replaceAll("’", "'") ?? "";

class Corrections {
  static COLUMNS = ["text", "place_id", "lat", "lon", "doc_id", "start", "find", "note"];
  earlier = [];

  /** The browser keeps the rows under `storage`, so that closing the page loses none. */
  constructor(rows, storage, changed) {
    Object.assign(this, { storage, changed });
    this.index(this.stored((store) => JSON.parse(store.getItem(storage))) ?? rows);
  }

  /** A browser may refuse storage, or have no room left. The page then asks before it is left. */
  stored(use) {
    try {
      return use(localStorage);
    } catch {
      onbeforeunload = () => this.earlier.length > 0 || undefined;
    }
  }

  key = (name, doc, start) => JSON.stringify([name, `${doc ?? ""}`, `${start ?? ""}`]);

  index(rows) {
    this.byKey = new Map(rows.map((row) => [this.key(nameKey(row.text), row.doc_id, row.start), row]));
    this.rows = [...this.byKey.values()];
    this.names = new Set(rows.map((row) => nameKey(row.text)));
  }

  /** The rows that speak of a toponym, if any: its mention's, its document's and its name's. The first wins. */
  about({ key, doc, start }) {
    if (!this.names.has(key)) return [];
    return [[doc.id, start], [doc.id], []].map((scope) => this.byKey.get(this.key(key, ...scope)));
  }

  of = (toponym) => this.about(toponym).find(Boolean);

  /** `scope` counts as about() does. A narrower row for this toponym would overrule the new one, so it goes. */
  set(toponym, scope, answer) {
    const row = { text: toponym.text, doc_id: scope < 2 ? toponym.doc.id : null, start: scope < 1 ? toponym.start : null, ...answer };
    // The user has seen only this page's toponyms, and not every General Jackson of the texts.
    if (scope && row.place_id !== "none") row.find = "no";
    const replaced = this.about(toponym).slice(0, scope + 1);
    this.change([...this.rows.filter((other) => !replaced.includes(other)), row]);
  }

  remove = (row) => this.change(this.rows.filter((other) => other !== row));
  undo = () => this.earlier.length && this.change(this.earlier.pop(), false);

  change(rows, undoable = true) {
    if (undoable) this.earlier.push(this.rows);
    this.index(rows);
    this.stored((store) => store.setItem(this.storage, JSON.stringify(this.rows)));
    this.changed();
  }

  csv() {
    // Text that a spreadsheet would run gains an apostrophe, which the reader takes off again.
    const cell = (value) =>
      typeof value === "string" && value ? `"${value.replace(/^(?='*(\s*[=+@-]|[\t\r\n]))/, "'").replaceAll('"', '""')}"` : (value ?? "");
    const lines = [Corrections.COLUMNS, ...this.rows.map((row) => Corrections.COLUMNS.map((name) => cell(row[name])))];
    // Without the byte order mark Excel would not read it as UTF-8.
    return new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)], { type: "text/csv" });
  }
}
