// The readers' map of areas, shaded by how many documents or mentions each has.
"use strict";

(() => {
  const { areas, shaded } = data, SHADES = 5;
  const measure = () => byId("measure").value;
  const label = (area) => [area.name, joined(count(area.documents, "document"), count(area.mentions, "mention"))];
  let reveal, current;

  /** Counts are skewed, so the classes grow by a factor, and begin at round numbers. */
  function classes(values) {
    const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const decades = (factors) => [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => factors.map((factor) => factor * power));
    const even = Array.from({ length: Math.min(most - least, SHADES) }, (_, n) => least + n + 1);
    const series = [even, ...[[1, 2, 3, 4, 5, 6, 7, 8, 9], [1, 2, 3, 5], [1, 2, 5], [1, 3], [1]].map(decades)].map((all) => all.filter((step) => step > least && step <= most));
    const steps = series.find((some) => some.length < SHADES) ?? series.at(-1).slice(1 - SHADES);
    const starts = [least, ...steps];
    return starts.map((from, n) => ({ from, to: (starts[n + 1] ?? most + 1) - 1, shade: `shade-${Math.round((SHADES - 1) * (starts.length > 1 ? n / (starts.length - 1) : 0.5))}` }));
  }

  function pick(area, move) {
    current = area;
    if (move) map.fit(shaded ? cornersOf(area.shape) : [area], 0, 0.05);
    if (shaded) paint();
    area.layer?.bringToFront();
    reveal(area);
    const [x, y] = map.pixel(area);
    if (map.sees(x, y)) map.say(label(area), x, y);
  }

  /** An area with no outline, or one too small to see at this zoom, is a disc. */
  function paint() {
    for (const area of areas) {
      const layer = area.polygon && !(area.radius && area.radius / 111 < 2 * map.scale) ? area.polygon : area.disc;
      if (layer !== area.layer) area.layer?.remove();
      (area.layer = layer).addTo(map.leaflet).getElement().setAttribute("class", `leaflet-interactive shaded ${area.shade}${area === current ? " current" : ""}`);
    }
    for (const { layer, disc } of areas) if (layer === disc) disc.bringToFront();
    byId("discs").hidden = areas.every(({ layer, disc }) => layer !== disc);
  }

  const several = (points) => [count(points.length, "place"), points.slice(0, 3).map((point) => `${point.area.name.split(",")[0]} ${WHOLE.format(point.weight)}`).join(", ") + (points.length > 3 ? "…" : "")];
  const map = new WorldMap(byId("map"), {
    label: (points) => (points.length > 1 ? several(points) : label(points[0].area)),
    pick: (points) => (points.length > 1 ? map.fit(points, 0, 0.5 * map.scale * map.spacing) : pick(points[0].area)),
    spacing: 32,
    counted: true,
    whole: alone,
  });
  if (shaded) {
    for (const area of areas) area.shape = area.rings ? { lat: area.lat, lon: area.lon, rings: area.rings } : areaOf(area);
    map.whole = areas.flatMap(({ shape }) => cornersOf(shape));
    map.fit(map.whole, 0, 0.05);
    const placed = (rings, lon) => L.polygon(rings.map((ring) => ring.map(([y, x]) => [y, x + around(map.middle, lon) - lon])), { smoothFactor: 0.5 });
    for (const rings of data.empty) placed(rings, rings[0][0][1]).setStyle({ className: "empty", interactive: false }).addTo(map.leaflet);
    for (const area of areas) {
      area.polygon = area.shape.rings && placed(area.shape.rings, area.lon);
      area.disc = L.circleMarker([area.lat, around(map.middle, area.lon)], { radius: area.polygon ? 4 : 6 });
      const events = { mousemove: ({ containerPoint: { x, y } }) => map.say(label(area), x, y), mouseout: () => map.say([]), click: () => setTimeout(pick, 0, area) };
      for (const layer of [area.polygon, area.disc]) layer?.on(events);
    }
    map.leaflet.on("zoomend", () => byId("discs") && paint());
  }

  function update() {
    const value = (area) => area[measure()], found = areas.length ? classes(areas.map(value)) : [], query = folded(byId("search").value).trim();
    const shade = (area) => (shaded ? found.findLast(({ from }) => from <= value(area)).shade : "right");
    const range = ({ from, to }) => WHOLE.format(from) + (to > from ? `–${WHOLE.format(to)}` : "");
    const key = shaded ? found.map((item) => element("span", {}, element("i", { className: `square ${item.shade}` }), range(item))) : [element("span", {}, element("i", { className: "right" }), "the sum for the places near it")];
    const discs = shaded && element("span", { id: "discs" }, "A disc is an area that is small, or has no outline here");
    byId("key").replaceChildren(element("b", {}, `${byId("measure").selectedOptions[0].text} by ${data.noun}`), ...key, discs || "");
    const ranked = [...areas].sort((a, b) => value(b) - value(a));
    for (const area of areas) area.shade = shade(area);
    if (shaded) paint();
    else map.points = ranked.map((area) => ({ lat: area.lat, lon: area.lon, tone: "right", weight: value(area), area }));
    map.show();
    const render = (area) =>
      element("li", {}, element("button", { className: "row", onclick: () => pick(area, true) }, element("span", {}, element("i", { className: `square ${shade(area)}` }), area.name), element("b", { className: "number" }, WHOLE.format(value(area)))));
    reveal = listItems(ranked.filter((area) => folded(area.name).includes(query)), render);
  }

  byId("search").oninput = byId("measure").oninput = update;
  update();
  if (!shaded) map.fit(map.points);
})();
