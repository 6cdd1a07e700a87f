// The reader's guard: its editor, consent to a stranger's code, and stopping code that never ends.
import { all, one, readControls, setText } from "../dom.js";
import { reasonOf, siteUrl } from "../downloads.js";
import { python } from "../python.js";
import { ifAllowed } from "../travel.js";
import { isConfined } from "./confine.js";

const DRAFT = "guard draft";
const HUNG_MS = 2500;

/** @typedef {import("./session.js").Session} Session */

/**
 * @param {Session} session
 * @param {string} news
 * @param {(detail: any) => void} listener
 */
const on = (session, news, listener) =>
  session.addEventListener(news, (event) => listener(/** @type {CustomEvent} */ (event).detail));

/**
 * @param {Session} session
 * @param {() => void} showCharts
 */
export function addOwnGuard(session, showCharts) {
  /** @type {HTMLDetailsElement} */
  const drawer = one(session.root, "[data-drawer=guard]");
  let opened = false;
  let branchCode = "";
  session.onReply((reply) => {
    branchCode = reply.code;
    one(drawer, "[data-action=branch-code]").hidden = !branchCode;
  });
  function furnish() {
    if (opened || !drawer.open) return;
    opened = true;
    addEditor(session, drawer, () => branchCode, showCharts).catch((error) => {
      opened = false;
      session.messages.say(reasonOf(error), "refusal");
    });
  }
  drawer.addEventListener("toggle", furnish);
  furnish(); // Back may have opened it already.
  addConsent(session);
  addStopping(session);
}

/** Where a guard can join depends on whether the run diverges, which is not known until then. */
async function caughtUp(/** @type {Session} */ session) {
  if (!session.behind) return;
  session.messages.say("Your guard joins once the run has caught up.");
  while (session.behind) {
    await new Promise((resolve) => session.addEventListener("reply", resolve, { once: true }));
  }
}

async function example(/** @type {string} */ name) {
  const response = await fetch(siteUrl(`guards/${name}.py`));
  if (!response.ok) throw new Error(`${name}.py could not be downloaded.`);
  return response.text();
}

/**
 * @param {Session} session
 * @param {HTMLElement} drawer
 * @param {() => string} branchCode
 * @param {() => void} showCharts
 */
async function addEditor(session, drawer, branchCode, showCharts) {
  const [{ Editor }, first] = await Promise.all([import("./editor.js"), example("clip_by_value")]);
  const editor = new Editor(one(drawer, ".editor"));
  // Only typing changes the draft, so that a look at an example costs nothing.
  let draft = ifAllowed(() => sessionStorage.getItem(DRAFT)) ?? "";
  const backToDraft = one(drawer, "[data-action=draft]");
  function load(/** @type {string} */ code) {
    editor.replace(code);
    backToDraft.hidden = !draft || draft === code;
  }
  load(draft || branchCode() || first);
  backToDraft.onclick = () => load(draft);
  editor.onTyping(() => {
    draft = editor.code;
    backToDraft.hidden = true;
    ifAllowed(() => sessionStorage.setItem(DRAFT, draft));
  });

  /**
   * @param {string} message
   * @param {number} [line]
   */
  function showMistake(message, line) {
    setText(one(drawer, ".mistake"), message);
    editor.mark(line);
  }
  on(
    session,
    "refusal",
    ({ message, line }) => /guard|return/.test(message) && showMistake(message, line),
  );
  session.onReply(({ mistake }) => mistake && showMistake(...mistake));

  const starters = all(drawer, "[data-action=add-guard], [data-action=compare]");
  const setBusy = (/** @type {boolean} */ busy) => {
    for (const button of starters) button.setAttribute("aria-disabled", String(busy));
  };
  const whenConfined = (/** @type {(code: string) => Promise<unknown>} */ task) => async () => {
    if (starters[0].getAttribute("aria-disabled") === "true") return;
    setBusy(true);
    const { code } = editor;
    showMistake("");
    if (await session.trust([])) await task(code);
    setBusy(false);
  };
  one(drawer, "[data-action=add-guard]").onclick = whenConfined(async (code) => {
    session.trusted.add(code);
    await caughtUp(session);
    const joined = await session.send("guard", code);
    // An experiment that waits for an answer asks for it up there.
    if (joined || "unopened" in session.root.dataset) showCharts();
  });
  one(drawer, "[data-action=compare]").onclick = whenConfined((code) => {
    session.trusted.add(code);
    return session.send("compare", [readControls(drawer).failure, code]);
  });
  one(drawer, "[data-action=branch-code]").onclick = () => load(branchCode());
  for (const button of all(drawer, "[data-example]")) {
    button.onclick = () =>
      example(button.dataset.example ?? "").then(load, (error) => showMistake(reasonOf(error)));
  }
}

/** A character that hides or reorders text would let code differ from what the reader sees. */
const spelledOut = (/** @type {string} */ code) =>
  code.replace(/[^\P{C}\n\t]|[\u2028\u2029]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

function addConsent(/** @type {Session} */ session) {
  const panel = one(session.root, ".consent");
  /** @type {string[]} */
  let asked = [];
  session.onReply(({ consent }) => {
    asked = consent;
    panel.hidden = !asked.length;
    setText(one(panel, "pre"), asked.map(spelledOut).join("\n# ---- another guard ----\n\n"));
  });
  one(panel, "[data-action=consent]").onclick = () => {
    panel.hidden = true;
    session.trust(asked);
  };
}

/** Only a new worker ends an endless loop. It opens the address, and so asks about any code. */
function addStopping(/** @type {Session} */ session) {
  const offer = one(session.root, ".hung");
  let timer = 0;
  const settle = () => {
    clearTimeout(timer);
    offer.hidden = true;
  };
  on(session, "asking", () => {
    settle();
    if (isConfined()) timer = window.setTimeout(() => offer.removeAttribute("hidden"), HUNG_MS);
  });
  session.onReply(settle);
  python.addEventListener("change", settle);
  one(offer, "button").onclick = () => {
    session.trusted.clear();
    python.restart();
  };
}
