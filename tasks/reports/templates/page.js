// What every page's script needs. Users' text enters a page only through element() or plain().
"use strict";

const byId = (id) => document.getElementById(id);
const embedded = (id) => JSON.parse(byId(id).textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const onNewColours = (redraw) => matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

/** Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Plotly reads tags in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const count = (n, noun) => `${WHOLE.format(n)} ${noun}${n === 1 ? "" : "s"}`;
const kilometres = (km) => (km < 100 ? km.toFixed(1) : WHOLE.format(km));
const percent = (share) => (share < 0.005 ? "under 1%" : share > 0.99 ? "over 99%" : `${Math.round(100 * share)}%`);
const degrees = (lat, lon) => `${lat.toFixed(3)}, ${lon.toFixed(3)}`;
const KINDS = new Map([["ppl", "populated place"], ["civil", "country or division"]]);
const kindName = (kind) => KINDS.get(kind) ?? kind;
const placeName = (...parts) => [...new Set(parts.filter(Boolean))].join(", ");

/** Click, Enter or Space on anything in `container` that matches `selector`. */
function onPick(container, selector, pick) {
  for (const type of ["click", "keydown"]) {
    container.addEventListener(type, (event) => {
      if (type === "keydown" && !["Enter", " "].includes(event.key)) return;
      const target = event.target.closest(selector);
      if (!target) return;
      event.preventDefault();
      pick(target);
    });
  }
}

const PLOT_CONFIG = { displayModeBar: false, showTips: false };
const plotLayout = () => ({
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("soft") },
  hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("ink") } },
  paper_bgcolor: "rgba(0,0,0,0)",
  plot_bgcolor: "rgba(0,0,0,0)",
  showlegend: false,
});
