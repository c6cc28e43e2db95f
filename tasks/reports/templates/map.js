// A Leaflet map, with the basemap drawn below it and the markers above. Points that would overlap
// share one marker, so none is hidden, and a click can mean only one thing.
"use strict";

class WorldMap {
  /** {lat, lon, tone, weight}, where `tone` is a CSS colour. A marker lies on the first of its points. */
  points = [];
  /** Drawn over the points, the first on top: {lat, lon, tone, number, name, label, action}. */
  pins = [];
  /** {from, to, tone, width, opacity}. */
  lines = [];
  /** {lat, lon, tone}, with `rings` of [lat, lon] or a radius in `km`. `doubt` makes it an uncertainty. */
  areas = [];
  markers = [];
  named = [];

  /**
   * `label(points)` gives a marker's lines of text, `pick(points, marker)` takes a click on it, and `miss(place)` any other.
   * `rim` is the colour around a marker, and a `counted` one shows its weight.
   * Unless the map is the `whole` page, the wheel zooms it only after a click.
   */
  constructor(container, { label, pick, miss, spacing = 21, rim = "card", whole = false, counted = false }) {
    Object.assign(this, { container, label, pick, miss, spacing, rim, counted });
    const keys = "Arrow keys pan, + and − zoom, N and P go to the next and previous marker, Enter picks.";
    const frame = element("div", { className: "frame", role: "application", ariaLabel: `${container.dataset.label}. ${keys}` });
    [this.ground, this.canvas] = [element("canvas"), element("canvas")];
    this.tip = element("div", { className: "tip", role: "status" });
    const button = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);
    const buttons = [
      button("+", "Zoom in", () => this.leaflet.zoomIn()),
      button("−", "Zoom out", () => this.leaflet.zoomOut()),
      button("All", "Show all the points", () => this.fit(this.whole ?? this.points)),
    ];
    container.append(this.ground, frame, this.canvas, element("p", { className: "keys" }, keys), element("div", { className: "zoom" }, ...buttons), this.tip);
    container.map = this;
    // On a phone one finger scrolls the page, and two move the map.
    const dragging = !matchMedia("(pointer: coarse)").matches;
    const options = { zoomControl: false, zoomSnap: 0, zoomAnimation: false, fadeAnimation: false, maxZoom: 18, worldCopyJump: true, keyboardPanDelta: 50, wheelPxPerZoomLevel: 30 };
    this.leaflet = L.map(frame, { ...options, dragging, scrollWheelZoom: whole }).setView([20, 0], 1);
    this.leaflet.attributionControl.setPrefix(false);
    L.control.scale({ imperial: false }).addTo(this.leaflet);
    this.shapes = L.layerGroup().addTo(this.leaflet);
    this.tiles = new Tiles(this);
    this.listen(frame, whole, dragging);
    this.resize();
    this.fit([]);
    new ResizeObserver(() => this.resize()).observe(container);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.show());
  }

  resize() {
    this.leaflet.invalidateSize();
    this.leaflet.options.minZoom = Math.log2(Math.max(this.leaflet.getSize().x, 256) / 256);
    this.measure();
  }

  /** Show all of `points` but the `spare` share that lie farthest out, and at least so many degrees across. */
  fit(points, spare = 0, least = 0.45) {
    if (!points.length) points = [[-50, -150], [0, -50], [0, 60], [70, 165]].map(([lat, lon]) => ({ lat, lon }));
    // The widest gap between longitudes is left out, so Fiji and Samoa are drawn side by side.
    const lons = Float64Array.from(points, (point) => around(0, point.lon)).sort();
    let start = lons[0], widest = lons[0] + 360 - lons.at(-1);
    for (let i = 1; i < lons.length; i++) {
      if (lons[i] - lons[i - 1] > widest) [start, widest] = [lons[i], lons[i] - lons[i - 1]];
    }
    if (widest < 120) start = -180; // points all round the world get the familiar map
    const ends = (values) => {
      const cut = Math.floor((spare * values.length) / 2);
      values.sort();
      return [values[cut], values.at(-1 - cut)];
    };
    const [west, east] = ends(lons.map((lon) => (lon < start ? lon + 360 : lon)));
    const [south, north] = ends(Float64Array.from(points, (point) => mercator(point.lat)));
    // The margins, in pixels, keep points clear of the buttons and their names clear of the edge.
    const [width, height] = [Math.max(this.width - 120, 60), Math.max(this.height - 80, 40)];
    const scale = Math.max((east - west) / width, (north - south) / height, least / width);
    this.leaflet.setView([latitude((south + north) / 2), around(0, (west + east) / 2)], Math.log2(360 / 256 / scale), { reset: true });
    this.show();
  }

  pixel = ({ lat, lon }) => [(around(this.middle, lon) - this.box.west) / this.scale, (this.box.north - mercator(lat)) / this.scale];
  sees = (x, y) => x >= 0 && x <= this.width && y >= 0 && y <= this.height;

  /** `scale` is the degrees of longitude in one pixel. The view is drawn at the next frame. */
  measure() {
    const { min, max } = this.leaflet.getPixelBounds(), level = this.leaflet.getZoom(), scale = 360 / 256 / 2 ** level;
    const box = { west: min.x * scale - 180, east: max.x * scale - 180, south: 180 - max.y * scale, north: 180 - min.y * scale };
    Object.assign(this, { level, scale, box, middle: (box.west + box.east) / 2, width: Math.round(max.x - min.x) || 1, height: Math.round(max.y - min.y) || 1 });
    this.point(null);
    this.say([]);
    this.offered?.remove();
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  /** After a change to what is on the map. */
  show() {
    this.measure();
    this.shapes.clearLayers();
    for (const { lat, lon, rings, km, tone, doubt } of this.areas) {
      const shift = around(this.middle, lon) - lon, style = { className: `area ${tone}${doubt ? " doubt" : ""}`, interactive: false };
      this.shapes.addLayer(rings ? L.polygon(rings.map((ring) => ring.map(([y, x]) => [y, x + shift])), style) : L.circle([lat, lon + shift], { ...style, radius: 1000 * km }));
    }
  }

  /** The markers in sight. Each point joins the nearest marker within `spacing` pixels, or starts one. */
  cluster() {
    const { spacing } = this, cells = new Map(), markers = [];
    for (const point of this.points) {
      const [x, y] = this.pixel(point);
      if (!this.sees(x, y)) continue;
      const cell = 4096 * Math.floor(x / spacing) + Math.floor(y / spacing);
      let nearest, reach = spacing ** 2;
      for (const step of [0, -1, 1, -4097, -4096, -4095, 4095, 4096, 4097]) {
        for (const marker of cells.get(cell + step) ?? []) {
          const square = (marker.x - x) ** 2 + (marker.y - y) ** 2;
          if (square < reach) [nearest, reach] = [marker, square];
        }
      }
      if (!nearest) {
        markers.push((nearest = { x, y, points: [], tones: new Map(), weight: 0 }));
        cells.set(cell, [...(cells.get(cell) ?? []), nearest]);
      }
      nearest.points.push(point);
      nearest.weight += point.weight;
      nearest.tones.set(point.tone, (nearest.tones.get(point.tone) ?? 0) + point.weight);
    }
    for (const marker of markers) marker.radius = this.counted && marker.weight < 2 ? 6 : Math.min(spacing / 4 + (spacing / 28) * Math.log2(marker.weight), spacing / 2);
    return markers;
  }

  /** A pin that would lie under another is set beside it, on a stalk. */
  spread() {
    const pins = this.pins.map((pin) => ({ pin, radius: 11, foot: this.pixel(pin) }));
    pins.forEach((marker, i) => {
      [marker.x, marker.y] = marker.foot;
      for (let turn = 0; pins.slice(0, i).some((other) => Math.hypot(other.x - marker.x, other.y - marker.y) < 23); turn++) {
        [marker.x, marker.y] = [marker.foot[0] + (24 + 2 * turn) * Math.cos(turn), marker.foot[1] + (24 + 2 * turn) * Math.sin(turn)];
      }
    });
    return pins.filter(({ x, y }) => this.sees(x, y));
  }

  cleared(canvas) {
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(pen, { lineJoin: "round", textBaseline: "middle" });
  }

  draw() {
    cancelAnimationFrame(this.frame); // if drawn early, a second drawing would lose the current marker
    this.frame = null;
    basemap.lands(this.cleared(this.ground), this);
    const pen = this.cleared(this.canvas), paper = colour("card"), [pins, markers] = [this.spread(), this.cluster()];
    const tones = {}, paint = (tone) => (tones[tone] ??= colour(tone) || tone);
    const disc = (x, y, radius, tone, from = 0, share = 1) => {
      pen.beginPath();
      if (share < 1) pen.moveTo(x, y);
      pen.arc(x, y, radius, 2 * Math.PI * (from - 0.25), 2 * Math.PI * (from + share - 0.25));
      pen.fillStyle = paint(tone);
      pen.fill();
    };
    this.markers = [...pins, ...markers];
    const taken = this.markers.map(({ x, y, radius }) => [x - radius, y - radius, x + radius, y + radius]);
    for (const { x, y, pin } of pins) if (pin.name) taken.push([x - 4 * pin.name.length, y - 28, x + 4 * pin.name.length, y - 12]);
    taken.push([this.width - 50, 0, this.width, 120], [0, 0, 170, 42], [0, this.height - 30, 110, this.height], [this.width - 160, this.height - 32, this.width, this.height - 14]); // the controls
    this.named = this.tiles.showing ? [] : basemap.names(pen, this, taken);

    for (const { from, to, tone, width: lineWidth, opacity } of this.lines) {
      // The short way round the world, which may leave by one edge and come back by the other.
      const [[x, y], [toX, toY]] = [this.pixel(from), this.pixel(to)];
      const east = (around(from.lon, to.lon) - from.lon) / this.scale;
      Object.assign(pen, { strokeStyle: paint(tone), lineWidth, globalAlpha: opacity });
      pen.beginPath();
      for (const start of Math.abs(toX - east - x) > 1 ? [x, toX - east] : [x]) {
        pen.moveTo(start, y);
        pen.lineTo(start + east, toY);
      }
      pen.stroke();
    }

    pen.globalAlpha = this.pins.length ? 0.45 : 1;
    for (const { x, y, radius, weight, tones } of markers) {
      disc(x, y, radius + 0.9, this.rim);
      // A pie of its tones. One doubtful answer among hundreds still gets a slice that can be seen.
      const slices = [...tones].map(([tone, part]) => [tone, Math.max(part / weight, 0.2)]);
      const whole = slices.reduce((sum, [, part]) => sum + part, 0);
      slices.reduce((from, [tone, part]) => (disc(x, y, radius, tone, from, part / whole), from + part / whole), 0);
      if (!this.counted || weight < 2) continue;
      Object.assign(pen, { fillStyle: paper, font: "600 11px system-ui, sans-serif", textAlign: "center" });
      pen.fillText(weight < 1000 ? weight : `${Math.floor(weight / 1000)}k`, x, y + 0.5);
    }

    Object.assign(pen, { globalAlpha: 1, font: "600 12px system-ui, sans-serif", textAlign: "center" });
    for (const { x, y, foot, pin } of [...pins].reverse()) {
      Object.assign(pen, { strokeStyle: paint(pin.tone), lineWidth: 1.5 });
      pen.stroke(new Path2D(`M${foot}L${x},${y}`));
      disc(x, y, 11.5, paper);
      disc(x, y, 10, pin.tone);
      pen.fillStyle = paper;
      pen.fillText(pin.number ?? "", x, y + 0.5);
      Object.assign(pen, { strokeStyle: paper, lineWidth: 4, fillStyle: paint("ink") });
      for (const write of ["strokeText", "fillText"]) pen[write](pin.name ?? "", x, y - 20, 200);
    }
  }

  /** A pin there, or else the nearest marker within reach of a finger. */
  markerAt({ x, y }) {
    if (this.frame) this.draw();
    const gap = (marker) => Math.hypot(marker.x - x, marker.y - y) - marker.radius;
    const near = this.markers.filter((marker) => gap(marker) <= 6).sort((a, b) => gap(a) - gap(b));
    return near.find((marker) => marker.pin && gap(marker) <= 1) ?? near[0];
  }

  /** Put an element above a pixel, or below it near the top, and within the map's sides. */
  setAt(item, x, y) {
    item.style.left = "0";
    const left = clamp(x - item.offsetWidth / 2, 4, this.width - item.offsetWidth - 4);
    Object.assign(item.style, { left: `${left}px`, top: `${y > item.offsetHeight + 18 ? y - item.offsetHeight - 14 : y + 14}px` });
    item.style.setProperty("--x", `${x - left}px`);
    item.dataset.below = y <= item.offsetHeight + 18;
  }

  say(lines, x, y) {
    this.tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
    if (lines.length) this.setAt(this.tip, x, y);
  }

  /** Say what a marker is. */
  point(marker) {
    if (marker === this.current) return;
    this.current = marker;
    this.container.classList.toggle("pointing", Boolean(marker));
    this.say(marker ? (marker.pin?.label ?? this.label(marker.points)) : [], marker?.x, marker?.y);
  }

  /** Buttons, each [text, action], that point at a place until the map moves. */
  offer(place, ...actions) {
    this.point(null);
    this.container.append((this.offered = element("div", { className: "offer" }, ...actions.map(([text, onclick]) => element("button", { onclick }, text)))));
    this.setAt(this.offered, ...this.pixel(place));
    this.offered.firstChild.focus({ preventScroll: true });
  }

  /** A click on a neighbour's dot means that place. */
  click({ x, y }, marker) {
    this.offered?.remove();
    this.point(marker);
    const neighbour = this.named.find((other) => other.place.id && Math.hypot(other.x - x, other.y - y) < 9);
    if (marker?.pin) marker.pin.action?.();
    else if (marker) this.pick?.(marker.points);
    else this.miss?.(neighbour?.place ?? { lat: latitude(this.box.north - y * this.scale), lon: around(0, this.box.west + x * this.scale) });
  }

  listen(frame, whole, dragging) {
    const { leaflet } = this;
    leaflet.on("move zoom", () => this.measure());
    leaflet.on("dragend", () => this.show());
    leaflet.on("mousemove", ({ containerPoint }) => this.frame || this.offered?.isConnected || this.point(this.markerAt(containerPoint)));
    leaflet.on("mouseout", () => this.point(null));
    leaflet.on("click", ({ containerPoint, originalEvent }) => originalEvent.detail < 2 && this.click(containerPoint, this.markerAt(containerPoint)));
    if (!whole) leaflet.on({ focus: () => leaflet.scrollWheelZoom.enable(), blur: () => leaflet.scrollWheelZoom.disable() });
    if (!dragging) this.container.append(element("p", { className: "fingers" }, "Two fingers move the map"));
    frame.addEventListener("keydown", (event) => {
      const visit = (by) => {
        if (this.frame) this.draw();
        const from = this.markers.indexOf(this.current);
        this.point(this.markers.at(from < 0 ? Math.min(by, 0) : (from + by) % this.markers.length));
      };
      const act = { n: () => visit(1), p: () => visit(-1), enter: () => this.click({ x: this.width / 2, y: this.height / 2 }, this.current) }[event.key.toLowerCase()];
      if (!act || event.target !== frame || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      act();
    });
  }
}

/** A place as an area: by its outline if the page has one, or else as a circle of its size. */
function areaOf(place, tone) {
  const rings = ["civil", undefined].includes(place.kind) && surroundings.outline(place);
  return { lat: place.lat, lon: place.lon, tone, ...(rings ? { rings } : { km: place.radius ?? 0 }) };
}

/** Points that frame an area. Of an outline only the main parts count, and not its far islands. */
function cornersOf({ lat, lon, rings, km = 0 }) {
  if (!rings) return [-1, 1].map((way) => ({ lat: lat + (way * km) / 111, lon: lon + (way * Math.min(km / 111 / Math.cos(lat * RADIAN), 80)) }));
  const boxes = rings.map((ring) => L.latLngBounds(ring)), size = (box) => (box.getNorth() - box.getSouth()) * (box.getEast() - box.getWest());
  const largest = Math.max(...boxes.map(size));
  return boxes.filter((box) => size(box) > largest / 8).flatMap((box) => [box.getSouthWest(), box.getCenter(), box.getNorthEast()]).map(({ lat, lng }) => ({ lat, lon: lng }));
}
