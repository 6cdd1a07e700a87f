// Putting a frame on the page. Python has escaped all text in it; see `markup.py`.
import { showChart } from "./charts.js";
import { all } from "./dom.js";
import { siteUrl } from "./downloads.js";

/** @typedef {{value: string, text: string}} Readout */
/** @typedef {Record<string, string | Readout | import("./charts.js").Figure>} Frame */

/** @type {WeakMap<Element, string>} */
const painted = new WeakMap();

/** @type {((html: string) => DocumentFragment) | undefined} */
let cleaned;

/** For when Python runs a stranger's code, and its frames can no longer be trusted. */
export function cleanFramesWith(/** @type {typeof cleaned} */ cleaner) {
  cleaned = cleaner;
}

/**
 * @param {HTMLElement} root
 * @param {Frame} frame
 */
export function paint(root, frame) {
  for (const slot of all(root, "[data-slot], output[name]")) {
    const patch = frame[slot.dataset.slot ?? slot.getAttribute("name") ?? ""];
    if (patch === undefined) continue;
    if (typeof patch === "string") {
      if (painted.get(slot) === patch) continue;
      paintHtml(slot, patch);
      paint(slot, frame); // The markup may have slots of its own.
    } else if ("data" in patch) showChart(slot, patch);
    else paintReadout(slot, patch);
  }
}

/**
 * @param {HTMLElement} slot
 * @param {string} html
 */
function paintHtml(slot, html) {
  painted.set(slot, html);
  // As nodes: written out and parsed again, clean markup can become something else.
  if (cleaned) return slot.replaceChildren(cleaned(html));
  // A copy of the slot parses the markup as the slot would: as SVG, say, or as a table's row.
  const target = slot.closest("[data-smooth]") ? /** @type {Element} */ (slot.cloneNode()) : slot;
  target.innerHTML = html.replaceAll('href="@site-root@/', `href="${siteUrl("")}`);
  if (target !== slot) patchChildren(slot, target);
}

/**
 * Makes `shown`'s children like `wanted`'s. An element that keeps its place and its tag stays
 * the same element, so the style sheet's transitions carry it from one frame to the next.
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]];
  for (const spare of olds.slice(news.length)) spare.remove();
  news.forEach((node, place) => {
    const old = olds[place];
    if (!old) shown.appendChild(node);
    else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      patchAttributes(old, node);
      patchChildren(old, node);
    } else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * @param {HTMLElement} output
 * @param {Readout} readout
 */
function paintReadout(output, { value, text }) {
  output.dataset.value = value;
  output.textContent = text;
  const slider = output.getAttribute("for");
  if (slider) document.getElementById(slider)?.setAttribute("aria-valuetext", text);
}
