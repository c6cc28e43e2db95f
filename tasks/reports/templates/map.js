// A map that pans and zooms. It asks for its traces anew at each view, so that it draws only
// what is in sight, however many points there are.
"use strict";

/** More points than this are thinned evenly until the view is closer. */
const MOST_POINTS = 1500;
const thinned = (items) =>
  items.length <= MOST_POINTS
    ? items
    : Array.from({ length: MOST_POINTS }, (_, i) => items[Math.floor((i * items.length) / MOST_POINTS)]);
const thinningNote = (drawn, total) =>
  drawn < total ? `${WHOLE.format(drawn)} of ${WHOLE.format(total)} drawn: zoom in for the rest` : "";

/** The distinct items by `key`, each the first of its kind. */
function distinct(items, key) {
  const found = new Set();
  return items.filter((item) => found.size < found.add(key(item)).size);
}

class Atlas {
  /** `traces(atlas)` gives what to draw over the land. `pick` gets a clicked point's `id`. */
  constructor(container, traces, pick) {
    Object.assign(this, { traces, pick, home: [] });
    this.plot = element("div", { className: "sheet" });
    const button = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);
    container.append(
      this.plot,
      element(
        "div",
        { className: "zoom" },
        button("+", "Zoom in", () => this.zoom(0.5)),
        button("−", "Zoom out", () => this.zoom(2)),
        button("All", "Show all the points", () => this.fit(this.home)),
      ),
    );
  }

  /** Set the points, as [lat, lon], that "All" shows, and show all but `spare` of them. */
  open(points, spare = 0) {
    this.home = points;
    this.fit(points, spare);
  }

  fit(points, spare = 0) {
    if (!points.length) points = [[-50, -150], [0, -50], [0, 60], [70, 165]];
    // The widest gap between longitudes is left out, so Fiji and Samoa are drawn side by side.
    const lons = Float64Array.from(points, (point) => around(0, point[1])).sort();
    let start = lons[0], widest = lons[0] + 360 - lons.at(-1);
    for (let i = 1; i < lons.length; i++) {
      if (lons[i] - lons[i - 1] > widest) [start, widest] = [lons[i], lons[i] - lons[i - 1]];
    }
    const ends = (values) => {
      const cut = Math.floor((spare * values.length) / 2);
      values.sort();
      return [values[cut], values.at(-1 - cut)];
    };
    const [west, east] = ends(lons.map((lon) => (lon < start ? lon + 360 : lon)));
    const [south, north] = ends(Float64Array.from(points, (point) => mercator(point[0])));
    const { clientWidth, clientHeight } = this.plot;
    // The margins, in pixels, keep points clear of the buttons and their names clear of the edge.
    const [width, height] = [Math.max(clientWidth - 120, 60), Math.max(clientHeight - 70, 40)];
    const scale = Math.max((east - west) / width, (north - south) / height, 6 / width);
    this.show({ x: (west + east) / 2, y: (south + north) / 2, scale });
  }

  zoom(factor) {
    this.show({ ...this.view, scale: this.view.scale * factor });
  }

  /** Draw again. If the map has changed height, its top edge stays where it was. */
  redraw() {
    this.show({ ...this.view, y: this.box.north - (this.plot.clientHeight * this.view.scale) / 2 });
  }

  /** A view is its centre, and the degrees of longitude in one pixel. */
  show({ x, y, scale }) {
    const { clientWidth: width, clientHeight: height } = this.plot;
    if (!width || !height) return;
    scale = Math.max(0.0002, Math.min(scale, 380 / width));
    const view = (this.view = { x: around(0, x), y: Math.max(-160, Math.min(160, y)), scale });
    const box = (reach) => ({
      west: view.x - reach * width * scale,
      east: view.x + reach * width * scale,
      south: view.y - reach * height * scale,
      north: view.y + reach * height * scale,
    });
    this.box = box(0.5);
    const layout = {
      ...plotLayout(),
      width,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      xaxis: { type: "linear", visible: false, range: [this.box.west, this.box.east] },
      yaxis: { type: "linear", visible: false, range: [this.box.south, this.box.north] },
      dragmode: "pan",
      hovermode: "closest",
    };
    const config = { ...PLOT_CONFIG, scrollZoom: true, doubleClickDelay: 0, showAxisDragHandles: false };
    const first = !this.plot.data;
    // Land is drawn beyond the edges too, to be there when it is dragged into sight.
    Plotly.react(this.plot, [...basemapTraces(box(0.8), view), ...this.traces(this)], layout, config);
    if (first) this.listen();
  }

  listen() {
    this.plot.on("plotly_relayout", () => {
      const [[west, east], [south, north]] = [this.plot.layout.xaxis.range, this.plot.layout.yaxis.range];
      const view = { x: (west + east) / 2, y: (south + north) / 2, scale: (east - west) / this.plot.clientWidth };
      requestAnimationFrame(() => this.show(view));
    });
    // Plotly's own double click is off: it counts the end of a drag and each finger of a pinch as a click.
    this.plot.addEventListener("dblclick", ({ clientX, clientY }) => {
      const { left, top } = this.plot.getBoundingClientRect(), { x, y, scale } = this.view;
      const pointer = [this.box.west + (clientX - left) * scale, this.box.north - (clientY - top) * scale];
      this.show({ x: (x + pointer[0]) / 2, y: (y + pointer[1]) / 2, scale: scale / 2 });
    });
    this.plot.on("plotly_click", ({ points: [point] }) => {
      if (point.customdata !== undefined) this.pick?.(point.customdata);
    });
    new ResizeObserver(() => {
      const { layout, clientWidth, clientHeight } = this.plot;
      if (layout.width !== clientWidth || layout.height !== clientHeight) this.redraw();
    }).observe(this.plot);
    onNewColours(() => this.redraw());
    this.listenForPinch();
  }

  /** Plotly's axes follow one finger only. */
  listenForPinch() {
    const spread = ({ touches: [a, b] }) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    const on = (type, handle) => this.plot.addEventListener(type, handle, { capture: true, passive: true });
    let start = null, factor = 1;
    on("touchstart", (event) => {
      if (event.touches.length === 2) [start, factor] = [spread(event), 1];
    });
    on("touchmove", (event) => {
      if (start === null) return;
      event.stopPropagation();
      if (event.touches.length === 2) this.plot.style.scale = factor = spread(event) / start;
    });
    for (const type of ["touchend", "touchcancel"]) {
      on(type, (event) => {
        if (start === null || event.touches.length) return;
        start = null;
        const zoom = () => {
          this.plot.style.scale = "";
          this.zoom(1 / factor);
        };
        setTimeout(() => requestAnimationFrame(zoom)); // after any pan that the first finger began
      });
    }
  }

  sees(lat, lon) {
    const x = around(this.view.x, lon), y = mercator(lat), box = this.box;
    return x >= box.west && x <= box.east && y >= box.south && y <= box.north;
  }

  /** A trace of points, each {lat, lon, id, label}, where `label` is a list of lines of text. */
  markers(points, marker, more = {}) {
    return {
      mode: "markers",
      x: points.map((point) => around(this.view.x, point.lon)),
      y: points.map((point) => mercator(point.lat)),
      customdata: points.map((point) => point.id),
      hovertext: points.map((point) => point.label.map(plain).join("<br>")),
      hoverinfo: "text",
      marker: { line: { color: colour("card"), width: 0.7 }, ...marker },
      ...more,
    };
  }

  /** A trace that joins each pair of points, the short way round the world. */
  links(pairs, line, opacity = 1) {
    const x = [], y = [];
    for (const [a, b] of pairs) {
      const from = around(this.view.x, a.lon), to = around(this.view.x, b.lon);
      const ends = [mercator(a.lat), mercator(b.lat), null];
      x.push(from, around(from, to), null);
      y.push(...ends);
      if (Math.abs(from - to) > 180) {
        // It leaves by one edge of the map, and comes back by the other.
        x.push(around(to, from), to, null);
        y.push(...ends);
      }
    }
    return { mode: "lines", x, y, line, opacity, hoverinfo: "skip" };
  }
}
