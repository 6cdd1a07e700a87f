// Plotly charts. The library loads when the first one nears the screen, and only those near the
// screen are drawn, one per animation frame, so that scrolling stays smooth.
import { coalesce } from "./dom.js";
import { fetchJson, reasonOf, siteUrl } from "./downloads.js";
import { withTooltips } from "./figures.js";
import { Zoom } from "./zoom.js";

/** @typedef {import("./figures.js").Figure} Figure */

/** @type {Map<HTMLElement, Figure>} */
const figures = new Map();
/** @type {Set<HTMLElement>} */
const stale = new Set();
/** @type {Set<Element>} */
const near = new Set();
/** @type {Set<HTMLElement>} Charts that contradict their controls until they are drawn. */
const behind = new Set();

/**
 * A "charted" event bubbles up from `slot` once it is drawn, or with the `trouble` that stopped it.
 * @param {HTMLElement} slot
 * @param {Figure} figure
 */
export function showChart(slot, figure) {
  if (!figures.has(slot)) {
    nearness.observe(slot);
    sizes.observe(slot);
  }
  figures.set(slot, figure);
  redraw(slot);
}

/** Has the charts in `root` drawn even if they are far from the screen. */
export function hurryCharts(/** @type {HTMLElement} */ root) {
  for (const slot of stale) if (root.contains(slot)) behind.add(slot);
  drawStale();
}

/** Whether a chart that was hurried, and is not hidden, has yet to be drawn. */
export const chartsBehind = (/** @type {HTMLElement} */ root) =>
  [...behind].some((slot) => root.contains(slot) && slot.clientWidth > 0);

let drawingMs = 0;

/** The milliseconds spent drawing since this was last asked. */
export function takeDrawingTime() {
  const spent = drawingMs;
  drawingMs = 0;
  return spent;
}

const dueCharts = () => [...stale].filter((slot) => near.has(slot) || behind.has(slot));

const announce = (/** @type {HTMLElement} */ slot, trouble = "") =>
  slot.dispatchEvent(new CustomEvent("charted", { bubbles: true, detail: { trouble } }));

function redraw(/** @type {HTMLElement} */ slot) {
  stale.add(slot);
  drawStale();
}

const drawStale = coalesce(async () => {
  for (const slot of dueCharts()) {
    try {
      const [plotly, template] = await plotlyAndTemplate();
      await new Promise(requestAnimationFrame);
      stale.delete(slot);
      const start = performance.now();
      await draw(plotly, template, slot);
      drawingMs += performance.now() - start;
      // A hidden chart has no size, and is not drawn until it gets one.
      if (slot.clientWidth && !stale.has(slot)) behind.delete(slot);
      announce(slot);
    } catch (error) {
      for (const due of new Set([slot, ...dueCharts()])) announce(due, reasonOf(error));
      return;
    }
  }
});

/**
 * @param {any} plotly
 * @param {object} template
 * @param {HTMLElement} slot
 */
async function draw(plotly, template, slot) {
  const figure = figures.get(slot);
  const { clientWidth: width, clientHeight: height } = slot;
  if (!figure || !width) return;
  const first = !slot.classList.contains("js-plotly-plot");
  if (first) slot.replaceChildren();
  const shown = withTooltips(zoomOf(slot)?.view(figure) ?? figure);
  const layout = { ...shown.layout, template, width, height };
  const config = { displayModeBar: false, doubleClick: false, showTips: false };
  await plotly.react(slot, { ...forPlotly(slot, { data: shown.data, layout }), config });
  slot.setAttribute("role", "img");
  slot.setAttribute("aria-label", figure.layout.meta);
  // With a viewBox, the print style sheet can scale the chart to the paper.
  for (const layer of slot.querySelectorAll(".main-svg")) {
    layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
  }
  if (first) /** @type {any} */ (slot).on("plotly_click", announceClick(slot));
}

/** @type {WeakMap<Element, Zoom>} */
const zooms = new WeakMap();

/** The zoom that the charts of `slot`'s widget share, if it has the controls for one. */
function zoomOf(/** @type {HTMLElement} */ slot) {
  /** @type {HTMLElement | null} */
  const root = slot.closest("[data-widget]");
  if (!root?.querySelector(".zoom")) return undefined;
  if (!zooms.has(root)) zooms.set(root, new Zoom(root, redraw));
  return zooms.get(root);
}

/** @param {HTMLElement} slot */
const announceClick = (slot) => (/** @type {{points: object[]}} */ event) =>
  slot.dispatchEvent(new CustomEvent("point", { bubbles: true, detail: event.points[0] }));

/**
 * A copy of `value`, with each `var(--name)` replaced by what it is in the present scheme, and
 * with its text as text: Plotly would make a live link of markup in any of it.
 * @param {HTMLElement} slot
 * @param {object} value
 */
export function forPlotly(slot, value) {
  const style = getComputedStyle(slot);
  const lookUp = (/** @type {string} */ _, /** @type {string} */ name) =>
    JSON.stringify(style.getPropertyValue(name).trim());
  const coloured = JSON.stringify(value).replace(/"var\((--[\w-]+)\)"/g, lookUp);
  return JSON.parse(coloured.replaceAll("<", "&lt;"));
}

/** @type {Promise<any> | undefined} */
let library;

let failures = 0;

export const plotlyAndTemplate = () =>
  Promise.all([loadPlotly(), fetchJson("frames/plotly-template.json")]);

function loadPlotly() {
  library ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    // A new address keeps a retry from being given a damaged copy out of the cache.
    script.src = siteUrl(`runtime/plotly/plotly-cartesian.min.js${failures ? `?${failures}` : ""}`);
    const settle = () => {
      clearTimeout(timer);
      const plotly = Reflect.get(window, "Plotly");
      if (plotly) {
        // It may have come after the wait was given up.
        library = Promise.resolve(plotly);
        drawStale();
        return resolve(plotly);
      }
      failures += 1;
      library = undefined;
      reject(new Error("the chart library, plotly-cartesian.min.js, could not be loaded"));
    };
    const timer = setTimeout(settle, 60_000);
    script.onload = script.onerror = settle;
    document.head.append(script);
  });
  return library;
}

const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries)
      near[isIntersecting ? "add" : "delete"](target);
    drawStale();
  },
  { rootMargin: "300px" },
);

const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) redraw(/** @type {HTMLElement} */ (target));
});

new MutationObserver(() => {
  for (const slot of figures.keys()) redraw(slot);
}).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
