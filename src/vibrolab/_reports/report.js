// Draws a report's figures. A long trace is min-max decimated, and again at each zoom.
(() => {
  const MAX_BUCKETS = 1500;

  function decodeSamples({ values, type, ...scales }) {
    const text = atob(values);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return { ...scales, values: new globalThis[type](bytes.buffer) };
  }

  function decimateRange({ x0, dx, y0, dy, values }, [from, to]) {
    const first = Math.max(0, Math.floor((from - x0) / dx));
    const end = Math.min(values.length, Math.ceil((to - x0) / dx) + 1);
    const width = Math.max(1, Math.ceil((end - first) / MAX_BUCKETS));
    const indices = [];
    for (let start = first; start < end; start += width) {
      let low = start;
      let high = start;
      for (let i = start; i < Math.min(start + width, end); i++) {
        if (values[i] < values[low]) low = i;
        if (values[i] > values[high]) high = i;
      }
      indices.push(...new Set([Math.min(low, high), Math.max(low, high)]));
    }
    return { x: indices.map((i) => x0 + i * dx), y: indices.map((i) => y0 + values[i] * dy) };
  }

  function redrawOnZoom(plot, lines) {
    function redraw() {
      const decimated = lines.map(({ axis, detail }) => {
        const { autorange, range } = plot.layout[axis];
        return decimateRange(detail, autorange ? [-Infinity, Infinity] : range);
      });
      const change = { x: decimated.map(({ x }) => x), y: decimated.map(({ y }) => y) };
      return Plotly.restyle(plot, change, lines.map(({ index }) => index));
    }
    plot.on("plotly_relayout", redraw);
    plot.on("plotly_react", redraw);
    return redraw();
  }

  async function drawFigure(source) {
    const state = JSON.parse(source.text);
    const lines = [];
    for (const [index, trace] of state.data.entries()) {
      if (!trace.meta) continue;
      lines.push({ index, axis: trace.xaxis.replace("x", "xaxis"), detail: decodeSamples(trace.meta) });
      delete trace.meta;
    }
    const caption = source.parentElement.querySelector("figcaption").textContent || state.headline;
    const view = vibrolab.createView(source.previousElementSibling, caption);
    await vibrolab.draw(view, state);
    if (lines.length) await redrawOnZoom(view.plot, lines);
  }

  // A figure in a collapsed section is drawn when that is first opened.
  for (const source of document.querySelectorAll("figure > script")) {
    const details = source.closest("details");
    if (details) details.addEventListener("toggle", () => drawFigure(source), { once: true });
    else drawFigure(source);
  }
})();
