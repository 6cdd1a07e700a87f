// The line under a widget that says whether its frames are recorded or live, and why.
import { all, one } from "./dom.js";
import { python } from "./python.js";

/** A shorter wait, as in a slider's drag, goes unmentioned. `controls.css` dims after as long. */
const BRIEF_MS = 300;

export class Status {
  /** Whether the frame on show came from Python. */
  live = false;
  /** Whether the figure has yet to show what its controls say. */
  waiting = false;
  /** What could not be loaded, Python apart. */
  trouble = "";
  /** What the reader still has when Python has failed. */
  comfort = "Showing recordings.";
  #waitTimer = 0;
  #waitedLong = false;

  /**
   * @param {HTMLElement} root
   * @param {() => void} retry
   */
  constructor(root, retry) {
    this.root = root;
    this.usesPython = "usesPython" in root.dataset;
    this.words = one(root, ".status-words");
    /** @type {HTMLProgressElement} */
    this.bar = one(root, ".status progress");
    this.button = one(root, ".status button");
    this.button.addEventListener("click", () => {
      this.report({ trouble: "" });
      if (this.usesPython) python.start();
      retry();
    });
    root.addEventListener("trouble", (event) =>
      this.report({ trouble: /** @type {CustomEvent} */ (event).detail }),
    );
    python.addEventListener("change", () => this.report({}));
    this.report({});
  }

  /** @param {{live?: boolean, waiting?: boolean, trouble?: string}} news */
  report(news) {
    Object.assign(this, news);
    this.#markWaiting(this.waiting);
    const state = this.usesPython ? python.state : "unused";
    this.live &&= state === "live";
    const failed = state === "failed" || this.trouble !== "";
    this.root.dataset.state = failed ? "failed" : this.live ? "live" : "recorded";
    const words = this.#describe(state);
    if (this.words.textContent !== words) this.words.textContent = words;
    this.bar.hidden = failed || this.live || state === "idle" || state === "unused";
    this.bar.value = python.progress;
    this.button.hidden = !failed && state !== "idle";
    this.button.textContent = failed ? "Retry" : "Start Python";
    for (const input of all(this.root, "[data-live-only]")) {
      input.toggleAttribute("disabled", !this.live);
    }
  }

  #markWaiting(/** @type {boolean} */ waiting) {
    if (waiting === this.root.hasAttribute("aria-busy")) return;
    clearTimeout(this.#waitTimer);
    this.#waitedLong = false;
    if (!waiting) return this.root.removeAttribute("aria-busy");
    this.root.setAttribute("aria-busy", "true");
    this.#waitTimer = window.setTimeout(() => {
      this.#waitedLong = true;
      this.report({});
    }, BRIEF_MS);
  }

  #describe(/** @type {string} */ state) {
    if (this.trouble) return `This figure may be out of date: ${this.trouble}.`;
    if (state === "failed") return `Python could not run: ${python.reason}. ${this.comfort}`;
    const source = this.live ? `Live: ${this.root.dataset.liveWords}` : "Recorded.";
    const figure = this.#waitedLong
      ? "Waiting: the figure does not show your settings yet."
      : source;
    if (this.live || state === "idle" || state === "unused") return figure;
    return `${figure} ${python.progress < 1 ? "Downloading" : "Starting"} Python…`;
  }
}
