// The readers' map of areas, shaded by how many documents or mentions each has.
"use strict";

(() => {
  const { areas, shaded } = data, SHADES = 5;
  const measure = () => byId("measure").value;
  const label = (area) => [area.name, joined(count(area.documents, "document"), count(area.mentions, "mention"))];
  let reveal, current;

  /** The least count of each class. Counts are skewed, so the classes grow by a factor, at round numbers. */
  function classes(values) {
    const [least, most] = [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), 0)];
    const round = (value) => Number(value.toPrecision(most > 3 * least && value > 10 ? 1 : 2));
    const steps = Array.from({ length: SHADES }, (_, n) => Math.round(most - least < SHADES ? least + n : round(least * ((most + 1) / least) ** (n / SHADES))));
    const starts = [...new Set([least, ...steps.slice(1).filter((step) => step > least && step <= most)])];
    return starts.map((from, n) => ({ from, to: (starts[n + 1] ?? most + 1) - 1, shade: `shade-${Math.round((SHADES - 1) * (starts.length > 1 ? n / (starts.length - 1) : 0.5))}` }));
  }

  function pick(area, move) {
    current?.layer?.getElement().classList.remove("current");
    (current = area).layer?.bringToFront().getElement().classList.add("current");
    if (move) map.fit(shaded ? cornersOf(area.shape) : [area], 0, 0.05);
    reveal(area);
    const [x, y] = map.pixel(area);
    if (map.sees(x, y)) map.say(label(area), x, y);
  }

  const several = (points) => [count(points.length, "place"), points.slice(0, 3).map((point) => `${point.area.name.split(",")[0]} ${WHOLE.format(point.weight)}`).join(", ") + (points.length > 3 ? "…" : "")];
  const map = new WorldMap(byId("map"), {
    label: (points) => (points.length > 1 ? several(points) : label(points[0].area)),
    pick: (points) => (points.length > 1 ? map.fit(points, 0, 0.5 * map.scale * map.spacing) : pick(points[0].area)),
    spacing: 26,
    whole: alone,
  });
  if (shaded) {
    for (const area of areas) area.shape = area.rings ? { lat: area.lat, lon: area.lon, rings: area.rings } : areaOf(area);
    map.whole = areas.flatMap(({ shape }) => cornersOf(shape));
    map.fit(map.whole, 0, 0.05);
    // An area too small to see, or one with no outline, is a disc.
    for (const area of [...areas].sort((a, b) => Boolean(b.shape.rings) - Boolean(a.shape.rings) || a.documents - b.documents)) {
      const shift = around(map.middle, area.lon) - area.lon, rings = area.shape.rings?.map((ring) => ring.map(([lat, lon]) => [lat, lon + shift]));
      const tiny = !area.rings && (!rings || area.radius / 111 < 1.5 * map.scale);
      area.layer = (tiny ? L.circleMarker([area.lat, area.lon + shift], { radius: rings ? 4 : 7 }) : L.polygon(rings, { smoothFactor: 0.5 })).addTo(map.leaflet);
      area.layer.on({ mousemove: ({ containerPoint: { x, y } }) => map.say(label(area), x, y), mouseout: () => map.say([]), click: () => setTimeout(pick, 0, area) });
    }
  }

  function update() {
    const value = (area) => area[measure()], found = areas.length ? classes(areas.map(value)) : [], query = folded(byId("search").value).trim();
    const shade = (area) => (shaded ? found.findLast(({ from }) => from <= value(area)).shade : "right");
    const range = ({ from, to }) => WHOLE.format(from) + (to > from ? `–${WHOLE.format(to)}` : "");
    const key = shaded ? found.map((item) => element("span", {}, element("i", { className: `square ${item.shade}` }), range(item))) : [element("span", {}, element("i", { className: "right" }), "a larger point has more")];
    const discs = shaded && areas.some(({ layer }) => layer.getRadius) && element("span", {}, "A disc is an area that is small, or has no outline here");
    byId("key").replaceChildren(element("b", {}, `${byId("measure").selectedOptions[0].text} by ${data.noun}`), ...key, discs || "");
    const ranked = [...areas].sort((a, b) => value(b) - value(a));
    for (const area of areas) area.layer?.getElement().setAttribute("class", `leaflet-interactive shaded ${shade(area)}`);
    if (!shaded) map.points = ranked.map((area) => ({ lat: area.lat, lon: area.lon, tone: "right", weight: value(area), area }));
    map.show();
    const render = (area) =>
      element("li", {}, element("button", { className: "row", onclick: () => pick(area, true) }, element("span", {}, element("i", { className: `square ${shade(area)}` }), area.name), element("b", { className: "number" }, WHOLE.format(value(area)))));
    reveal = listItems(ranked.filter((area) => folded(area.name).includes(query)), render);
  }

  byId("search").oninput = byId("measure").oninput = update;
  update();
  if (!shaded) map.fit(map.points);
})();
