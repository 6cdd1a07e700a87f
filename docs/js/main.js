// The entry for any page with widgets.
import { all, one, prefersStillness, writeControls } from "./dom.js";
import { python } from "./python.js";
import { mount } from "./widget.js";

/** Words in the prose that set a widget's controls; see `show` in `site/pages.py`. */
function operate(/** @type {HTMLAnchorElement} */ link) {
  const widget = one(document, link.hash);
  widget.dispatchEvent(new Event("pause"));
  writeControls(widget, JSON.parse(link.dataset.set ?? ""));
  one(widget, "form").dispatchEvent(new Event("input"));
  widget.scrollIntoView({ block: "nearest", behavior: prefersStillness() ? "auto" : "smooth" });
  if ("play" in link.dataset) widget.dispatchEvent(new Event("play"));
}

for (const link of all(document, "a[data-set]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    operate(/** @type {HTMLAnchorElement} */ (link));
  });
}

// Recordings first: they are small, and Python's download would crowd them out.
await Promise.all(all(document, "[data-widget]").map(mount));
if (!Reflect.get(navigator, "connection")?.saveData) python.start();
