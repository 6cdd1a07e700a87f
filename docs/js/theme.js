// Mends what axe finds wrong with the markup that Material adds as a page runs, and closes the menu.

document.querySelector(".md-search")?.setAttribute("aria-label", "Search");

const more = document.querySelector(".menu details");
addEventListener("click", ({ target }) => {
  if (!more?.contains(/** @type {Node} */ (target))) more?.removeAttribute("open");
});
addEventListener("keydown", ({ key }) => key === "Escape" && more?.removeAttribute("open"));

function mend() {
  // A lone copy button is no landmark.
  for (const corner of document.querySelectorAll(".md-code__nav:not([role])")) {
    corner.setAttribute("role", "none");
  }
  // Whatever scrolls sideways must take the keyboard, on a touch screen too.
  const scrollers = ":is(pre > code, .md-typeset__scrollwrap):not([tabindex])";
  for (const scroller of document.querySelectorAll(scrollers)) {
    scroller.setAttribute("tabindex", "0");
  }
}

const watcher = new MutationObserver(mend);
for (const block of document.querySelectorAll(".md-content pre")) {
  watcher.observe(block, { childList: true, subtree: true, attributeFilter: ["tabindex"] });
}
for (const content of document.querySelectorAll(".md-content__inner")) {
  watcher.observe(content, { childList: true });
}
mend();
