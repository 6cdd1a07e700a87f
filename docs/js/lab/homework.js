// Keeping a student's words in the experiment as they are typed, so that a reload loses none.
import { coalesce, one, pause, readControls } from "../dom.js";
import { QUIET_MS } from "./address.js";

export function addHomework(/** @type {import("./session.js").Session} */ session) {
  const panel = one(session.root, ".homework");
  function write() {
    const { student, answer } = readControls(panel);
    return session.tell("write", [student, answer]);
  }
  // Whatever is pressed next must find the last letters there.
  panel.addEventListener("change", write);
  panel.addEventListener(
    "input",
    coalesce(async () => {
      await write();
      await pause(QUIET_MS);
    }),
  );
}
