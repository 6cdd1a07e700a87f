// Saving the large chart, or the sweep's, as a picture.
import { all, download } from "../dom.js";
import { reasonOf } from "../downloads.js";
import { pictureOf } from "../pictures.js";

/**
 * From `widgets/lab/pictures.py`.
 * @typedef {import("../pictures.js").Words & {
 *   name: string, format: "png" | "svg", figure: {data: any[], layout: any},
 * }} Picture
 */

export function addTakeAway(/** @type {import("./session.js").Session} */ session) {
  const { root, messages } = session;
  for (const button of all(root, "[data-picture]")) {
    const wanted = [button.dataset.picture, button.getAttribute("value")];
    button.onclick = ({ detail: clicks }) => clicks > 1 || session.send("picture", wanted);
  }
  session.onReply(async ({ picture }) => {
    // A guard can choose the name, and a page or a shortcut would lead to another site.
    const name = `${picture?.name}.${picture?.format}`;
    if (!picture || !/^[\w-]+\.(png|svg)$/.test(name)) return;
    try {
      download(name, await pictureOf(root, picture.figure, picture, picture.format));
      messages.say(`Saved ${name}.`);
    } catch (error) {
      messages.say(`The picture could not be made: ${reasonOf(error)}.`, "refusal");
    }
  });
}
