// What every page's script needs. Users' text enters a page only as text, through element().
"use strict";

const byId = (id) => document.getElementById(id);
const embedded = (id) => JSON.parse(byId(id).textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}
const link = (text, onclick) => element("button", { className: "link", onclick }, text);

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const count = (n, noun) => `${WHOLE.format(n)} ${noun}${n === 1 ? "" : "s"}`;
const kilometres = (km) => (km < 100 ? km.toFixed(1) : WHOLE.format(km));
/** Rounded down, so that the shares of one whole never add up to more than 100%. */
const percent = (share) => (share < 0.01 ? "under 1%" : `${Math.min(99, Math.floor(100 * share + 1e-9))}%`);
const degrees = (lat, lon) => `${lat.toFixed(3)}, ${lon.toFixed(3)}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const KINDS = new Map([["ppl", "populated place"], ["civil", "country or division"]]);
const kindName = (kind) => KINDS.get(kind) ?? kind;
const placeName = (...parts) => [...new Set(parts.filter(Boolean))].join(", ");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// In scripts without spaces each character is a word.
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{N}\p{M}])+|\S/gu;
/** Its words, whatever their case and the space between them, as the reader of the file takes a name. */
const nameKey = (text) => text.match(WORD)?.join(" ").normalize("NFKC").toUpperCase().toLowerCase().replaceAll("’", "'") ?? "";
const LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", ς: "σ", "’": "'" };
/** For searching, whatever the case, the accents and the spacing. */
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[ßøłđıæœς’]/g, (letter) => LETTERS[letter]).replace(/\s+/g, " ");

/** A Map from each key to its items, both in the order in which they come. */
function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    const found = key(item);
    groups.get(found)?.push(item) ?? groups.set(found, [item]);
  }
  return groups;
}

/** A toponym between at most `reach` characters of its neighbouring words. */
function inContext(before, name, after, reach = 70) {
  const [left, right] = [[...before], [...after]];
  return [
    left.length > reach ? "…" + left.slice(-reach).join("").replace(/^\S{0,15}\s/, "") : before,
    element("mark", {}, name),
    right.length > reach ? right.slice(0, reach).join("").replace(/\s\S{0,15}$/, "") + "…" : after,
  ];
}

/** Save rows as CSV. Text that a spreadsheet would run gains an apostrophe, which keeps it text. */
function download(name, columns, rows) {
  const cell = (value) =>
    typeof value === "string" && value ? `"${value.replace(/^(?='*(\s*[=+@-]|[\t\r\n]))/, "'").replaceAll('"', '""')}"` : (value ?? "");
  const lines = [columns.map((column) => (/^\w+$/.test(column) ? column : cell(column))), ...rows.map((row) => columns.map((column) => cell(row[column])))];
  // Without the byte order mark Excel would not read it as UTF-8.
  const file = new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: name }).click();
}
