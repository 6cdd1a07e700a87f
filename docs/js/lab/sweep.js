// The sweep's figure. Python keeps the sweep; the page only lends it a crew.
import { one, setText } from "../dom.js";
import { reasonOf } from "../downloads.js";
import { python } from "../python.js";
import { paced } from "./address.js";
import { Crew } from "./crew.js";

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
  const flushSoon = paced(flush);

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
