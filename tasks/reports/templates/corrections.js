// The rows of corrections.csv that speak of this page's texts, and the user's changes to them.
"use strict";

/** How widely a row holds. */
const [MENTION, DOCUMENT, EVERYWHERE] = [0, 1, 2];
const scopeOf = (row) => ((row.start ?? null) !== null ? MENTION : row.doc_id || row.doc_hash ? DOCUMENT : EVERYWHERE);
const subject = (row) => JSON.stringify([nameKey(row.text), row.doc_id ?? "", row.start ?? "", row.doc_hash ?? ""]);
/** The row that takes another back. */
const withdrawal = ({ text, doc_id, start, doc_hash }) => ({ text, place_id: "auto", doc_id, start, doc_hash });
const withdrawn = (row) => row.place_id === "auto";

/** Changes that the browser keeps, so that closing the page loses none. Every tab of the page shares them. */
class BrowserStore {
  changes = [];

  /** Pages of the same texts and corrections share their changes. */
  constructor(rows, documents) {
    const digest = (value) => [...JSON.stringify(value)].reduce((sum, character) => (Math.imul(sum, 31) + character.codePointAt(0)) | 0, 0);
    const texts = `topolocate ${digest(documents.map(({ id, hash }) => id + hash))} `;
    Object.assign(this, { first: rows, name: texts + digest(rows) });
    // An earlier page's changes are forgotten once they are in the file, or they would come back if the file were as before.
    const outcome = (row) => (!row || withdrawn(row) ? "" : row.place_id || `${row.lat} ${row.lon}`);
    const filed = new Map(rows.map((row) => [subject(row), outcome(row)]));
    this.stored((store) => {
      for (const name of Object.keys(store).filter((name) => name.startsWith(texts) && name !== this.name)) {
        store.setItem(name, JSON.stringify(JSON.parse(store.getItem(name)).filter((row) => outcome(row) !== (filed.get(subject(row)) ?? ""))));
        if (store.getItem(name) === "[]") store.removeItem(name);
      }
    });
  }

  /** A browser may refuse storage, or have no room left. The page then asks before it is left. */
  stored(use) {
    try {
      if (!this.failed) return use(localStorage);
    } catch {
      this.failed = true;
      onbeforeunload = () => this.changes.length > 0 || undefined;
    }
  }

  watch(changed) {
    addEventListener("storage", ({ key }) => key === this.name && changed());
  }

  read() {
    this.changes = this.stored((store) => JSON.parse(store.getItem(this.name))) ?? this.changes;
    return [...this.first, ...this.changes];
  }

  write(changes) {
    this.read();
    const replaced = new Set(changes.map(subject));
    this.changes = [...this.changes.filter((row) => !replaced.has(subject(row))), ...changes];
    this.stored((store) => store.setItem(this.name, JSON.stringify(this.changes)));
  }
}

class Corrections {
  static COLUMNS = ["text", "place_id", "lat", "lon", "doc_id", "start", "find", "note", "doc_hash"];
  earlier = [];

  constructor(store, documents, changed) {
    Object.assign(this, { store, changed, byId: grouped(documents, (doc) => doc.id), byHash: grouped(documents, (doc) => doc.hash) });
    store.watch(() => (this.index(), changed()));
    this.index();
  }

  /** A row with a hash follows its text to another position, but not to another id. */
  documentsOf({ doc_id, doc_hash }) {
    if (!doc_hash) return this.byId.get(doc_id) ?? [];
    return (this.byHash.get(doc_hash) ?? []).filter((doc) => !doc_id || doc.id === doc_id || doc.numbered);
  }

  index() {
    this.bySubject = new Map();
    for (const row of this.store.read()) {
      this.bySubject.delete(subject(row));
      if (!withdrawn(row)) this.bySubject.set(subject(row), row);
    }
    this.rows = [...this.bySubject.values()];
    this.names = new Set(this.rows.map((row) => nameKey(row.text)));
    this.filed = new Map();
    for (const row of this.rows) {
      for (const doc of scopeOf(row) === EVERYWHERE ? [{}] : this.documentsOf(row)) {
        const key = `${doc.number ?? ""} ${row.start ?? ""} ${nameKey(row.text)}`;
        if (row.doc_id === doc.id || !doc.id || this.filed.get(key)?.doc_id !== doc.id) this.filed.set(key, row);
      }
    }
  }

  /** The rows that speak of a toponym, by scope. The first wins. */
  about({ key, doc, start }) {
    if (!this.names.has(key)) return [];
    return [`${doc.number} ${start}`, `${doc.number} `, " "].map((where) => this.filed.get(`${where} ${key}`));
  }

  of = (toponym) => this.about(toponym).find(Boolean);

  /** A row for a toponym. */
  row({ text, doc, start }, scope, answer) {
    const where = scope === EVERYWHERE ? {} : { doc_id: doc.id, doc_hash: doc.hash };
    return { text, ...where, ...(scope === MENTION && { start }), ...answer };
  }

  /** The narrower rows that would overrule a new one for this toponym. */
  narrower({ key, doc, start }, scope) {
    const covers = (row) => scope === EVERYWHERE || (this.documentsOf(row).includes(doc) && (scope === DOCUMENT || row.start === start));
    return this.rows.filter((row) => scopeOf(row) <= scope && nameKey(row.text) === key && covers(row));
  }

  /** Take some rows back and add others, as one step of Undo. */
  change(removed, added, undoable = true) {
    this.index();
    const kept = new Set(added.map(subject));
    const changes = [...removed.filter((row) => !kept.has(subject(row))).map(withdrawal), ...added];
    if (undoable) this.earlier.push(changes.map((row) => this.bySubject.get(subject(row)) ?? withdrawal(row)));
    this.store.write(changes);
    this.index();
    this.changed();
  }

  remove = (row) => this.change([row], []);

  undo = () => {
    const rows = this.earlier.pop();
    if (rows) this.change(rows.filter(withdrawn), rows.filter((row) => !withdrawn(row)), false);
  };

  /**
   * The whole file, if this page has all its rows. If not, the file must stay, and the changes go beside it
   * under a name that gives their order.
   */
  download(stem) {
    this.index();
    const now = new Date().toISOString().replace(/[-:]/g, "").replace("T", "-").slice(0, 15);
    const rows = stem ? this.store.changes : this.rows;
    download(stem ? `${stem}-${now}.csv` : "corrections.csv", Corrections.COLUMNS, rows);
  }
}
