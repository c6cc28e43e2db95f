// The index's map of each raster property, over the cells of one corpus.
"use strict";

(() => {
  const grids = embedded("data");
  const VIRIDIS = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
  const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

  function propertyMap(container) {
    let cells, low, high;
    const note = element("span");
    const atlas = new Atlas(container, () => {
      const inSight = cells.filter((cell) => atlas.sees(cell.lat, cell.lon));
      const drawn = thinned(inSight);
      note.textContent = thinningNote(drawn.length, inSight.length);
      const known = drawn.filter((cell) => cell.value !== null);
      return [
        atlas.markers(drawn.filter((cell) => cell.value === null), { symbol: "circle-open", size: 6, color: colour("soft") }),
        atlas.markers(known, {
          size: 7.5,
          color: known.map((cell) => cell.value),
          colorscale: VIRIDIS.map((tone, i) => [i / (VIRIDIS.length - 1), tone]),
          cmin: low,
          cmax: high,
        }),
      ];
    });

    return (grid) => {
      const values = new Map(grid.properties).get(container.dataset.property);
      cells = grid.lat.map((lat, i) => {
        const [lon, value] = [grid.lon[i], values?.[i] ?? null];
        return { lat, lon, value, label: [value === null ? "no data" : SIGNIFICANT.format(value), degrees(lat, lon)] };
      });
      const sorted = Float64Array.from((values ?? []).filter((value) => value !== null)).sort();
      const cut = Math.floor(0.02 * sorted.length);
      [low, high] = [sorted[cut], sorted.at(-1 - cut)];
      // A property that is rarely above zero would have no range left.
      if (low === high) [low, high] = [sorted[0], sorted.at(-1)];
      const ramp = element("i", { className: "ramp" });
      ramp.style.background = `linear-gradient(to right, ${VIRIDIS})`;
      const scale = sorted.length ? [SIGNIFICANT.format(low), ramp, SIGNIFICANT.format(high)] : ["No data for this corpus."];
      container.nextElementSibling.replaceChildren(...scale, note);
      atlas.open(cells.map((cell) => [cell.lat, cell.lon]), 0.06);
    };
  }

  const maps = [...document.querySelectorAll("[data-property]")].map(propertyMap);
  const draw = () => maps.forEach((show) => show(grids[byId("corpus").selectedIndex]));
  byId("corpus").addEventListener("change", draw);
  draw();
})();
