// The line under a widget that says whether its frames are recorded or live, and why.
import { all, one } from "./dom.js";
import { python } from "./python.js";

export class Status {
  /** Whether the frame on show came from Python. */
  live = false;
  /** What could not be loaded, Python apart. */
  trouble = "";
  /** What the reader still has when Python has failed. */
  comfort = "Showing recordings.";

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

  /** @param {{live?: boolean, trouble?: string}} news */
  report(news) {
    Object.assign(this, news);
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

  #describe(/** @type {string} */ state) {
    if (this.trouble) return `This figure may be out of date: ${this.trouble}.`;
    if (this.live) return `Live: ${this.root.dataset.liveWords}`;
    if (state === "failed") return `Python could not run: ${python.reason}. ${this.comfort}`;
    if (state === "idle" || state === "unused") return "Recorded.";
    return python.progress < 1 ? "Recorded. Downloading Python…" : "Recorded. Starting Python…";
  }
}
