// The fields that a reader types into. While one holds a value that Python refuses, the figure
// goes on with that field's last good value, and the field says so.
import { all, one, setControls, setText } from "./dom.js";
import { Refusal } from "./python.js";

/** @typedef {Record<string, string>} ByName */

export class Fields {
  /** @type {HTMLInputElement[]} */
  #inputs;
  #lastGood;

  /**
   * @param {HTMLElement} root
   * @param {ByName} defaults
   */
  constructor(root, defaults) {
    const form = one(root, "form");
    this.form = form;
    this.#inputs = all(form, "input[type=text]");
    this.#lastGood = defaults;
    const first = Object.fromEntries(this.#inputs.map(({ name }) => [name, defaults[name]]));
    root
      .querySelector("[data-action=reset]")
      ?.addEventListener("click", () => setControls(form, first));
    for (const input of this.#inputs) if (input.dataset.step) addStepping(input);
  }

  /**
   * Asks until every refused value has been replaced. `refusals` has the reasons, by control.
   * @template T
   * @param {ByName} controls
   * @param {(usable: ByName) => Promise<T>} frameFor
   */
  async ask(controls, frameFor) {
    const usable = { ...controls };
    /** @type {ByName} */
    const refusals = {};
    for (;;) {
      try {
        const frame = await frameFor(usable);
        this.#lastGood = usable;
        return { frame, refusals };
      } catch (error) {
        if (!(error instanceof Refusal) || !error.control || error.control in refusals) throw error;
        usable[error.control] = this.#lastGood[error.control];
        refusals[error.control] = `${error.message} Showing “${usable[error.control]}”.`;
      }
    }
  }

  mark(/** @type {ByName} */ refusals) {
    for (const input of this.#inputs) {
      input.setAttribute("aria-invalid", String(input.name in refusals));
      const note = one(this.form, `#${input.getAttribute("aria-describedby")}`);
      setText(note, refusals[input.name] ?? "");
    }
  }
}

/** The arrow keys of a native number field, which is not used because it can read 0,5 as 5. */
function addStepping(/** @type {HTMLInputElement} */ input) {
  const { step, limit } = input.dataset;
  input.addEventListener("keydown", (event) => {
    const sign = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const next = Number(input.value.replace(",", ".")) + Number(sign) * Number(step);
    if (Number.isNaN(next)) return;
    event.preventDefault();
    const within = Math.max(-Number(limit), Math.min(Number(limit), next));
    input.value = String(Number(within.toFixed(10)));
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
