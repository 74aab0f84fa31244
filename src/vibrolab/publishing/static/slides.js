// Slide mode, at ?slides. Each slide is a subset of the page's existing elements, so explorers still work.
(() => {
  const title = document.querySelector("article h1");
  if (!/^\d+\. /.test(title?.textContent ?? "")) return;
  const article = title.closest("article");
  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const linkParagraph = createElement("p", { className: "vl-offer" });
  linkParagraph.append(createElement("a", { href: "?slides", textContent: "Show as slides" }));
  title.after(linkParagraph);
  if (!new URLSearchParams(location.search).has("slides")) return;

  const startsWith = (element, prefix) => element.textContent.trim().startsWith(prefix);
  const containsMedia = (element) => element.querySelector("figure, audio, .vl-drawing");
  // An equation, a list or a table is displayed with the paragraph that introduces it.
  const includeIntro = (element) => (element.previousElementSibling?.matches("p") ? [element.previousElementSibling, element] : [element]);

  function collectSlides(section) {
    const [heading, ...elements] = [...section.children].filter((element) => !element.matches("span, .vl-offer"));
    if (startsWith(heading, "Exercises")) return [];
    const slides = [];
    for (const element of elements) {
      if (element.matches("section")) slides.push(...collectSlides(element));
      else if (element.matches("details.solution")) continue;
      else if (element.matches("blockquote") && startsWith(element, "Try this")) slides.at(-1)?.push(element, element.nextElementSibling);
      else if (element.matches(".cell") && containsMedia(element)) slides.push([heading, element]);
      else if (element.matches(".math, ul, ol, table, .pst-scrollable-table-container") || element.querySelector(":scope > .quiz")) {
        slides.push([heading, ...includeIntro(element)]);
      }
    }
    return slides;
  }

  const rootSection = title.parentElement;
  const slides = [[title, rootSection.querySelector(":scope > p:not(.vl-offer)")], ...collectSlides(rootSection)];
  const toolbar = createElement("nav", { className: "vl-slide-bar", ariaLabel: "Slides" });
  const counter = createElement("span", { ariaLive: "polite" });
  toolbar.append(createElement("button", { textContent: "Back", onclick: () => changeSlide(-1) }), counter);
  toolbar.append(createElement("button", { textContent: "Next", onclick: () => changeSlide(1) }));
  toolbar.append(createElement("a", { textContent: "Leave the slides", href: location.pathname }));
  document.body.append(toolbar);
  document.documentElement.classList.add("vl-slides");

  let slideIndex = Number(new URLSearchParams(location.search).get("slides")) - 1 || 0;
  function changeSlide(step) {
    slideIndex = Math.min(Math.max(slideIndex + step, 0), slides.length - 1);
    for (const element of article.querySelectorAll("section > :not(section)")) {
      element.classList.toggle("vl-off", !slides[slideIndex].includes(element));
    }
    counter.textContent = `${slideIndex + 1} / ${slides.length}`;
    const url = new URL(location);
    url.searchParams.set("slides", slideIndex + 1);
    history.replaceState(history.state, "", url);
    scrollTo({ top: 0, behavior: "instant" });
  }
  // Capture these keys, which the theme binds to chapter navigation.
  addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[event.key];
    if (!step || event.altKey || event.target.matches("input, select")) return;
    event.preventDefault();
    event.stopPropagation();
    changeSlide(step);
  }, { capture: true });
  changeSlide(0);
})();
