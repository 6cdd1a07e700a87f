// Starts reveal.js on the deck.
import { all } from "./dom.js";
import { siteUrl } from "./downloads.js";

const [{ default: Reveal }, { default: Notes }] = await Promise.all([
  import(siteUrl("runtime/reveal/reveal.mjs")),
  import(siteUrl("runtime/reveal/plugin/notes.mjs")),
]);

/** A focused control keeps the keys that work it. */
const deckTakes = (/** @type {KeyboardEvent} */ { key }) =>
  !document.activeElement?.closest(key === " " ? "input, select, button" : "input, select");

const release = () => /** @type {HTMLElement | null} */ (document.activeElement)?.blur();

// A presenter's clicker sends the Page keys, and must work whatever was touched last.
addEventListener(
  "keydown",
  (event) => {
    if (deckTakes(event) || !["PageUp", "PageDown", "Escape"].includes(event.key)) return;
    if (event.key === "Escape") event.stopPropagation();
    event.preventDefault();
    release();
  },
  { capture: true },
);

for (const widget of all(document, "[data-widget]")) widget.dataset.preventSwipe = "";

await Reveal.initialize({
  // The same size as the printed page in slides.css.
  width: 1060,
  height: 660,
  margin: 0.02,
  center: false,
  hash: true,
  slideNumber: "c/t",
  controlsTutorial: false,
  transition: "none",
  scrollActivationWidth: null,
  keyboardCondition: deckTakes,
  plugins: [Notes],
});
