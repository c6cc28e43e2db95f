// A report's error curve, calibration and training curves.
"use strict";

(() => {
  function chart(container, traces, x, y, more = {}) {
    const axis = ({ title, ...rest }) => ({
      title: { text: title, standoff: 8 },
      gridcolor: colour("line"),
      zerolinecolor: colour("line"),
      ticklabelstandoff: 5,
      fixedrange: true,
      automargin: true,
      ...rest,
    });
    const layout = { ...plotLayout(), margin: { l: 10, r: 14, t: 12, b: 10 }, xaxis: axis(x), yaxis: axis(y), dragmode: false, ...more };
    Plotly.react(container, traces, layout, { ...PLOT_CONFIG, responsive: true });
  }
  const PERCENT = { range: [0, 103], ticksuffix: "%" };
  const guide = () => ({ color: colour("soft"), width: 1, dash: "dot" });

  function errorCurve(container) {
    const styles = { all: ["ink", "solid"], seen: ["right", "dash"], unseen: ["wrong", "dash"] };
    const traces = Object.entries(data.curves.within).map(([name, y]) => ({
      name,
      x: data.curves.km,
      y,
      mode: "lines",
      line: { color: colour(styles[name][0]), dash: styles[name][1], width: name === "all" ? 2.5 : 1.5 },
      hovertemplate: "%{y:.1f}% within %{x:,.0f} km",
    }));
    const ticks = [1, 10, 161, 1000, 10000];
    const x = { title: "Error, km", type: "log", tickvals: ticks, ticktext: ticks.map(WHOLE.format) };
    chart(container, traces, x, PERCENT, {
      showlegend: traces.length > 1,
      legend: { x: 1, xanchor: "right", y: 0.04, bgcolor: colour("card") },
      shapes: [{ type: "line", x0: 161, x1: 161, y0: 0, y1: 1, yref: "paper", line: guide() }],
    });
  }

  function calibration(container) {
    const bins = data.calibration;
    const most = Math.max(...bins.map((bin) => bin.n));
    const trace = {
      x: bins.map((bin) => bin.confidence),
      y: bins.map((bin) => bin.right),
      customdata: bins.map((bin) => bin.n),
      mode: "markers",
      cliponaxis: false,
      marker: { color: colour("right"), size: bins.map((bin) => 6 + 18 * Math.sqrt(bin.n / most)), opacity: 1 },
      hovertemplate: "%{customdata:,} toponyms<br>%{x:.1f}% sure, %{y:.1f}% right<extra></extra>",
    };
    chart(container, [trace], { title: "Confidence", ...PERCENT }, { title: "Within 161 km", ...PERCENT }, {
      shapes: [{ type: "line", x0: 0, x1: 100, y0: 0, y1: 100, layer: "below", line: guide() }],
    });
  }

  function history(container, number) {
    const { wikipedia, corpus } = data.history[number];
    const trace = (name, losses, first, tone) => ({
      name,
      x: losses.map((_, epoch) => first + epoch),
      y: losses,
      mode: "lines+markers",
      line: { color: colour(tone), width: 2 },
      marker: { size: 5 },
      hovertemplate: "epoch %{x}: %{y:,.4~r}<extra></extra>",
    });
    const traces = [trace("Wikipedia", wikipedia, 1, "soft"), trace("corpus", corpus, wikipedia.length + 1, "right")];
    const x = { title: "Epoch", dtick: Math.ceil((wikipedia.length + corpus.length) / 6) };
    chart(container, traces.filter(({ y }) => y.length), x, { rangemode: "tozero" }, {
      showlegend: wikipedia.length > 0,
      legend: { x: 1, xanchor: "right", y: 1, bgcolor: colour("card") },
    });
  }

  function draw() {
    document.querySelectorAll("#curve").forEach(errorCurve);
    document.querySelectorAll("#calibration").forEach(calibration);
    document.querySelectorAll(".history").forEach(history);
  }
  draw();
  onNewColours(draw);
})();
