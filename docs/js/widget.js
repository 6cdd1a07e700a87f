// The bridge: forwards a widget's control values, and paints the frame that comes back.
import { coalesce, one, readControls } from "./dom.js";
import { reasonOf, siteUrl } from "./downloads.js";
import { paint } from "./paint.js";
import { addPlayer, addScrubbing } from "./player.js";
import { python, Refusal } from "./python.js";
import { recordedFrame } from "./recorded.js";
import { Status } from "./status.js";

/**
 * Resolves when the widget can respond from recordings.
 * @param {HTMLElement} root
 */
export async function mount(root) {
  const name = root.dataset.widget ?? "";
  const index = JSON.parse(root.dataset.recorded ?? "");
  const form = one(root, "form");
  const refusal = root.querySelector(".refusal");

  const showRecorded = coalesce(async () => {
    try {
      const frame = await recordedFrame(name, index, readControls(form));
      if (!status.live) paint(root, frame);
    } catch (error) {
      if (!status.live) status.report({ trouble: reasonOf(error) });
    }
  });

  const showLive = coalesce(async () => {
    try {
      const frame = await python.ask(name, readControls(form));
      status.report(status.live ? {} : { live: true, trouble: "" });
      paint(root, frame);
      refusal?.replaceChildren();
    } catch (error) {
      // Any other error has stopped Python, which the status line reports.
      if (!(error instanceof Refusal)) return;
      status.report({ live: true });
      refusal?.replaceChildren(error.message);
    }
  });

  // Recordings keep answering while Python fetches what it needs for its first frame.
  const update = () =>
    Promise.all([
      status.usesPython && python.state === "live" && showLive(),
      status.live || showRecorded(),
    ]);
  const status = new Status(root, update);

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  root.addEventListener("point", (event) => {
    const address = /** @type {CustomEvent} */ (event).detail.customdata;
    if (address) window.open(siteUrl(address), window.parent === window ? "_self" : "_blank");
  });
  python.addEventListener("change", () => python.state !== "loading" && update());
  if (index.slider) addScrubbing(root);
  if (root.querySelector("[data-action=play]")) addPlayer(root);
  await update();
}
