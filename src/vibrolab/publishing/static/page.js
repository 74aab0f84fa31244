// Runs on every page: scrolls to search matches, fixes accessible names, and prints in the light theme.
(() => {
  // Prefer blocks with more distinct search terms, then definitions, then headings; avoid collapsed blocks.
  function scoreMatch(match) {
    const block = match.closest("p, li, td, dt, pre, h1, h2, h3, h4") ?? match.parentElement;
    const terms = new Set([...block.querySelectorAll(".highlighted")].map((term) => term.textContent.toLowerCase()));
    const bonus = match.closest("[id^=term-]") ? 2 : match.closest("h2, h3") ? 1 : 0;
    return 10 * terms.size + bonus - (match.closest("details") ? 3 : 0);
  }

  function scrollToBestMatch() {
    const matches = [...document.querySelectorAll("article .highlighted")];
    if (!matches.length) return;
    highlightObserver.disconnect();
    const bestMatch = matches.reduce((best, match) => (scoreMatch(match) > scoreMatch(best) ? match : best));
    for (const details of document.querySelectorAll("details")) details.open ||= details.contains(bestMatch);
    bestMatch.scrollIntoView({ block: "center", behavior: "instant" });
  }
  const highlightObserver = new MutationObserver(scrollToBestMatch); // Sphinx highlights after the page loads
  if (!location.hash) {
    highlightObserver.observe(document.querySelector("article") ?? document.body, { childList: true, subtree: true });
    setTimeout(() => highlightObserver.disconnect(), 10_000); // the page was not opened from a search
  }

  // Sphinx skips highlighting on pages that define Search, and with this theme every page does.
  if (typeof Search !== "undefined" && !location.pathname.endsWith("search.html")) {
    SphinxHighlight.highlightSearchWords();
  }
  addEventListener("click", ({ target }) => {
    if (target.closest?.("a") && !target.closest("ul.search")) localStorage.removeItem("sphinx_highlight_terms");
  });

  // Voice control requires a control's accessible name to match its visible label.
  function fixAccessibleNames() {
    for (const control of document.querySelectorAll("summary[aria-label], .search-button-field")) {
      control.removeAttribute("aria-label");
    }
    for (const icon of document.querySelectorAll(".theme-switch")) {
      icon.removeAttribute("title");
      icon.querySelector("title")?.remove();
    }
  }
  fixAccessibleNames();
  addEventListener("load", fixAccessibleNames); // the icons have been re-rendered by then

  const root = document.documentElement;
  let screenTheme;
  addEventListener("beforeprint", () => {
    screenTheme ??= root.dataset.theme;
    root.dataset.theme = "light";
  });
  addEventListener("afterprint", () => {
    if (screenTheme) root.dataset.theme = screenTheme;
    screenTheme = undefined;
  });
})();
