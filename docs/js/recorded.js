// Finding the frame that the build recorded for some control values. See `site/frames.py`.
import { fetchJson } from "./downloads.js";

/**
 * @typedef {object} Index
 * @property {Record<string, string>} defaults
 * @property {Record<string, string[]>} choices
 * @property {string | null} slider
 * @property {number[]} stops
 */

/**
 * @param {string} widget
 * @param {Index} index
 * @param {Record<string, string>} controls
 * @returns {Promise<import("./paint.js").Frame>}
 */
export async function recordedFrame(widget, { choices, slider, stops }, controls) {
  const picks = Object.keys(choices)
    .sort()
    .map((name) => choices[name].indexOf(controls[name]));
  const { shared, frames } = await fetchJson(
    `frames/${widget}/${["frames", ...picks].join("-")}.json`,
  );
  if (!slider) return shared;
  const distances = stops.map((stop) => Math.abs(stop - Number(controls[slider])));
  return { ...shared, ...frames[distances.indexOf(Math.min(...distances))] };
}

/**
 * The values that `recordedFrame` answers: a control that no recording covers has its default.
 * @param {Index} index
 * @param {Record<string, string>} controls
 */
export function recordedControls({ defaults, choices, slider }, controls) {
  const covered = Object.entries(controls).filter(([name]) => name in choices || name === slider);
  return { ...defaults, ...Object.fromEntries(covered) };
}
