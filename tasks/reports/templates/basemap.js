// Coasts, borders and names as ordinary Plotly traces, on Mercator axes in degrees of longitude.
// Plotly's own geographic traces would fetch their outlines from the network.
"use strict";

const RADIAN = Math.PI / 180;
/** Mercator has no poles: they are drawn at the edge of the map. */
const mercator = (lat) => Math.asinh(Math.tan(Math.max(-85, Math.min(85, lat)) * RADIAN)) / RADIAN;
/** The same meridian as `lon`, within 180° of `centre`. */
const around = (centre, lon) => lon - 360 * Math.round((lon - centre) / 360);

const basemapTraces = (() => {
  const source = embedded("basemap");
  const FINE_ZOOM = 4;

  function decode(steps) {
    const line = { x: [], y: [], west: Infinity, east: -Infinity, south: Infinity, north: -Infinity };
    for (let i = 0, lon = 0, lat = 0; i < steps.length; i += 2) {
      const x = (lon += steps[i]) * source.unit;
      const y = mercator((lat += steps[i + 1]) * source.unit);
      line.x.push(x);
      line.y.push(y);
      line.west = Math.min(line.west, x);
      line.east = Math.max(line.east, x);
      line.south = Math.min(line.south, y);
      line.north = Math.max(line.north, y);
    }
    return line;
  }

  const decoded = {};
  const linesOf = (level, layer) => (decoded[level + layer] ??= (source[level][layer] ?? []).map(decode));

  /**
   * The lines that reach into `box`, from each copy of the world, with a gap after each.
   * Plotly's time goes by the point, so it gets none that would change no pixel.
   */
  function within(lines, box, pixel) {
    const x = [], y = [];
    const beyond = (x, y) => (x < box.west) | ((x > box.east) << 1) | ((y < box.south) << 2) | ((y > box.north) << 3);
    for (const shift of [-360, 0, 360]) {
      for (const line of lines) {
        if (line.east + shift < box.west || line.west + shift > box.east) continue;
        if (line.north < box.south || line.south > box.north) continue;
        for (let i = 0; i < line.x.length; i++) {
          const px = line.x[i] + shift, py = line.y[i];
          if (i > 0 && i < line.x.length - 1) {
            const lastX = x.at(-1), lastY = y.at(-1);
            if (Math.abs(px - lastX) + Math.abs(py - lastY) < 2 * pixel) continue;
            if (beyond(lastX, lastY) & beyond(px, py) & beyond(line.x[i + 1] + shift, line.y[i + 1])) continue;
          }
          x.push(px);
          y.push(py);
        }
        x.push(null);
        y.push(null);
      }
    }
    return { x, y };
  }

  /** The names for this zoom, the chief ones first, less those that would cover another. */
  function names(box, view, zoom) {
    const kept = [];
    for (const [least, name, lon, lat] of source.names) {
      const label = { name, x: around(view.x, lon), y: mercator(lat) };
      if (least > zoom + 0.5) break;
      if (label.x < box.west || label.x > box.east || label.y < box.south || label.y > box.north) continue;
      const covers = (other) =>
        Math.abs(other.y - label.y) < 20 * view.scale &&
        Math.abs(other.x - label.x) < (3.5 * (other.name.length + name.length) + 12) * view.scale;
      if (!kept.some(covers)) kept.push(label);
    }
    return {
      mode: "text",
      x: kept.map((label) => label.x),
      y: kept.map((label) => label.y),
      text: kept.map((label) => label.name),
      textfont: { size: 11, color: colour("place") },
    };
  }

  return (box, view) => {
    const zoom = Math.log2(360 / 256 / view.scale); // as web maps count it
    const layer = (name, stroke, width, fill) => ({
      ...within(linesOf(zoom >= FINE_ZOOM ? "fine" : "coarse", name), box, view.scale),
      mode: "lines",
      line: { color: colour(stroke), width, simplify: false },
      ...(fill && { fill: "toself", fillcolor: colour(fill) }),
    });
    return [
      layer("land", "coast", 0.7, "land"),
      layer("rivers", "sea", 1.3),
      layer("states", "state", 0.9),
      layer("lakes", "coast", 0.6, "sea"),
      layer("borders", "border", 0.8),
      names(box, view, zoom),
    ].map((trace) => ({ ...trace, hoverinfo: "skip" }));
  };
})();
