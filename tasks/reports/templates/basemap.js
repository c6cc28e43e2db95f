// Coasts, borders and names on a canvas, in Mercator's projection, measured in degrees of longitude.
"use strict";

const RADIAN = Math.PI / 180;
/** Mercator has no poles: they are drawn at the edge of the map. */
const mercator = (lat) => Math.asinh(Math.tan(clamp(lat, -85, 85) * RADIAN)) / RADIAN;
const latitude = (y) => Math.atan(Math.sinh(y * RADIAN)) / RADIAN;
/** The same meridian as `lon`, within 180° of `centre`. */
const around = (centre, lon) => lon - 360 * Math.round((lon - centre) / 360);

function distance(a, b) {
  const cosine = Math.sin(a.lat * RADIAN) * Math.sin(b.lat * RADIAN) + Math.cos(a.lat * RADIAN) * Math.cos(b.lat * RADIAN) * Math.cos((a.lon - b.lon) * RADIAN);
  return 6371 * Math.acos(clamp(cosine, -1, 1));
}

/** Longitudes and latitudes. See polyline() in geography.py. */
function decode(text, unit) {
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
  return axes.map((axis) => axis.map((steps) => steps * unit));
}

/** What geography.py puts around the page's points. It is large, so it is read only when first needed. */
const surroundings = {
  squares: new Map(),
  neighbours: new Map(),
  outlines: new Map(),

  add({ side, unit, squares, neighbours, sorts, outlines }) {
    Object.assign(this, { side, unit });
    for (const [key, layers] of Object.entries(squares)) if (!this.squares.has(key)) this.squares.set(key, { layers, decoded: {} });
    for (const [id, rings] of Object.entries(outlines)) this.outlines.set(id, rings);
    for (const [id, title, lat, lon, radius, sort] of neighbours) {
      const [kind, admin2, admin1, country] = sorts[sort];
      this.neighbours.set(id, { id, title, lat, lon, radius, kind, admin2, admin1, country });
    }
  },

  read() {
    if (!this.done && byId("surroundings")) this.add(embedded("surroundings"));
    this.done = true;
    return this;
  },

  /** The rings of a country or a division, as [lat, lon], on the side of the antimeridian where its point is. */
  outline({ id, lon }) {
    return this.read().outlines.get(id)?.map((ring) => {
      const [lons, lats] = decode(ring, this.unit), shift = around(lon, (Math.min(...lons) + Math.max(...lons)) / 2) - (Math.min(...lons) + Math.max(...lons)) / 2;
      return lons.map((x, i) => [lats[i], x + shift]);
    });
  },
};

const basemap = (() => {
  const source = embedded("basemap"), decoded = {};
  // Zooms, as web maps count them: from where finer lines and neighbours show, and where even those lines are too coarse to trust.
  const [FINE, NEIGHBOURS, STREETS] = [7.6, 7, 13];
  // The least zoom, then the outline's colour and width, and the fill.
  const STYLES = { land: [-9, "coast", 0.7, "land"], rivers: [4, "sea", 1.3], states: [2, "state", 0.9], lakes: [-9, "coast", 0.6, "sea"], borders: [-9, "border", 0.8] };
  // A square's land has no coast line, which would run along the square's sides too.
  const FINE_STYLES = { land: [0, "land", 1.5, "land"], rivers: [0, "sea", 2.2], lakes: [0, "sea", 1, "sea"], states: [0, "state", 1.3], borders: [0, "border", 1.6] };

  function line(text, unit) {
    const [x, lats] = decode(text, unit), y = lats.map(mercator);
    return { x, y, west: Math.min(...x), east: Math.max(...x), south: Math.min(...y), north: Math.max(...y) };
  }

  /** The lines in sight, from each copy of the world, less the points that would change no pixel. */
  function trace(pen, lines, { box, scale }) {
    const beyond = (x, y) => (x < box.west) | ((x > box.east) << 1) | ((y < box.south) << 2) | ((y > box.north) << 3);
    const middle = 360 * Math.round((box.west + box.east) / 720);
    pen.beginPath();
    for (const shift of [middle - 360, middle, middle + 360]) {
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

  function paint(pen, map, styles, { layers, decoded }, unit) {
    for (const [name, [least, stroke, lineWidth, fill]] of Object.entries(styles)) {
      if (map.level < least || !layers[name]) continue;
      trace(pen, (decoded[name] ??= layers[name].map((text) => line(text, unit))), map);
      Object.assign(pen, { strokeStyle: colour(stroke), lineWidth, fillStyle: colour(fill ?? stroke) });
      if (fill) pen.fill(styles === STYLES ? "nonzero" : "evenodd");
      pen.stroke();
    }
  }

  function lands(pen, map) {
    const { box, scale, level } = map;
    paint(pen, map, STYLES, { layers: source.layers, decoded }, source.unit);
    const { side, unit, squares } = level >= FINE ? surroundings.read() : {};
    for (let west = Math.floor(box.west / side) * side; west < box.east; west += side) {
      for (let south = Math.floor(latitude(box.south) / side) * side; south < latitude(box.north); south += side) {
        const square = squares.get(`${around(-0.001, west)} ${south}`);
        if (!square) continue;
        const [left, right] = [west, west + side].map((lon) => clamp(Math.round((lon - box.west) / scale), 0, map.width));
        const [top, bottom] = [south + side, south].map((lat) => clamp(Math.round((box.north - mercator(lat)) / scale), 0, map.height));
        const clip = new Path2D(`M${left},${top}H${right}V${bottom}H${left}Z`);
        pen.save();
        pen.clip(clip);
        pen.clearRect(0, 0, map.width, map.height);
        paint(pen, map, FINE_STYLES, square, unit);
        pen.restore();
      }
    }
    Object.assign(pen, { fillStyle: colour("land"), globalAlpha: clamp(level - STREETS, 0, 1) });
    pen.fillRect(0, 0, map.width, map.height);
  }

  /** The chief names come first, and one that would cover another, or one of the boxes `taken`, is left out. Gives the places named. */
  function names(pen, map, taken) {
    const named = [], { level } = map;
    const free = (a) => a[0] > 0 && a[1] > 0 && a[2] < map.width && a[3] < map.height && !taken.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]);
    const write = (name, x, y, offsets) => {
      const half = pen.measureText(name).width / 2;
      for (const [right, down] of offsets) {
        const [cx, cy] = [x + right * (half + 5), y + down];
        if (!free([cx - half, cy - 6, cx + half, cy + 6])) continue;
        taken.push([cx - half - 8, cy - 10, cx + half + 8, cy + 10]);
        pen.strokeText(name, cx, cy);
        pen.fillText(name, cx, cy);
        return true;
      }
    };
    Object.assign(pen, { fillStyle: colour("place"), strokeStyle: colour("halo"), lineWidth: 3, textAlign: "center", font: "11.5px system-ui, sans-serif" });
    for (const [least, name, lon, lat] of level < 9 ? source.names : []) {
      if (least > level + 0.5) break;
      const [x, y] = map.pixel({ lat, lon });
      if (map.sees(x, y)) write(name, x, y, [[0, 0], [0, 16], [0, -16]]);
    }
    const towns = source.towns.filter(([least]) => least <= level + 0.5 && level < 9).map(([, title, lon, lat]) => ({ title, lat, lon }));
    const [south, north] = [latitude(map.box.south), latitude(map.box.north)];
    pen.font = `${level < NEIGHBOURS ? 10 : 11.5}px system-ui, sans-serif`;
    for (const places of [towns, level >= NEIGHBOURS ? surroundings.read().neighbours.values() : []]) {
      for (const place of places) {
        if (place.lat < south || place.lat > north) continue;
        const [x, y] = map.pixel(place), close = (other, pixels) => Math.hypot(other.x - x, other.y - y) < pixels;
        if (!map.sees(x, y) || named.some((other) => close(other, other.place.title === place.title ? 60 : 14))) continue;
        if (map.markers.some((marker) => marker.pin?.name && close(marker, 6))) continue; // it has its name
        if (!free([x - 2, y - 2, x + 2, y + 2]) && !map.markers.some((marker) => close(marker, marker.radius + 3))) continue;
        if (!write(place.title, x, y, [[0, -10], [1, 0], [-1, 0], [0, 11], [0, -19], [0, 20]])) continue;
        pen.fillRect(x - 1.5, y - 1.5, 3, 3);
        taken.push([x - 3, y - 3, x + 3, y + 3]);
        named.push({ x, y, place });
      }
    }
    return named;
  }

  return { lands, names };
})();
