// Name that failure: deals recorded runs of any seed, and shows why once both are answered.
import { all, one, readControls, setText } from "./dom.js";
import { reasonOf } from "./downloads.js";
import { paint } from "./paint.js";
import { recordedFrame } from "./recorded.js";
import { Status } from "./status.js";

/** @param {number} count */
const randomBelow = (count) => Math.floor(Math.random() * count);

export function mount(/** @type {HTMLElement} */ root) {
  /** @type {import("./recorded.js").Index} */
  const index = JSON.parse(root.dataset.recorded ?? "");
  /** @type {HTMLInputElement[]} */
  const inputs = all(root, "[type=radio]");
  const { case: cases, seed: seeds } = index.choices;
  let undealt = cases.filter((name) => name !== index.defaults.case);
  let [right, answered] = [0, 0];
  const answer = () => one(root, "[data-answer]").dataset.answer;

  async function deal() {
    if (status.waiting && !status.trouble) return;
    // The first round is in order of difficulty, and the rest are drawn at random.
    const others = cases.filter((name) => name !== answer());
    const name = undealt[0] ?? others[randomBelow(others.length)];
    const next = { case: name, seed: seeds[randomBelow(seeds.length)] };
    status.report({ waiting: true, trouble: "" });
    try {
      paint(root, await recordedFrame("quiz", index, next));
    } catch (error) {
      return status.report({ trouble: reasonOf(error) });
    }
    undealt = undealt.slice(1);
    for (const input of inputs) input.checked = false;
    delete root.dataset.answered;
    setText(one(root, ".verdict-line"), "Answer both, and see why.");
    status.report({ waiting: false });
    one(root, ".stage").scrollIntoView({ block: "nearest" });
  }

  function judge() {
    const { cause, guard } = readControls(root);
    if (!cause || !guard) return;
    if (!("answered" in root.dataset)) {
      answered += 1;
      right += Number(cause === answer());
    }
    root.dataset.answered = cause === answer() ? "right" : "wrong";
    const helping = all(root, "[data-helps]").map((line) => line.dataset.guard);
    const apt = helping.length ? helping.includes(guard) : guard === "none";
    const marks = `Cause: ${cause === answer() ? "right" : "wrong"}. Guard: ${apt ? "right" : "wrong"}.`;
    setText(one(root, ".verdict-line"), `${marks} The answer:`);
    setText(one(root, ".score"), `${right} of ${answered} named at the first try`);
    for (const line of all(root, "[data-guard]")) {
      line.classList.toggle("chosen", line.dataset.guard === guard);
    }
  }

  const status = new Status(root, deal);
  one(root, "form").addEventListener("input", judge);
  one(root, "[data-action=another]").addEventListener("click", deal);
  judge();
}
