// Keeping the settings still under the reader's finger while the story above them grows.

export class Steadier {
  #inUse = false;

  /** @param {HTMLElement} panel */
  constructor(panel) {
    this.panel = panel;
    for (const kind of ["pointerdown", "keydown"]) {
      addEventListener(kind, ({ target }) => {
        this.#inUse = target instanceof Node && panel.contains(target);
      });
    }
  }

  /** For when the page is about to be scrolled on purpose. */
  release() {
    this.#inUse = false;
  }

  /** Safari has no scroll anchoring, and other browsers anchor to whatever is topmost. */
  during(/** @type {() => void} */ change) {
    if (!this.#inUse) return change();
    const before = this.panel.getBoundingClientRect();
    change();
    const moved = this.panel.getBoundingClientRect().top - before.top;
    if (moved && before.top < innerHeight && before.bottom > 0) scrollBy(0, moved);
  }
}
