// Renders a figure state in the page's theme colours. Shared by the site, notebooks and reports.
// An element with id="vibrolab" also defines that global, so test for one of its functions.
if (!globalThis.vibrolab?.createView) globalThis.vibrolab = (() => {
  const views = new Set();
  const PRINT_STYLE = { width: 600, color: "rgb(34, 40, 50)" }; // fits within A4 and Letter margins
  const TRANSPARENT = "rgba(0,0,0,0)";
  let isPrinting = false;

  function appendElement(parent, tag, className) {
    return parent.appendChild(Object.assign(document.createElement(tag), { className }));
  }

  function getTargetStyle(view) {
    return isPrinting ? PRINT_STYLE : { width: view.plot.offsetWidth, color: getComputedStyle(view.plot).color };
  }

  // Plotly captures every touch. Let vertical swipes scroll the page, and pass horizontal ones to Plotly.
  function allowVerticalScroll(plot) {
    let firstTouch, isVertical;
    plot.addEventListener("touchstart", (event) => {
      firstTouch = event.touches[0];
      isVertical = undefined;
      event.preventDefault = () => {};
    }, { capture: true, passive: true });
    plot.addEventListener("touchmove", (event) => {
      const { screenX, screenY } = event.touches[0];
      isVertical ??= Math.abs(screenY - firstTouch.screenY) >= Math.abs(screenX - firstTouch.screenX);
      if (isVertical) event.stopPropagation();
    }, { capture: true, passive: true });
  }

  function renderPlot(view) {
    if (!view.state || !view.plot.offsetWidth) return; // a collapsed view is rendered when it is expanded
    const { data, layout, config, frames } = structuredClone(view.state);
    const { width, color } = getTargetStyle(view);
    Object.assign(view, { width, color });
    Object.assign(layout, { width, paper_bgcolor: TRANSPARENT, plot_bgcolor: TRANSPARENT });
    layout.font = { ...layout.font, color };
    layout.modebar = { bgcolor: TRANSPARENT, color: "#8a8a8a", activecolor: color, orientation: "v" };
    for (const errorBars of data.flatMap((trace) => [trace.error_x, trace.error_y])) if (errorBars) errorBars.color ??= color;
    if (layout.scene) layout.scene.uirevision = "keep the camera";
    const plotGlPixelRatio = Math.min(2, Math.max(1, devicePixelRatio));
    return Plotly.react(view.plot, { data, layout, frames, config: { ...config, plotGlPixelRatio } })
      .then(() => (view.plot.dataset.draws = Number(view.plot.dataset.draws ?? 0) + 1));
  }

  function renderStaleViews() {
    for (const view of views) {
      const { width, color } = getTargetStyle(view);
      if (view.width !== width || view.color !== color) renderPlot(view);
    }
  }

  const resizeObserver = new ResizeObserver(() => requestAnimationFrame(renderStaleViews));
  const themeObserver = new MutationObserver(() => setTimeout(renderStaleViews, 100));
  themeObserver.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  themeObserver.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", renderStaleViews);
  for (const eventType of ["beforeprint", "afterprint"]) {
    addEventListener(eventType, () => {
      isPrinting = eventType === "beforeprint";
      renderStaleViews();
    });
  }

  return {
    createView(parent, description) {
      const view = {
        headline: appendElement(parent, "p", "vl-headline"),
        error: appendElement(parent, "p", "vl-error"),
        plot: appendElement(parent, "div", "vl-plot"),
      };
      view.headline.setAttribute("aria-live", "polite");
      view.error.setAttribute("role", "alert");
      view.plot.setAttribute("role", "group");
      view.plot.setAttribute("aria-roledescription", "chart");
      view.plot.setAttribute("aria-label", description || "Figure");
      allowVerticalScroll(view.plot);
      views.add(view);
      resizeObserver.observe(view.plot);
      return view;
    },

    removeView(view) {
      views.delete(view);
      resizeObserver.unobserve(view.plot);
      Plotly.purge(view.plot);
    },

    async draw(view, state) {
      view.error.textContent = state.error ? `This figure could not be drawn. ${state.error}` : "";
      view.headline.textContent = state.headline ?? "";
      view.plot.classList.toggle("vl-stale", Boolean(state.error));
      if (state.error) return;
      view.state = state;
      try {
        await renderPlot(view);
      } catch (error) {
        this.draw(view, { error: error.message });
      }
    },
  };
})();
