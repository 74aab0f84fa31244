// Explorers without a kernel: every state is computed at build time and loaded on demand.
(() => {
  const figuresUrl = new URL("figures/", document.currentScript.src);
  const statePromises = new Map();
  const loadedStates = new Map();
  vibrolab.addState = (key, state) => loadedStates.set(key, state);

  function loadState(key) {
    if (!statePromises.has(key)) {
      statePromises.set(key, new Promise((resolve) => {
        const script = Object.assign(document.createElement("script"), { src: `${figuresUrl}${key}.js` });
        script.onload = script.onerror = () => {
          script.remove();
          if (!loadedStates.has(key)) statePromises.delete(key); // retry on the next request
          resolve(loadedStates.get(key) ?? { error: "Its data did not load. Check the connection, then try again." });
        };
        document.head.append(script);
      }));
    }
    return statePromises.get(key);
  }

  function createControl(parent, { title, labels, slider }) {
    const label = parent.appendChild(document.createElement("label"));
    label.appendChild(document.createElement("span")).textContent = title;
    const input = label.appendChild(document.createElement(slider ? "input" : "select"));
    input.autocomplete = "off"; // the URL holds the value, so the browser must not restore it
    if (slider) {
      Object.assign(input, { type: "range", min: 0, max: labels.length - 1 });
      input.setAttribute("aria-label", title);
      label.append(document.createElement("b"));
    } else {
      labels.forEach((text, index) => input.add(new Option(text, index)));
    }
    // The theme binds the arrow keys to page navigation; here they belong to the control.
    input.addEventListener("keydown", (event) => event.stopPropagation());
    return input;
  }

  function setSliderLabel(input, text) {
    if (input.type !== "range") return;
    input.nextElementSibling.textContent = text;
    input.setAttribute("aria-valuetext", text);
  }

  document.querySelectorAll(".vl-explorer").forEach((figure, i) => (figure.id = `explorer-${i + 1}`));

  for (const figure of document.querySelectorAll("figure[data-figure]")) {
    const { controls, keys } = JSON.parse(figure.dataset.figure);
    const container = figure.querySelector(".vl-view");
    const view = vibrolab.createView(container, figure.querySelector("figcaption").textContent);
    const controlPanel = Object.assign(document.createElement("div"), { className: "vl-controls" });
    const inputs = controls.map((control) => createControl(controlPanel, control));
    const getParameterName = ({ title }) => `${figure.id.split("-")[1]}.${title}`;
    const getValueIndices = () => inputs.map((input) => Number(input.value));
    // The keys are in row-major order: the last control varies fastest.
    const getStateKey = (indices) => keys[indices.reduce((offset, index, i) => offset * controls[i].labels.length + index, 0)];

    async function updateFigure() {
      inputs.forEach((input, i) => setSliderLabel(input, controls[i].labels[input.value]));
      const key = getStateKey(getValueIndices());
      const state = await loadState(key);
      if (key !== getStateKey(getValueIndices())) return; // a control changed during the load
      await vibrolab.draw(view, state);
      container.style.minHeight = "";
    }

    // The URL holds each value that differs from its default, as in ?2.damage=0.6#explorer-2.
    function restoreFromUrl() {
      const query = new URLSearchParams(location.search);
      controls.forEach((control, i) => {
        const index = control.labels.indexOf(query.get(getParameterName(control)));
        inputs[i].value = index < 0 ? control.default : index;
      });
      updateFigure();
    }

    function saveToUrl() {
      const url = new URL(location);
      controls.forEach((control, i) => {
        const index = Number(inputs[i].value);
        if (index === control.default) url.searchParams.delete(getParameterName(control));
        else url.searchParams.set(getParameterName(control), control.labels[index]);
      });
      url.hash = figure.id;
      history.replaceState(history.state, "", url);
    }

    inputs.forEach((input, i) => {
      input.addEventListener("input", updateFigure);
      input.addEventListener("input", saveToUrl);
      // Prefetch the adjacent states on hover, focus and change, so that the next step does not wait.
      const prefetchAdjacentStates = () => [Number(input.value) - 1, Number(input.value) + 1]
        .filter((index) => index in controls[i].labels)
        .forEach((index) => loadState(getStateKey(getValueIndices().with(i, index))));
      for (const eventType of ["pointerenter", "focus", "input"]) input.addEventListener(eventType, prefetchAdjacentStates);
    });

    if (controls.length) {
      figure.prepend(controlPanel);
      addEventListener("popstate", restoreFromUrl);
    }
    restoreFromUrl();
  }
})();
