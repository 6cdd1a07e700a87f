// Keeping the experiment in the page's address, after the #, where no server ever sees it.

/** Safari refuses to rewrite the address much more often than this. */
export const QUIET_MS = 500;

const isExperiment = (/** @type {string} */ link) => /^(experiment|preset)=/.test(link);

export class Address {
  /** The experiment on show, or the one to open once Python is ready. */
  link = isExperiment(location.hash.slice(1)) ? location.hash.slice(1) : "";
  #writtenAt = 0;

  /** @param {(link: string) => void} open Called on Back, Forward, or a pasted link. */
  constructor(open) {
    addEventListener("hashchange", ({ newURL }) => {
      // A reply from Python may have rewritten the address since.
      const link = new URL(newURL).hash.slice(1);
      if (isExperiment(link) || !link) open(link);
      // A link to a heading has done its scrolling by now, and must not displace the experiment.
      else if (this.link) history.replaceState(null, "", `#${this.link}`);
    });
  }

  /**
   * @param {string} link
   * @param {"push" | "replace" | "lazily"} how "push" makes an entry that Back can undo.
   */
  write(link, how) {
    this.link = link;
    if (location.hash === `#${link}`) return;
    if (how === "lazily" && performance.now() - this.#writtenAt < QUIET_MS) return;
    this.#writtenAt = performance.now();
    history[how === "push" ? "pushState" : "replaceState"](null, "", `#${link}`);
  }
}
