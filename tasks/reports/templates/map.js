// A map that pans and zooms by mouse, finger and key. Points that would overlap share one marker,
// so none is hidden, and a click can mean only one thing.
"use strict";

class WorldMap {
  /** {lat, lon, tone, weight}, where `tone` is a CSS colour. A marker lies on the first of its points. */
  points = [];
  /** Drawn over the points, the first on top: {lat, lon, tone, number, name, label, action}. */
  pins = [];
  /** {from, to, tone, width, opacity}. */
  lines = [];

  /** `label(points)` gives a marker's lines of text, `pick(points)` takes a click on it, and `miss(place)` any other. */
  constructor(container, { label, pick, miss, spacing = 21 }) {
    Object.assign(this, { container, label, pick, miss, spacing, markers: [] });
    const keys = "Arrow keys pan, + and − zoom, N and P go to the next and previous marker, Enter picks.";
    this.canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel: `${container.dataset.label}. ${keys}` });
    this.tip = element("div", { className: "tip", role: "status" });
    const button = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);
    const buttons = [
      button("+", "Zoom in", () => this.zoom(0.5)),
      button("−", "Zoom out", () => this.zoom(2)),
      button("All", "Show all the points", () => this.fit(this.points)),
    ];
    container.append(this.canvas, element("p", { className: "keys" }, keys), element("div", { className: "zoom" }, ...buttons), this.tip);
    container.map = this;
    this.fit([]);
    this.listenToPointers();
    this.listenToKeys();
    new ResizeObserver(() => this.show(this.view)).observe(container);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.show(this.view));
  }

  /** Show all of `points` but the `spare` share that lie farthest out. */
  fit(points, spare = 0, least = 6) {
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
    const [width, height] = [Math.max(this.canvas.clientWidth - 120, 60), Math.max(this.canvas.clientHeight - 70, 40)];
    const scale = Math.max((east - west) / width, (north - south) / height, least / width);
    this.show({ x: (west + east) / 2, y: (south + north) / 2, scale });
  }

  /** Keep the place at the given pixel where it is. */
  zoom(factor, [px, py] = [this.width / 2, this.height / 2]) {
    const { x, y, scale } = this.view, change = scale - this.allowed(scale * factor);
    this.show({ x: x + (px - this.width / 2) * change, y: y - (py - this.height / 2) * change, scale: scale - change });
  }

  pan(right, down) {
    const { x, y, scale } = this.view;
    this.show({ x: x + right * scale, y: y - down * scale, scale });
  }

  allowed = (scale) => clamp(scale, 0.0002, 360 / this.width);
  pixel = ({ lat, lon }) => [(around(this.view.x, lon) - this.box.west) / this.view.scale, (this.box.north - mercator(lat)) / this.view.scale];
  sees = (x, y) => x >= 0 && x <= this.width && y >= 0 && y <= this.height;

  /** A view is its centre, and the degrees of longitude in one pixel. It is drawn at the next frame. */
  show({ x, y, scale } = this.view) {
    const [width, height] = ([this.width, this.height] = [this.canvas.clientWidth || 1, this.canvas.clientHeight || 1]);
    ({ x, y, scale } = this.view = { x: around(0, x), y: clamp(y, -180, 180), scale: this.allowed(scale) });
    this.box = { west: x - (width * scale) / 2, east: x + (width * scale) / 2, south: y - (height * scale) / 2, north: y + (height * scale) / 2 };
    this.point(null);
    this.offered?.remove();
    this.frame ??= requestAnimationFrame(() => this.draw());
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
    return markers;
  }

  draw() {
    cancelAnimationFrame(this.frame); // if drawn early, a second drawing would lose the current marker
    this.frame = null;
    const { canvas, width, height } = this, pen = canvas.getContext("2d"), paper = colour("card");
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { lineJoin: "round", textBaseline: "middle" });
    const tones = {}, paint = (tone) => (tones[tone] ??= colour(tone) || tone);
    const disc = (x, y, radius, tone, from = 0, share = 1) => {
      pen.beginPath();
      if (share < 1) pen.moveTo(x, y);
      pen.arc(x, y, radius, 2 * Math.PI * (from - 0.25), 2 * Math.PI * (from + share - 0.25));
      pen.fillStyle = paint(tone);
      pen.fill();
    };
    drawBasemap(pen, this);

    for (const { from, to, tone, width: lineWidth, opacity } of this.lines) {
      // The short way round the world, which may leave by one edge and come back by the other.
      const [[x, y], [toX, toY]] = [this.pixel(from), this.pixel(to)];
      const east = (around(from.lon, to.lon) - from.lon) / this.view.scale;
      Object.assign(pen, { strokeStyle: paint(tone), lineWidth, globalAlpha: opacity });
      pen.beginPath();
      for (const start of Math.abs(toX - east - x) > 1 ? [x, toX - east] : [x]) {
        pen.moveTo(start, y);
        pen.lineTo(start + east, toY);
      }
      pen.stroke();
    }

    const pins = this.pins.map((pin) => ({ pin, radius: 11, x: this.pixel(pin)[0], y: this.pixel(pin)[1] }));
    // A pin that would lie under another is set beside it, on a stalk.
    pins.forEach((marker, i) => {
      marker.foot = [marker.x, marker.y];
      for (let turn = 0; pins.slice(0, i).some((other) => Math.hypot(other.x - marker.x, other.y - marker.y) < 23); turn++) {
        [marker.x, marker.y] = [marker.foot[0] + (24 + 2 * turn) * Math.cos(turn), marker.foot[1] + (24 + 2 * turn) * Math.sin(turn)];
      }
    });
    const markers = this.cluster();
    pen.globalAlpha = pins.length ? 0.35 : 1;
    for (const marker of markers) {
      const { x, y, weight } = marker;
      marker.radius = Math.min(4 + 0.75 * Math.log2(weight), this.spacing / 2);
      disc(x, y, marker.radius + 0.8, paper);
      // A pie of its tones. One doubtful answer among hundreds still gets a slice that can be seen.
      const slices = [...marker.tones].map(([tone, part]) => [tone, Math.max(part / weight, 0.2)]);
      const whole = slices.reduce((sum, [, part]) => sum + part, 0);
      slices.reduce((from, [tone, part]) => (disc(x, y, marker.radius, tone, from, part / whole), from + part / whole), 0);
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
    this.markers = [...pins.filter(({ x, y }) => this.sees(x, y)), ...markers];
  }

  /** A pin there, or else the nearest marker within reach of a finger. */
  markerAt([x, y]) {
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

  /** Say what a marker is. */
  point(marker) {
    if (marker === this.current) return;
    this.current = marker;
    this.canvas.style.cursor = marker ? "pointer" : "";
    const lines = marker ? (marker.pin?.label ?? this.label(marker.points)) : [];
    this.tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    if (marker) this.setAt(this.tip, marker.x, marker.y);
  }

  /** A button that points at a place, until the map moves. */
  offer(place, text, onclick) {
    this.container.append((this.offered = element("button", { className: "offer", onclick }, text)));
    this.setAt(this.offered, ...this.pixel(place));
    this.offered.focus({ preventScroll: true });
  }

  click([x, y], marker) {
    this.offered?.remove();
    this.point(marker);
    if (marker?.pin) marker.pin.action?.();
    else if (marker) this.pick?.(marker.points);
    else this.miss?.({ lat: latitude(this.box.north - y * this.view.scale), lon: around(0, this.box.west + x * this.view.scale) });
  }

  listenToPointers() {
    const on = (type, handle) => this.canvas.addEventListener(type, handle, { passive: false });
    const at = (event) => [event.offsetX, event.offsetY];
    const down = new Map();
    let travel = 0;
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      travel = down.set(event.pointerId, at(event)).size > 1 ? Infinity : 0;
    });
    on("pointermove", (event) => {
      const [now, was] = [at(event), down.get(event.pointerId)];
      if (!was) return this.frame || this.point(this.markerAt(now));
      const other = [...down.values()].find((pixel) => pixel !== was);
      const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      if ((travel = Math.max(travel, gap(now, was))) < 5) return; // a click with an unsteady hand
      down.set(event.pointerId, now);
      if (other) this.zoom((gap(was, other) || 1) / (gap(now, other) || 1), other);
      else this.pan(was[0] - now[0], was[1] - now[1]);
    });
    for (const type of ["pointerup", "pointercancel"]) on(type, (event) => down.delete(event.pointerId));
    on("pointerleave", () => this.point(null));
    on("click", (event) => travel < 5 && event.detail < 2 && this.click(at(event), this.markerAt(at(event))));
    on("dblclick", (event) => this.zoom(0.5, at(event)));
    on("wheel", (event) => {
      event.preventDefault();
      this.zoom(2 ** clamp(event.deltaY / (event.deltaMode ? 6 : 200), -1, 1), at(event));
    });
  }

  listenToKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      const step = event.shiftKey ? 5 : 50, centre = [this.width / 2, this.height / 2];
      const visit = (by) => {
        if (this.frame) this.draw();
        const from = this.markers.indexOf(this.current);
        this.point(this.markers.at(from < 0 ? Math.min(by, 0) : (from + by) % this.markers.length));
      };
      const act = {
        arrowleft: () => this.pan(-step, 0),
        arrowright: () => this.pan(step, 0),
        arrowup: () => this.pan(0, -step),
        arrowdown: () => this.pan(0, step),
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        n: () => visit(1),
        p: () => visit(-1),
        enter: () => this.click(centre, this.current),
      }[event.key.toLowerCase()];
      if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      act();
    });
  }
}
