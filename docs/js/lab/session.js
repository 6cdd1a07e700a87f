// The conversation with `lab/answers.py`: commands out, replies onto the page.
import { hurryCharts, takeDrawingTime } from "../charts.js";
import { one, prefersStillness, sameControls, setText } from "../dom.js";
import { reasonOf } from "../downloads.js";
import { paint } from "../paint.js";
import { python, Refusal } from "../python.js";
import { recordedFrame } from "../recorded.js";
import { Status } from "../status.js";
import { Address } from "./address.js";
import { confine, isConfined } from "./confine.js";
import { Controls } from "./controls.js";
import { keepText, keptText, saveText, toBase64 } from "./files.js";
import { Messages } from "./messages.js";
import { Steadier } from "./steady.js";

/** While training, frames may take this share of the time: a slower machine draws less often. */
const FRAMES_SHARE = 0.1;
const [SHORTEST_GAP_MS, LONGEST_GAP_MS] = [300, 1000];

const isFromAddress = (/** @type {string} */ command) => ["link", "revisit"].includes(command);

/**
 * `lab/answers.py` says what each part means.
 * @typedef {import("./controls.js").Inputs & {
 *   changed: boolean, link: string, caveat: string, preset: string, large: string,
 *   running: boolean, over: boolean, busy: boolean, behind: boolean, pending: string,
 *   unopened: string, needs: string, consent: string[], code: string,
 *   mistake: [string, number?] | null, form: Record<string, string>,
 *   locked: string[] | null, words: Record<string, string>,
 *   sweep: import("./sweep.js").News | null,
 *   undo: [number, string] | null, frame: import("../paint.js").Frame, seconds: number,
 *   notice?: string, download?: [string, string], text?: [string, string],
 *   order?: import("./crew.js").Order, picture?: import("./take-away.js").Picture,
 * }} Reply
 */

/**
 * It announces each "reply", each "refusal", when it is "asking", and each new worker ("fresh").
 * "acting" comes just before a reader's command joins the queue, so a listener's can go first.
 */
export class Session extends EventTarget {
  running = false;
  behind = false;
  /** What a link to this experiment cannot carry, in words. */
  caveat = "";
  /** Set while the address holds a link that could not be opened, so that it is not lost. */
  #holdAddress = false;
  #runWhenLive = false;
  /** @type {Set<string>} The code that the reader has written, or has agreed to run. */
  trusted = new Set();
  /** @type {Map<string, string>} A new worker needs its text again, and storage may have failed. */
  #texts = new Map();
  #resuming = Promise.resolve();
  /** A new worker's lab is empty until it is given the link, and must not reach the address. */
  #linked = false;
  #queue = Promise.resolve();
  #timer = 0;
  /** @type {Record<string, string>} */
  #words = {};

  /** @param {HTMLElement} root */
  constructor(root) {
    super();
    this.root = root;
    this.status = new Status(root, () => this.refresh());
    this.messages = new Messages(root);
    this.controls = new Controls(root);
    this.steadier = new Steadier(one(root, ".knobs"));
    this.status.comfort = "Your experiment is safe in the address.";
    this.address = new Address((link, sameSitting) => {
      this.#runWhenLive = false; // That wish was for the experiment that has just been left.
      this.open(link, sameSitting ? "revisit" : "link");
    });
    this.#runWhenLive = this.address.link.startsWith("preset=") && !prefersStillness();
    // Python may have been quicker to load than this module.
    if (python.state === "live") this.#resuming = this.#resume();
    python.addEventListener("change", () => {
      if (python.state === "live") this.#resuming = this.#resume();
      if (python.state !== "failed") return;
      this.#linked = false;
      this.#showRunning(false);
      if (this.address.link) this.address.write(this.address.link, "replace");
    });
  }

  /** @param {(reply: Reply) => void} listener */
  onReply(listener) {
    this.addEventListener("reply", (event) => listener(/** @type {CustomEvent} */ (event).detail));
  }

  /** Puts the figures and the controls back to what the experiment says. */
  refresh() {
    return python.state === "live" ? this.send("look") : this.open(this.address.link);
  }

  /** Before Python is live, a preset shows its recording and any other link waits. */
  async open(/** @type {string} */ link, command = "link") {
    if (this.status.live) {
      await this.send(command, link || "preset=healthy");
      return;
    }
    this.address.link = link;
    if (link.startsWith("experiment=")) {
      this.controls.showPreset("");
      this.#showUnopened("This link's experiment opens once Python is ready.");
      return;
    }
    this.status.report({ waiting: true });
    const index = JSON.parse(this.root.dataset.recorded ?? "");
    const named = link.slice("preset=".length);
    const preset = index.choices.preset.includes(named) ? named : "healthy";
    try {
      const large = index.choices.large.includes(this.controls.large)
        ? this.controls.large
        : "loss";
      const frame = await recordedFrame("lab", index, { preset, large });
      if (this.status.live || this.address.link !== link) return;
      this.controls.showLarge(large);
      paint(this.root, frame);
      if (link) hurryCharts(this.root);
      this.controls.showPreset(preset);
      this.controls.show(JSON.parse(one(this.root, `[data-preset=${preset}]`).dataset.shows ?? ""));
      this.#showUnopened("");
      this.status.report({ trouble: "" });
    } catch (error) {
      this.status.report({ trouble: reasonOf(error) });
    }
  }

  async startPreset(/** @type {string} */ name) {
    if (this.status.live) {
      await this.send("preset", name);
      return;
    }
    this.address.write(`preset=${name}`, "push");
    this.toggle();
    await this.open(this.address.link);
  }

  /** Gives a measure the large chart, from the recordings if need be. */
  enlarge(/** @type {string} */ measure) {
    this.controls.large = measure;
    return python.state === "live" ? this.send("large", measure) : this.open(this.address.link);
  }

  toggle() {
    if (this.status.live) {
      this.send(this.running ? "pause" : "run");
      return;
    }
    this.#runWhenLive = true;
    if (python.state === "idle") python.start();
    if (python.state !== "failed") this.messages.say("Training starts once Python is ready.");
  }

  /**
   * Commands are carried out in order. Resolves to whether this one was.
   * @param {string} command
   * @param {unknown} [value]
   * @param {boolean} [quiet] The reader pressed nothing, so messages stay, and nothing dims.
   * @returns {Promise<boolean>}
   */
  send(command, value = null, quiet = command === "look") {
    if (!quiet) this.#announce("acting", command);
    clearTimeout(this.#timer);
    const done = this.#queue.then(() => this.#carryOut(command, value, quiet));
    this.#queue = done.then(() => {});
    return done;
  }

  /** Sends a command quietly. */
  tell(/** @type {string} */ command, /** @type {unknown} */ value = null) {
    return this.send(command, value, true);
  }

  /**
   * Readies the page to run `codes`, and opens its experiment again. Resolves to whether it could.
   * @param {string[]} codes
   */
  async trust(codes) {
    // A stranger's code gets a new worker, which has seen no other experiment's text.
    const restarts = !isConfined() || codes.length > 0;
    if (restarts) this.messages.say("Starting Python again, cut off from other sites…");
    try {
      await confine();
    } catch (error) {
      this.messages.say(reasonOf(error), "refusal");
      return false;
    }
    for (const code of codes) this.trusted.add(code);
    if (restarts) await python.restart();
    await this.#resuming;
    return python.state === "live";
  }

  /** Also after a retry: the address is all that a new worker needs. */
  async #resume() {
    if (this.trusted.size) await python.ask("lab", ["trust", [...this.trusted]]).catch(() => {});
    const { large } = this.controls;
    // Each command costs a frame, and a new worker has the loss already.
    if (large !== "loss") await python.ask("lab", ["large", large]).catch(() => {});
    const opened = await this.send("link", this.address.link || "preset=healthy");
    if (opened && this.#runWhenLive) await this.send("run");
    this.#runWhenLive = false;
    this.#announce("fresh", null);
  }

  /**
   * @param {string} command
   * @param {unknown} value
   * @param {boolean} quiet
   */
  async #carryOut(command, value, quiet) {
    this.#linked ||= command === "link" && python.state === "live";
    if (!this.#linked) return false;
    if (!quiet) this.status.report({ waiting: true });
    this.#announce("asking", command);
    try {
      /** @type {Reply} */
      let reply = await python.ask("lab", [command, value]);
      const needs = reply.changed && reply.needs;
      const kept = needs && (this.#texts.get(needs) ?? (await keptText(needs)));
      if (kept) reply = await python.ask("lab", ["text", kept]);
      if (reply.text) await this.#keep(...reply.text);
      this.#show(reply, command, quiet);
      this.#announce("reply", reply);
      return !reply.unopened;
    } catch (error) {
      // Any other error has stopped Python, which the status line reports.
      if (!(error instanceof Refusal)) return false;
      this.#holdAddress ||= isFromAddress(command);
      this.messages.say(error.message, "refusal");
      this.#announce("refusal", error);
      await this.#carryOut("look", null, true);
      return false;
    }
  }

  /**
   * @param {string} news
   * @param {unknown} detail
   */
  #announce(news, detail) {
    this.dispatchEvent(new CustomEvent(news, { detail }));
  }

  /**
   * @param {string} digest
   * @param {string} text
   */
  async #keep(digest, text) {
    const base64 = await toBase64(new Blob([text]));
    this.#texts.set(digest, base64);
    await keepText({ digest, base64 });
  }

  /**
   * @param {Reply} reply
   * @param {string} command
   * @param {boolean} quiet
   */
  #show(reply, command, quiet) {
    const { root } = this;
    const focused = /** @type {HTMLButtonElement} */ (document.activeElement);
    this.steadier.during(() => {
      paint(root, reply.frame);
      if (reply.changed) hurryCharts(root);
      this.#showUnopened(reply.unopened);
      this.controls.showLocks(reply.locked);
    });
    this.status.report(this.status.live ? {} : { live: true, trouble: "" });
    this.controls.show(reply);
    this.controls.showLarge(reply.large);
    this.controls.showForm(reply.form);
    this.caveat = reply.caveat;
    this.behind = reply.behind && !reply.unopened;
    this.controls.showPreset(reply.preset);
    this.#showRunning(reply.running, reply.over);
    if (!quiet) this.messages.say(reply.notice ?? "");
    if (reply.mistake) this.messages.say(reply.mistake[0], "refusal");
    this.messages.follow(reply);
    if (!focused.isConnected || !focused.getClientRects().length) this.#refocus(focused);
    if (reply.changed && reply.needs) one(root, "[data-drawer=text]").setAttribute("open", "");
    if (reply.download) saveText(reply.download[0], reply.download[1]);
    this.#record(reply, command, quiet);
    clearTimeout(this.#timer);
    const cost = 1000 * reply.seconds + takeDrawingTime();
    const rest = reply.running && quiet ? cost / FRAMES_SHARE : 0;
    const gap = Math.min(Math.max(rest, SHORTEST_GAP_MS), LONGEST_GAP_MS);
    if (reply.busy) this.#timer = window.setTimeout(() => this.send("look"), gap);
  }

  /**
   * @param {Reply} reply
   * @param {string} command
   * @param {boolean} quiet
   */
  #record({ link, busy, changed, words }, command, quiet) {
    if (this.#holdAddress && quiet) return;
    // A link that could not be opened keeps its place in the history.
    const pushes = (changed || this.#holdAddress) && !isFromAddress(command);
    this.#holdAddress = false;
    if (pushes && !sameControls(words, this.#words)) this.address.newSitting();
    this.#words = words;
    this.address.write(link, pushes ? "push" : busy && command !== "pause" ? "lazily" : "replace");
  }

  /** A button that a frame has replaced hands the keyboard on, rather than dropping it. */
  #refocus(/** @type {HTMLButtonElement} */ gone) {
    const twin = `[data-command="${gone.dataset.command}"][value="${gone.value}"]`;
    one(this.root, this.root.querySelector(twin) ? twin : "[data-action=run]").focus({
      preventScroll: true,
    });
  }

  /** While the address names an experiment that is not open, no other may pass for it. */
  #showUnopened(/** @type {string} */ why) {
    this.root.toggleAttribute("data-unopened", why !== "");
    if (why) setText(one(this.root, ".unopened"), why);
    this.status.report({ waiting: why !== "" });
  }

  #showRunning(/** @type {boolean} */ running, over = false) {
    this.running = running;
    setText(one(this.root, "[data-action=run]"), running ? "Pause" : over ? "Replay" : "Run");
    one(this.root, ".caption").setAttribute("aria-live", running ? "off" : "polite");
  }
}
