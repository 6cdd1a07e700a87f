// The lab's messages, at the foot of the screen: news or a refusal, work pending, and Undo.
import { one, setText } from "../dom.js";

const NEWS_MS = 8000;

export class Messages {
  #timer = 0;
  #dismissed = false;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.notice = one(root, ".notice");
    this.pending = one(root, ".pending");
    this.offer = one(root, ".offer");
    this.notice.addEventListener("click", () => this.say(""));
    one(this.offer, "[data-action=dismiss]").addEventListener("click", () => {
      this.#dismissed = this.offer.hidden = true;
    });
  }

  /**
   * @param {string} words
   * @param {"refusal" | "news"} kind A refusal stays until it is clicked, or something succeeds.
   */
  say(words, kind = "news") {
    this.notice.textContent = words;
    this.notice.dataset.kind = kind;
    clearTimeout(this.#timer);
    if (kind === "news") this.#timer = window.setTimeout(() => this.say("", "refusal"), NEWS_MS);
  }

  /**
   * @param {{pending: string, undo: string}} reply
   * @param {boolean} edited Whether the offer, if there is one, is new.
   */
  follow({ pending, undo }, edited) {
    this.#dismissed &&= !edited;
    this.offer.hidden = !undo || this.#dismissed;
    const words = one(this.offer, "span");
    if (edited || !undo) words.textContent = undo;
    setText(this.pending, pending);
  }
}
