// Keeping a student's words in the experiment as they are typed, so that a reload loses none.
//
// The fields lead from a keystroke until Python has taken it, and follow Python at all other times.
import { one, readControls, writeControls } from "../dom.js";
import { paced } from "./address.js";

export function addHomework(/** @type {import("./session.js").Session} */ session) {
  const panel = one(session.root, ".homework");
  let unsent = false;
  let underWay = 0;

  async function write() {
    if (!unsent) return;
    unsent = false;
    const { student, answer } = readControls(panel);
    underWay += 1;
    await session.tell("write", [student, answer]);
    underWay -= 1;
  }
  const writeSoon = paced(write);

  panel.addEventListener("input", () => {
    unsent = true;
    writeSoon();
  });
  panel.addEventListener("change", write);
  // The last letters belong to the experiment that they were typed in, which may be about to go.
  session.addEventListener("acting", write);
  session.onReply(({ words }) => {
    if (!unsent && !underWay) writeControls(panel, words);
  });
}
