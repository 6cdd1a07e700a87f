// Keeping the experiment in the page's address, after the #, where no server ever sees it.
import { coalesce } from "../dom.js";

/** Safari refuses to rewrite the address much more often than this. */
export const QUIET_MS = 500;

/** Wraps a `task` that rewrites the address, so that it runs no more often than it may. */
export const paced = (/** @type {() => Promise<unknown>} */ task) =>
  coalesce(async () => {
    await task();
    await new Promise((done) => setTimeout(done, QUIET_MS));
  });

const isExperiment = (/** @type {string} */ link) => /^(experiment|preset)=/.test(link);

export class Address {
  /** The experiment on show, or the one to open once Python is ready. */
  link = isExperiment(location.hash.slice(1)) ? location.hash.slice(1) : "";
  #writtenAt = 0;

  /** The history's entries with the same number have the same student's words, as they grew. */
  #sitting = history.state?.sitting ?? Math.random();

  /** @param {(link: string, sameSitting: boolean) => void} open On Back, Forward, or a pasted link. */
  constructor(open) {
    addEventListener("hashchange", ({ newURL }) => {
      // A reply from Python may have rewritten the address since.
      const link = new URL(newURL).hash.slice(1);
      if (isExperiment(link) || !link) {
        const before = this.#sitting;
        this.#sitting = history.state?.sitting ?? Math.random();
        open(link, this.#sitting === before);
      }
      // A link to a heading has done its scrolling by now, and must not displace the experiment.
      else if (this.link) this.write(this.link, "replace");
    });
  }

  newSitting() {
    this.#sitting = Math.random();
  }

  /**
   * @param {string} link
   * @param {"push" | "replace" | "lazily"} how "push" makes an entry that Back can undo.
   */
  write(link, how) {
    this.link = link;
    const state = { sitting: this.#sitting };
    if (location.hash === `#${link}` && history.state?.sitting === state.sitting) return;
    if (how === "lazily" && performance.now() - this.#writtenAt < QUIET_MS) return;
    this.#writtenAt = performance.now();
    history[how === "push" ? "pushState" : "replaceState"](state, "", `#${link}`);
  }
}
