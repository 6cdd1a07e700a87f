// The page's one PyScript worker: starting it, asking it, and noticing when it has failed.

import { loadPyScript } from "./bootstrap.js";
import { reasonOf, siteUrl } from "./downloads.js";

/** A worker that has been silent for this long is taken for dead. */
const PATIENCE_MS = 30_000;

/** The reader's input was at fault, and nothing has changed. */
export class Refusal extends Error {}

/** @typedef {Worker & {sync: {answer(request: string): Promise<string>}}} PyWorker */

/** Announces each change of `state` or `progress` with a "change" event. */
class Python extends EventTarget {
  /** @type {"idle" | "loading" | "live" | "failed"} */
  state = "idle";
  progress = 0;
  reason = "";
  /** @type {PyWorker | undefined} */
  #worker;
  /** @type {Set<(error: Error) => void>} */
  #waiting = new Set();
  #watchdog = 0;
  #attempt = 0;

  async start() {
    if (this.state === "loading" || this.state === "live") return;
    const attempt = ++this.#attempt;
    this.progress = 0;
    this.#enter("loading");
    try {
      await this.#watch(this.#launch(attempt));
      // PyScript reports success even if our entry script raised, so check that it answers.
      await this.ask("ping", null);
      this.#enter("live");
    } catch (error) {
      if (attempt === this.#attempt) this.#fail(reasonOf(error));
    }
  }

  /**
   * @param {string} name
   * @param {unknown} details
   */
  async ask(name, details) {
    if (!this.#worker) throw new Error(this.reason);
    const worker = this.#worker;
    const reply = await this.#watch(worker.sync.answer(JSON.stringify([name, details])))
      .then(JSON.parse)
      .catch((error) => ({ fault: reasonOf(error) }));
    if (reply.refusal) throw new Refusal(reply.refusal);
    if (reply.fault === undefined) return reply.result;
    if (worker === this.#worker) this.#fail(reply.fault);
    throw new Error(reply.fault);
  }

  /** @param {number} attempt */
  async #launch(attempt) {
    if (typeof WebAssembly !== "object") throw new Error("this browser has WebAssembly turned off");
    const { PyWorker, hooks } = await loadPyScript();
    if (attempt !== this.#attempt || this.state !== "loading") return;
    hooks.main.onWorker.clear();
    hooks.main.onWorker.add((/** @type {unknown} */ _, /** @type {PyWorker} */ worker) =>
      this.#adopt(worker),
    );
    const interpreter = siteUrl("js/interpreter.js");
    const config = { interpreter, sync_main_only: true };
    await PyWorker(siteUrl("python/worker.py"), { version: interpreter, config });
  }

  /** @param {PyWorker} worker */
  #adopt(worker) {
    this.#worker = worker;
    worker.addEventListener("error", (event) => this.#fail(event.message ?? "the worker crashed"));
    worker.addEventListener("message", ({ data }) => {
      const news = data?.stability;
      if (!news || worker !== this.#worker) return;
      if (news.failure) return this.#fail(news.failure);
      this.progress = news.progress;
      this.#resetWatchdog();
      if (this.state === "loading") this.#enter("loading");
    });
  }

  /**
   * `pending`, but rejected if the worker fails first.
   * @template T
   * @param {Promise<T>} pending
   * @returns {Promise<T>}
   */
  #watch(pending) {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      this.#resetWatchdog();
      pending.then(resolve, reject).finally(() => {
        this.#waiting.delete(reject);
        this.#resetWatchdog();
      });
    });
  }

  #resetWatchdog() {
    clearTimeout(this.#watchdog);
    if (!this.#waiting.size) return;
    this.#watchdog = window.setTimeout(
      () => this.#fail("there was no answer for 30 seconds"),
      PATIENCE_MS,
    );
  }

  /** @param {string} reason */
  #fail(reason) {
    if (this.state === "failed") return;
    this.#worker?.terminate();
    this.#worker = undefined;
    this.reason = reason;
    for (const reject of this.#waiting) reject(new Error(reason));
    this.#waiting.clear();
    this.#resetWatchdog();
    this.#enter("failed");
  }

  /** @param {Python["state"]} state */
  #enter(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}

export const python = new Python();
