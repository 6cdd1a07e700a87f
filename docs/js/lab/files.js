// Files in and out of the lab, and the reader's recent texts, which stay in this browser.
import { download } from "../dom.js";

/**
 * At most one byte past `limit`, which is enough for Python to refuse it.
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
export function toBase64(blob, limit = Number.POSITIVE_INFINITY) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The file could not be read."));
    reader.readAsDataURL(blob.slice(0, Math.min(blob.size, limit + 1)));
  });
}

/**
 * @param {string} name
 * @param {string} content
 */
export function saveText(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  download(name, href);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const TEXTS_KEPT = 3;

/** @typedef {{digest: string, base64: string}} Text */

/**
 * @param {(store: IDBObjectStore) => IDBRequest} use
 * @returns {Promise<any>} Nothing if storage is blocked; the lab then asks for the text again.
 */
function withStore(use) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("stability");
    opening.onupgradeneeded = () => opening.result.createObjectStore("lab");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("lab", "readwrite");
      const request = use(transaction.objectStore("lab"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      opening.result.close();
    };
  }).catch(() => undefined);
}

/** @returns {Promise<Text[]>} */
const keptTexts = async () => (await withStore((store) => store.get("texts"))) ?? [];

/** Keeps a text, so that a reload or Back finds the one that the address names. */
export async function keepText(/** @type {Text} */ text) {
  const others = (await keptTexts()).filter(({ digest }) => digest !== text.digest);
  await withStore((store) => store.put([text, ...others].slice(0, TEXTS_KEPT), "texts"));
}

export const keptText = async (/** @type {string} */ digest) =>
  (await keptTexts()).find((text) => text.digest === digest)?.base64;
