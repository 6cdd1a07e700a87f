// Setting the lab's controls to what the experiment says.
import { all, one, readControls, sameControls, writeControls } from "../dom.js";

/**
 * From `lab/fields.py`.
 * @typedef {{controls: Record<string, string>, idle: string[], clock: [number, number]}} Inputs
 */

export class Controls {
  /** The measure that has the large chart. */
  large = "loss";
  /** @type {Record<string, string>} */
  #form = {};

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
  }

  /** @param {Inputs} inputs */
  show({ controls, idle, clock }) {
    // Never overwrite what the reader is in the middle of typing or dragging.
    for (const input of all(this.root, "[data-editing]"))
      delete controls[input.getAttribute("name") ?? ""];
    writeControls(this.root, controls);
    for (const input of all(this.root, "[data-settings] [name]")) {
      input.toggleAttribute("data-idle", idle.includes(input.getAttribute("name") ?? ""));
    }
    /** @type {HTMLInputElement} */
    const slider = one(this.root, "[name=clock]");
    slider.max = String(clock[1]);
    if (!("editing" in slider.dataset)) slider.value = String(clock[0]);
  }

  /** An exercise shows all that it allows, and nothing else. Null ends it. */
  showLocks(/** @type {string[] | null} */ locked) {
    const { root } = this;
    if (root.dataset.exercise === locked?.join()) return;
    if (locked) root.dataset.exercise = locked.join();
    else delete root.dataset.exercise;
    for (const row of all(root, "[data-freedom]")) {
      row.hidden = Boolean(locked?.includes(row.dataset.freedom ?? ""));
    }
    for (const fold of all(root, "[data-fold]")) {
      const allows = all(fold, "[data-freedom]").some((row) => !row.hidden);
      fold.toggleAttribute("open", locked !== null && allows);
    }
  }

  /** Fills the form from an exercise as it opens, unless the lecturer has words of their own in it. */
  showForm(/** @type {Record<string, string>} */ form) {
    if (!form.exercise_title || sameControls(form, this.#form)) return;
    const typed = readControls(one(this.root, "[data-drawer=exercise]"));
    const isOwn = (/** @type {string} */ name) => typed[name] && typed[name] !== this.#form[name];
    if (!["exercise_title", "exercise_question"].some(isOwn)) writeControls(this.root, form);
    this.#form = form;
  }

  showPreset(/** @type {string} */ name) {
    this.#press("preset", name);
  }

  showLarge(/** @type {string} */ measure) {
    this.large = measure;
    this.root.dataset.showing = measure;
    this.#press("large", measure);
  }

  /**
   * @param {string} kind
   * @param {string} chosen
   */
  #press(kind, chosen) {
    for (const button of all(this.root, `[data-${kind}]`)) {
      button.setAttribute("aria-pressed", String(button.dataset[kind] === chosen));
    }
  }
}
