// The line under a widget that says whether its frames are recorded or live, and why.
import { all, one } from "./dom.js";
import { python } from "./python.js";

export class Status {
  /** Whether the frame on show came from Python. */
  live = false;
  /** What could not be loaded, Python apart. */
  trouble = "";

  /**
   * @param {HTMLElement} root
   * @param {() => void} retry
   */
  constructor(root, retry) {
    this.root = root;
    this.words = one(root, ".status-words");
    /** @type {HTMLProgressElement} */
    this.bar = one(root, ".status progress");
    this.button = one(root, ".status button");
    this.button.addEventListener("click", () => {
      this.report({ trouble: "" });
      python.start();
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
    this.live &&= python.state === "live";
    const failed = python.state === "failed" || this.trouble !== "";
    this.root.dataset.state = failed ? "failed" : this.live ? "live" : "recorded";
    const words = this.#describe();
    if (this.words.textContent !== words) this.words.textContent = words;
    this.bar.hidden = failed || this.live || python.state === "idle";
    this.bar.value = python.progress;
    this.button.hidden = !failed && python.state !== "idle";
    this.button.textContent = failed ? "Retry" : "Start Python";
    for (const input of all(this.root, "[data-live-only]")) {
      input.toggleAttribute("disabled", !this.live);
    }
  }

  #describe() {
    if (this.trouble) return `This figure may be out of date: ${this.trouble}.`;
    if (this.live) return "Live: Python is computing this in your browser.";
    if (python.state === "failed")
      return `Python could not run: ${python.reason}. Showing recordings.`;
    if (python.state === "idle") return "Recorded.";
    return python.progress < 1 ? "Recorded. Downloading Python…" : "Recorded. Starting Python…";
  }
}
