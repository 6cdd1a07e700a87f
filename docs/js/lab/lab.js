// Wiring the lab's controls to its session.
import { coalesce, one, prefersStillness, readControls } from "../dom.js";
import { reasonOf } from "../downloads.js";
import { rememberControls } from "../travel.js";
import { toBase64 } from "./files.js";
import { addHomework } from "./homework.js";
import { addOwnGuard } from "./own-guard.js";
import { Session } from "./session.js";
import { addSweep } from "./sweep.js";
import { addSweepForm } from "./sweep-form.js";
import { addTakeAway } from "./take-away.js";

/** @param {HTMLElement} root */
export async function mount(root) {
  // For what is typed but not yet sent, such as an exercise.
  rememberControls(root, ["back_forward", "reload"]);
  const session = new Session(root);
  addOwnGuard(session, () => showCharts(session));
  addSweepForm(session);
  addSweep(session, () => showCharts(session));
  addHomework(session);
  addTakeAway(session);
  /** @type {HTMLInputElement} */
  const clock = one(root, "[name=clock]");
  const seek = coalesce(async () => {
    const step = clock.value;
    await session.send("seek", step);
    if (clock.value === step) delete clock.dataset.editing;
  });

  let afterPress = false;
  root.addEventListener("click", ({ target, detail: clicks }) => {
    const button = /** @type {HTMLElement} */ (target).closest("button");
    // The second half of a double click lands on whatever the first has put under the pointer.
    const stutter = afterPress && clicks > 1;
    afterPress = button !== null;
    if (button && (!stutter || "repeats" in button.dataset)) press(session, button);
  });
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) session.refresh();
  });
  root.addEventListener("input", ({ target }) => {
    const input = /** @type {HTMLInputElement} */ (target);
    input.dataset.editing = "";
    if (input === clock) seek();
  });
  root.addEventListener("change", ({ target }) =>
    change(session, /** @type {HTMLInputElement} */ (target)),
  );
  root.addEventListener("focusout", ({ target }) => {
    delete (/** @type {HTMLElement} */ (target).dataset.editing);
  });
  one(root, "[data-slot=chart]").addEventListener("point", (event) => {
    if (session.status.live) session.send("seek", /** @type {CustomEvent} */ (event).detail.x);
  });
  one(root, "form").addEventListener("submit", (event) => event.preventDefault());
  await session.open(session.address.link);
}

/**
 * @param {Session} session
 * @param {HTMLButtonElement} button
 */
async function press(session, button) {
  const { root } = session;
  const { action, preset, large, challenge, pick, command, from } = button.dataset;
  const controls = readControls(root);
  if (action === "run") session.toggle();
  else if (preset) session.startPreset(preset);
  else if (large) session.enlarge(large);
  else if (!session.status.live) return;
  else if (pick) one(root, `[name=${pick}]`).click();
  else if (action === "paste")
    sendFile(session, "text", new Blob([controls.own_text]), one(root, "[name=text_file]"));
  else if (command === "share") share(session);
  else if (command === "exercise") {
    if (!(await session.send(command, controls))) return;
    root.scrollIntoView();
    share(session, "This is now what your students will see. ");
  } else if (command) {
    const typed = from ? from.split(" ").map((name) => controls[name]) : [];
    const value = typed.length > 1 ? typed : (typed[0] ?? button.getAttribute("value"));
    const done = await session.send(command, value);
    if (done && (command === "feed" || command === "open_run")) showCharts(session);
  } else if (challenge) {
    const started = await session.send("challenge", [
      challenge,
      controls[`predict_${challenge}`] ?? "",
    ]);
    if (started) root.scrollIntoView();
  }
}

/**
 * @param {Session} session
 * @param {HTMLInputElement} input
 */
async function change(session, input) {
  if (input.name === "clock") return;
  const file = input.files?.[0];
  if (file) {
    await sendFile(session, input.dataset.send ?? "", file, input);
    input.value = ""; // So that choosing the same file again counts as a change.
  } else if (["close_up", "edge", "afresh"].includes(input.name)) {
    await session.send(input.name, input.checked ? "on" : "");
  } else if (input.closest("[data-settings]")) {
    // It stays marked as being edited until now, or a frame on its way would undo it.
    await session.send("set", [input.name, readControls(session.root)[input.name]]);
    delete input.dataset.editing;
    await session.send("look");
  }
  delete input.dataset.editing;
}

/**
 * @param {Session} session
 * @param {string} command
 * @param {Blob} blob
 * @param {HTMLElement} input
 */
async function sendFile(session, command, blob, input) {
  session.messages.say("Reading…");
  try {
    const opened = await session.send(command, await toBase64(blob, Number(input.dataset.limit)));
    if (opened) showCharts(session);
  } catch (error) {
    session.messages.say(reasonOf(error), "refusal");
  }
}

/** Brings the story and the large chart into view, if the chart is not. */
function showCharts(/** @type {Session} */ { root, steadier }) {
  const chart = one(root, "[data-slot=chart]").getBoundingClientRect();
  const clock = one(root, ".cockpit").getBoundingClientRect();
  const inView = chart.top >= clock.bottom && chart.bottom <= innerHeight;
  if (inView && !("unopened" in root.dataset)) return;
  steadier.release();
  one(root, ".story").scrollIntoView({ behavior: prefersStillness() ? "auto" : "smooth" });
}

async function share(/** @type {Session} */ session, lead = "") {
  await session.send("look");
  const { caveat } = session;
  session.address.write(session.address.link, "replace");
  try {
    await navigator.clipboard.writeText(location.href);
    session.messages.say(`${lead}Link copied. ${caveat}`);
  } catch {
    session.messages.say(`${lead}Copy the link from the address bar. ${caveat}`);
  }
}
