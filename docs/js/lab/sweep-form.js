// The sweep's form: its forecast, starting it, and filling it from a sweep that opens.
import { coalesce, one, readControls, sameControls, writeControls } from "../dom.js";
import { workersBearable } from "./crew.js";

export function addSweepForm(/** @type {import("./session.js").Session} */ session) {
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
