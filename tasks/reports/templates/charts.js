// A report's error curve, calibration and training curves, in SVG.
"use strict";

const drawErrorCharts = (() => {
  function svg(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  /** An axis is {title, ticks, end, start, log, unit}. A series is {name, tone, line, points: [x, y, label, radius]}. */
  function chart(container, x, y, series, guide) {
    (container.draw = () => {
      const [width, height] = [container.clientWidth, container.clientHeight];
      const share = ({ start = 0, end, log }, value) => (log ? Math.log(value) / Math.log(end) : (value - start) / (end - start || 1));
      const [left, top] = [(value) => 52 + (width - 70) * share(x, value), (value) => height - 40 - (height - 58) * share(y, value)];
      const path = (points, attributes) => svg("polyline", { points: points.map((p) => `${left(p[0])},${top(p[1])}`).join(" "), ...attributes });
      const text = (words, x, y, anchor = "middle", more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, words);
      const tick = (axis, value) => SIGNIFICANT.format(value) + (axis.unit ?? "");
      const parts = [
        ...x.ticks.flatMap((at) => [path([[at, 0], [at, y.end]], { class: "grid" }), text(tick(x, at), left(at), height - 23)]),
        ...y.ticks.flatMap((at) => [path([[x.start ?? 0, at], [x.end, at]], { class: "grid" }), text(tick(y, at), 46, top(at) + 4, "end")]),
        text(x.title, 17 + width / 2, height - 4),
        path(guide ?? [], { class: "guide" }),
      ];
      series.forEach(({ name, tone, line, points }, n) => {
        const dots = points.map(([x, y, label, radius]) => svg("circle", { cx: left(x), cy: top(y), r: radius ?? 5, class: radius ? "" : "unmarked" }, svg("title", {}, label)));
        const key = series.length > 1 ? [text(name, width - 24, guide ? height - 50 - 16 * n : 34 + 16 * n, "end")] : [];
        parts.push(svg("g", { class: "series", style: `color: var(--${tone})` }, path(line ? points : [], {}), ...dots, ...key));
      });
      container.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": container.parentNode.querySelector("h3").textContent }, ...parts));
    })();
    // The same values for the keyboard, a finger or a screen reader.
    const values = series.flatMap(({ name, points }) => points.filter(([at]) => !x.log || x.ticks.includes(at)).map(([, , label]) => (x.log || series.length < 2 ? label : `${name}, ${label}`)));
    const table = element("table", {}, ...values.map((label) => element("tr", {}, element("td", {}, label))));
    container.values ??= container.parentNode.appendChild(element("details", { className: "values" }));
    container.values.replaceChildren(element("summary", {}, "Values"), table);
    resized.observe(container);
  }
  const resized = new ResizeObserver((changes) => changes.forEach(({ target }) => target.draw()));
  const PERCENT = { ticks: [0, 20, 40, 60, 80, 100], end: 100, unit: "%" };
  const rows = data.rows;

  function errorCurve(container, toponyms) {
    // 20,038 km is the last: an unanswered toponym is within no distance.
    const distances = [10, 161, 1000, 10000, ...Array.from({ length: 100 }, (_, i) => 20038 ** (i / 99))].sort((a, b) => a - b);
    const curve = (name, tone, group) => {
      const errors = Float64Array.from(group, (i) => rows.error_km[i]).sort();
      let within = 0;
      const points = distances.map((km) => {
        while (errors[within] <= km) within++;
        const share = (100 * within) / errors.length;
        return [km, share, `${name}: ${share.toFixed(1)}% within ${kilometres(km)} km`];
      });
      return { name, tone, line: true, points };
    };
    const [seen, unseen] = [toponyms.filter((i) => rows.seen[i]), toponyms.filter((i) => !rows.seen[i])];
    const series = seen.length && unseen.length ? [curve("unseen", "wrong", unseen), curve("seen", "right", seen)] : [];
    if (toponyms.length) series.push(curve("all", "ink", toponyms));
    chart(container, { title: "Error, km", ticks: [1, 10, 161, 1000, 10000], start: 1, end: 20038, log: true }, PERCENT, series, [[161, 0], [161, 100]]);
  }

  function calibration(container, toponyms) {
    const stated = toponyms.filter((i) => rows.confidence[i] !== null && rows.lat[i] !== null && rows.method[i] !== "context");
    const bins = [...grouped(stated, (i) => Math.min(Math.floor(10 * rows.confidence[i]), 9)).values()];
    const points = bins.sort((a, b) => rows.confidence[a[0]] - rows.confidence[b[0]]).map((bin) => {
      const [sure, right] = [rows.confidence, rows.right].map((column) => (100 * bin.reduce((sum, i) => sum + column[i], 0)) / bin.length);
      return [sure, right, `${count(bin.length, "toponym")}: ${sure.toFixed(1)}% sure, ${right.toFixed(1)}% right`, 3 + 10 * Math.sqrt(bin.length / stated.length)];
    });
    const gap = points.reduce((sum, [sure, right], n) => sum + (Math.abs(sure - right) / 100) * bins[n].length, 0) / stated.length;
    byId("gap").textContent = stated.length ? `The calibration error of these is ${gap.toFixed(3)}.` : "";
    chart(container, { title: "Confidence", ...PERCENT }, PERCENT, [{ tone: "right", points }], [[0, 0], [100, 100]]);
  }

  /** Round steps from zero, to `most` or just beyond. */
  function axis(most, least = 0) {
    const power = 10 ** Math.floor(Math.log10((most ||= 1) / 5));
    const step = Math.max(least, [1, 2, 5, 10].find((n) => 5 * n * power >= most) * power);
    const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
    return { ticks, end: ticks.at(-1) };
  }

  document.querySelectorAll(".history").forEach((container, number) => {
    const { wikipedia, corpus } = data.history[number];
    const series = (name, tone, losses, first) => {
      const points = losses.map((loss, i) => [first + i, loss, `epoch ${first + i}: ${SIGNIFICANT.format(loss)}`, 2.5]);
      return { name, tone, line: true, points: points.filter((point) => point[1] !== null) };
    };
    const both = [series("Wikipedia", "soft", wikipedia, 1), series("corpus", "right", corpus, wikipedia.length + 1)];
    const x = { title: "Epoch", ...axis(wikipedia.length + corpus.length, 1) };
    chart(container, x, axis(Math.max(0, ...wikipedia, ...corpus)), both.filter(({ points }) => points.length));
  });

  return (toponyms) => {
    errorCurve(byId("curve"), toponyms);
    if (byId("calibration")) calibration(byId("calibration"), toponyms);
  };
})();
