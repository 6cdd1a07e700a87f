// The sweep's form and its figure. Python keeps the sweep; the page only lends it a crew.
import {
  coalesce,
  one,
  pause,
  readControls,
  sameControls,
  setText,
  writeControls,
} from "../dom.js";
import { reasonOf } from "../downloads.js";
import { python } from "../python.js";
import { QUIET_MS } from "./address.js";
import { Crew, workersBearable } from "./crew.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{
 *   serial: number, action: string, form: Record<string, string> | null, branches: string[],
 * }} News
 */

/**
 * @param {Session} session
 * @param {() => void} showCharts
 */
export function addSweep(session, showCharts) {
  addForm(session);
  const panel = one(session.root, ".study");
  const goOn = one(panel, "[data-action=go-on]");
  /** @type {Crew | undefined} */
  let crew;
  let arriving = true;
  /** @type {Map<number, object[]>} The results that Python has yet to be given, by their order. */
  const undelivered = new Map();

  function flush() {
    const deliveries = [...undelivered].map((each) => session.tell("deliver", each));
    undelivered.clear();
    return Promise.all(deliveries);
  }
  const flushSoon = coalesce(async () => {
    await flush();
    await pause(QUIET_MS);
  });

  function dismiss() {
    crew?.stop();
    crew = undefined;
  }

  function halt() {
    dismiss();
    flush();
    return session.tell("halt");
  }

  function begin(/** @type {import("./crew.js").Order} */ order) {
    const deliver = (/** @type {object} */ result) => {
      undelivered.set(order.serial, [...(undelivered.get(order.serial) ?? []), result]);
      flushSoon();
    };
    crew = new Crew(order, deliver, (error) => {
      halt();
      session.messages.say(`The sweep has stopped: ${reasonOf(error)}`, "refusal");
    });
  }

  function place(/** @type {string} */ name) {
    const drawer = one(session.root, `[data-drawer=${name}]`);
    if (panel.hidden || panel.parentNode !== drawer) drawer.setAttribute("open", "");
    if (panel.parentNode !== drawer) drawer.append(panel);
  }

  goOn.onclick = ({ detail: clicks }) => clicks > 1 || (crew ? halt() : session.send("resume"));
  panel.addEventListener("point", async (event) => {
    const { customdata } = /** @type {CustomEvent} */ (event).detail;
    if (customdata && (await session.send("open_run", customdata))) showCharts();
  });
  python.addEventListener("change", () => python.state === "failed" && dismiss());
  session.onReply(({ sweep, order, unopened }) => {
    if (crew?.serial !== sweep?.serial) dismiss();
    if (sweep) place(sweep.form ? "sweep" : "guard");
    panel.hidden = !sweep;
    goOn.hidden = !sweep?.action;
    setText(goOn, sweep?.action ?? "");
    if (order?.serial) begin(order);
    // Whoever sends a link that has a sweep means it to be seen.
    if (order || (arriving && sweep && !scrollY)) panel.scrollIntoView({ block: "nearest" });
    arriving &&= Boolean(unopened);
  });
}

function addForm(/** @type {Session} */ session) {
  /** @type {HTMLDetailsElement} */
  const drawer = one(session.root, "[data-drawer=sweep]");
  const form = one(drawer, ".sweep-form");
  /** @type {HTMLSelectElement} */
  const setting = one(form, "[name=sweep_setting]");
  /** @type {Record<string, string>} The sweep that the form was last filled from. */
  let shown = {};
  /** @type {Record<string, string>} And what Python last made its forecast from. */
  let drafted = {};
  let measure = "";
  /** @type {HTMLSelectElement} */
  const beside = one(form, "[name=sweep_beside]");
  /** @type {string[]} The branches that it is to name, if it can. */
  let besides = [];
  beside.addEventListener("input", () => {
    besides = [beside.value];
  });

  const draft = coalesce(async () => {
    for (const name of ["sweep_values", "sweep_step"]) {
      one(form, `[name=${name}]`).toggleAttribute("disabled", !setting.value);
    }
    if (!drawer.open || sameControls(drafted, readControls(form))) return;
    drafted = readControls(form);
    await session.tell("draft", drafted);
  });

  setting.addEventListener("input", () => {
    writeControls(form, { sweep_values: setting.selectedOptions[0].dataset.suggestion ?? "" });
  });
  form.addEventListener("input", draft);
  drawer.addEventListener("toggle", draft);
  one(form, "[name=sweep_measure]").addEventListener("change", () =>
    session.send("measure", readControls(form).sweep_measure),
  );
  const start = () => session.status.live && session.send("sweep", readControls(form));
  one(drawer, "[data-action=sweep]").onclick = ({ detail: clicks }) => clicks > 1 || start();
  form.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target instanceof HTMLInputElement) start();
  });
  session.addEventListener("fresh", () => {
    session.tell("workers", workersBearable());
    drafted = {};
    draft();
  });
  session.onReply(({ sweep }) => {
    // Another measure is no other sweep, and must not undo what has been typed since.
    const { sweep_measure = "", ...asked } = sweep?.form ?? {};
    if (sweep?.form && !sameControls(asked, shown)) {
      writeControls(form, asked);
      besides = sweep.branches.length > 1 ? sweep.branches : [];
    }
    if (sweep_measure && sweep_measure !== measure) writeControls(form, { sweep_measure });
    [shown, measure] = [asked, sweep_measure];
    // Its options are painted anew whenever the branches change.
    const offered = [...beside.options].map((option) => option.value);
    const sweep_beside = besides.findLast((name) => offered.includes(name)) ?? "";
    writeControls(form, { sweep_beside });
    draft(); // A frame may have changed the branches that there are to choose from.
  });
}
