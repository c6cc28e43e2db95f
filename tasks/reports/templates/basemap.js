// Coasts, borders and names on a canvas, in Mercator's projection, measured in degrees of longitude.
"use strict";

const RADIAN = Math.PI / 180;
/** Mercator has no poles: they are drawn at the edge of the map. */
const mercator = (lat) => Math.asinh(Math.tan(clamp(lat, -85, 85) * RADIAN)) / RADIAN;
const latitude = (y) => Math.atan(Math.sinh(y * RADIAN)) / RADIAN;
/** The same meridian as `lon`, within 180° of `centre`. */
const around = (centre, lon) => lon - 360 * Math.round((lon - centre) / 360);

const drawBasemap = (() => {
  const source = embedded("basemap");
  // The least zoom, then the outline's colour and width, and the fill.
  const STYLES = {
    land: [-9, "coast", 0.7, "land"],
    rivers: [4, "sea", 1.3],
    states: [2, "state", 0.9],
    lakes: [-9, "coast", 0.6, "sea"],
    borders: [-9, "border", 0.8],
  };

  /** See polyline() in scripts/build_basemap.py. */
  function decode(text) {
    const axes = [[], []];
    for (let i = 0, n = 0, bits = 0, shift = 0; i < text.length; i++) {
      const code = text.charCodeAt(i) - 63;
      bits |= (code & 31) << shift;
      shift += 5;
      if (code & 32) continue;
      const axis = axes[n++ % 2];
      axis.push((axis.at(-1) ?? 0) + (bits & 1 ? ~(bits >> 1) : bits >> 1));
      bits = shift = 0;
    }
    const [x, y] = [axes[0].map((lon) => lon * source.unit), axes[1].map((lat) => mercator(lat * source.unit))];
    return { x, y, west: Math.min(...x), east: Math.max(...x), south: Math.min(...y), north: Math.max(...y) };
  }
  const decoded = {};

  /** The lines in sight, from each copy of the world, less the points that would change no pixel. */
  function trace(pen, lines, { box, view: { scale } }) {
    const beyond = (x, y) => (x < box.west) | ((x > box.east) << 1) | ((y < box.south) << 2) | ((y > box.north) << 3);
    pen.beginPath();
    for (const shift of [-360, 0, 360]) {
      for (const { x, y, west, east, south, north } of lines) {
        if (beyond(west + shift, south) & beyond(east + shift, north) || east - west + north - south < 2 * scale) continue;
        for (let i = 0, last = 0; i < x.length; i++) {
          if (i > 0 && i < x.length - 1) {
            if (Math.abs(x[i] - x[last]) + Math.abs(y[i] - y[last]) < 2 * scale) continue;
            if (beyond(x[last] + shift, y[last]) & beyond(x[i] + shift, y[i]) & beyond(x[i + 1] + shift, y[i + 1])) continue;
          }
          pen[i ? "lineTo" : "moveTo"]((x[i] + shift - box.west) / scale, (box.north - y[i]) / scale);
          last = i;
        }
      }
    }
  }

  return (pen, map) => {
    const zoom = Math.log2(360 / 256 / map.view.scale); // as web maps count it
    for (const [name, [least, stroke, lineWidth, fill]] of Object.entries(STYLES)) {
      if (zoom < least) continue;
      trace(pen, (decoded[name] ??= source.layers[name].map(decode)), map);
      Object.assign(pen, { strokeStyle: colour(stroke), lineWidth, fillStyle: colour(fill ?? stroke) });
      if (fill) pen.fill();
      pen.stroke();
    }
    // The chief names come first, and one that would cover another is left out.
    const kept = [];
    pen.fillStyle = colour("place");
    for (const [labels, town] of [[source.names, false], [source.towns, true]]) {
      Object.assign(pen, { font: `${town ? 10 : 11.5}px system-ui, sans-serif`, textAlign: "center" });
      for (const [least, name, lon, lat] of labels) {
        if (least > zoom + 0.5) break;
        const [x, y] = map.pixel({ lat, lon }), half = 3.3 * name.length + 6;
        if (!map.sees(x, y) || kept.some((other) => Math.abs(other.y - y) < 20 && Math.abs(other.x - x) < other.half + half)) continue;
        kept.push({ x, y, half });
        pen.fillText(name, x, town ? y - 8 : y);
        if (town) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
      }
    }
  };
})();
