// Workers that train a sweep's jobs, and end when the work does. See `lab/sweeps/jobs.py`.
import { Python } from "../python.js";
import { plainWorker } from "./confine.js";

/**
 * @typedef {{task: object, places: number[], next: Job[], checkpoint?: string}} Job
 * @typedef {{serial: number, jobs: Job[], text: string | null}} Order
 */

/** Each takes about 100 MB. A browser that does not say how much memory it has may be a phone's. */
export function workersBearable() {
  const gigabytes = Reflect.get(navigator, "deviceMemory") ?? 2;
  return Math.max(1, Math.min(navigator.hardwareConcurrency ?? 2, Math.floor(2 * gigabytes), 10));
}

export class Crew {
  /** @type {Python[]} */
  #all = [];
  /** @type {Python[]} */
  #idle = [];
  #stopped = false;

  /**
   * @param {Order} order
   * @param {(result: object) => void} deliver
   * @param {(error: unknown) => void} fail
   */
  constructor({ serial, jobs, text }, deliver, fail) {
    this.serial = serial;
    this.ready = [...jobs];
    this.text = text;
    this.deliver = deliver;
    this.fail = fail;
    this.#assign();
  }

  stop() {
    this.#stopped = true;
    for (const worker of this.#all) worker.stop();
  }

  #assign() {
    while (this.ready.length && (this.#idle.length || this.#all.length < workersBearable())) {
      const job = /** @type {Job} */ (this.ready.shift());
      this.#work(this.#idle.pop() ?? this.#hire(), job).catch((error) => {
        if (!this.#stopped) this.fail(error);
      });
    }
  }

  #hire() {
    const worker = Object.assign(new Python(), { makeWorker: plainWorker });
    this.#all.push(worker);
    return worker;
  }

  /**
   * @param {Python} worker
   * @param {Job} job
   */
  async #work(worker, { task, places, next, checkpoint: start }) {
    await worker.start();
    const asked = { ...task, checkpoint: start ?? null, text: this.text };
    const { checkpoint, ...result } = await worker.ask("work", asked);
    if (this.#stopped) return;
    this.ready.unshift(...next.map((job) => ({ ...job, checkpoint })));
    this.#idle.push(worker);
    this.#assign();
    this.deliver({ ...result, places });
  }
}
