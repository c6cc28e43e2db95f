// The index's map of each raster property, over the cells of one corpus.
"use strict";

(() => {
  const grids = embedded("data");
  const VIRIDIS = ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"];

  function propertyMap(container) {
    let unit;
    const measured = (value) => (value === null ? "no data" : `${SIGNIFICANT.format(value)} ${unit}`.trim());
    const label = ([cell, ...others]) => [measured(cell.value), joined(degrees(cell.lat, cell.lon), others.length && `${count(others.length, "more cell")} here`)];
    const map = new WorldMap(container, { label, spacing: 10, rim: "rim" });

    return (grid) => {
      const property = grid.properties.find(({ name }) => name === container.dataset.property);
      const values = property?.values ?? [];
      unit = property?.unit ?? "";
      const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
      const cut = Math.floor(0.02 * sorted.length);
      let [low, high] = [sorted[cut], sorted.at(-1 - cut)];
      // A property that is rarely above zero would have no range left.
      if (low === high) [low, high] = [sorted[0], sorted.at(-1)];
      const tone = (value) => (value === null ? "border" : VIRIDIS[clamp(Math.round((8 * (value - low)) / (high - low || 1)), 0, 8)]);
      map.points = grid.lat.map((lat, i) => ({ lat, lon: grid.lon[i], value: values[i] ?? null, tone: tone(values[i] ?? null), weight: 1 }));
      const ramp = element("i", { className: "ramp" });
      ramp.style.background = `linear-gradient(to right, ${VIRIDIS})`;
      const scale = [SIGNIFICANT.format(low), ramp, unit ? measured(high) : `${measured(high)} (unit not given)`];
      container.nextElementSibling.replaceChildren(...(sorted.length ? scale : ["No data for this corpus."]));
      map.fit(map.points, 0.06, 6);
    };
  }

  const maps = [...document.querySelectorAll("[data-property]")].map(propertyMap);
  const draw = () => maps.forEach((show) => show(grids[byId("corpus").selectedIndex]));
  byId("corpus").addEventListener("change", draw);
  draw();
})();
