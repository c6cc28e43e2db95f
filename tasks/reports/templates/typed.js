// Read a point as people type or paste it.
"use strict";

/** {lat, lon}, or null. "33,63" is one number with a decimal comma, and so is no point. */
function parsePoint(typed) {
  const text = typed.trim().toUpperCase().replace(/[−–]/g, "-").replace(/^[([]|[)\]]$/g, "").trim();
  if (/^[-+]?\d+,\d+$/.test(text)) return null;
  for (const mark of ["\\.", ","]) {
    const number = `\\d+(?:${mark}\\d+)?`;
    const angle = `([-+]?${number})(?:\\s*[°º](?:\\s*(${number})\\s*['′’](?:\\s*(${number})\\s*(?:["″”]|''))?)?)?`;
    const between = mark === "," ? "(?:\\s*[;/]\\s*|,?\\s+)" : "(?:\\s*[,;/]\\s*|\\s+)";
    const bare = text.match(`^${angle}()${between}${angle}()$`), after = text.match(`^${angle}\\s*([NSEW])${between}?${angle}\\s*([NSEW])$`);
    const before = text.match(`^([NSEW])\\s*${angle}${between}?([NSEW])\\s*${angle}$`);
    const parts = (bare ?? after)?.slice(1) ?? (before && [2, 3, 4, 1, 6, 7, 8, 5].map((n) => before[n]));
    if (!parts) continue;
    const halves = [parts.slice(0, 4), parts.slice(4)].map(([whole, minutes = "0", seconds = "0", side]) => {
      const [d, m, s] = [whole, minutes, seconds].map((part) => Math.abs(part.replace(",", "."))), negative = whole.startsWith("-");
      const sound = m < 60 && s < 60 && !(negative && side);
      return { side, value: sound ? (negative || /[SW]/.test(side) ? -1 : 1) * Number((d + m / 60 + s / 3600).toFixed(6)) : NaN };
    });
    const [lat, lon] = /[EW]/.test(halves[0].side) ? halves.reverse() : halves;
    const sides = /^(|[NS][EW])$/.test(lat.side + lon.side);
    return sides && Math.abs(lat.value) <= 90 && Math.abs(lon.value) <= 180 ? { lat: lat.value, lon: lon.value } : null;
  }
  return null;
}
