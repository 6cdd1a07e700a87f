// The buttons of a report: zooming to a finding, and carrying the report away.

import { download, one, prefersStillness, setText } from "../dom.js";
import { pictureOf } from "../pictures.js";

export function addReportButtons(/** @type {HTMLElement} */ root) {
  const slot = (/** @type {string} */ name) => one(root, `[data-slot=${name}]`);
  const say = (/** @type {string} */ words) => setText(one(root, ".carry [role=status]"), words);
  root.addEventListener("zoom", () => say(""));
  slot("findings").addEventListener("click", (event) => {
    const span = /** @type {Element} */ (event.target).closest("button")?.dataset.span;
    if (!span) return;
    root.dispatchEvent(new CustomEvent("zoom", { detail: JSON.parse(span) }));
    const behavior = prefersStillness() ? "auto" : "smooth";
    slot("loss").scrollIntoView({ block: "nearest", behavior });
  });
  one(root, "[data-action=copy]").onclick = async () => {
    const markdown = slot("markdown");
    try {
      await navigator.clipboard.writeText(markdown.textContent ?? "");
      say("Copied.");
    } catch {
      markdown.hidden = false;
      getSelection()?.selectAllChildren(markdown);
      say("The browser would not copy it. It is selected, below.");
    }
  };
  one(root, "[data-action=picture]").onclick = async ({ detail }) => {
    if (detail > 1) return;
    try {
      const words = JSON.parse(slot("picture").textContent ?? "");
      const { data, layout } = /** @type {any} */ (slot("loss"));
      download("loss.png", await pictureOf(root, { data, layout }, words, "png"));
      say("Saved as loss.png.");
    } catch {
      say("The chart has not loaded yet.");
    }
  };
}
