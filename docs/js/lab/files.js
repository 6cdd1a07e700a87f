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
 * @param {string} name A guard can choose it, and a page or a shortcut would lead to another site.
 * @param {string} content
 */
export function saveText(name, content) {
  if (!/^[\p{L}\p{M}\p{N}-]+\.(json|csv)$/u.test(name)) return;
  const href = URL.createObjectURL(new Blob([content]));
  download(name, href);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const TEXTS_KEPT = 3;

// A guard's worker can read the browser's storage. So each text is encrypted, with a key made from
// its digest, which only its own experiment's link gives.

/** @typedef {{digest: string, base64: string}} Text An earlier release stored these as they are. */
/** @typedef {{name: string, iv: Uint8Array<ArrayBuffer>, sealed: ArrayBuffer}} Sealed */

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

/** @returns {Promise<(Text | Sealed)[]>} */
async function stored() {
  const found = await withStore((lab) => lab.get("texts"));
  return Array.isArray(found) ? found.filter((each) => each instanceof Object) : [];
}

const store = (/** @type {(Text | Sealed)[]} */ texts) =>
  withStore((lab) => lab.put(texts.slice(0, TEXTS_KEPT), "texts"));

/** It fails on a site that is served without HTTPS, which therefore keeps no text. */
async function secretsOf(/** @type {string} */ digest) {
  const hash = await crypto.subtle.digest("SHA-512", new TextEncoder().encode(digest));
  const uses = /** @type {KeyUsage[]} */ (["encrypt", "decrypt"]);
  const key = await crypto.subtle.importKey("raw", hash.slice(0, 32), "AES-GCM", false, uses);
  return { key, name: new Uint8Array(hash, 32).join() };
}

/** @returns {Promise<Sealed[]>} One, or none if it cannot be sealed. */
async function seal(/** @type {Text} */ { digest, base64 }) {
  try {
    const { key, name } = await secretsOf(digest);
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const bytes = new TextEncoder().encode(base64);
    return [{ name, iv, sealed: await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, bytes) }];
  } catch {
    return [];
  }
}

async function allSealed(/** @type {(Text | Sealed)[]} */ texts) {
  const sealed = (await Promise.all(texts.map((t) => ("sealed" in t ? [t] : seal(t))))).flat();
  return sealed.filter(({ name }, place) => sealed.findIndex((t) => t.name === name) === place);
}

/** Keeps a text, so that a reload or Back finds the one that the address names. */
export async function keepText(/** @type {Text} */ text) {
  await store(await allSealed([text, ...(await stored())]));
}

/** @returns {Promise<string | undefined>} */
export async function keptText(/** @type {string} */ digest) {
  const texts = await stored();
  for (const text of texts) if ("digest" in text && text.digest === digest) return text.base64;
  try {
    const { key, name } = await secretsOf(digest);
    const { iv, sealed } = /** @type {Sealed} */ (
      texts.find((t) => "name" in t && t.name === name)
    );
    return new TextDecoder().decode(
      await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, sealed),
    );
  } catch {
    return undefined;
  }
}

/** Afterwards no stored text can be read without its digest. */
export async function sealTexts() {
  const texts = await stored();
  if (texts.every((text) => "sealed" in text)) return;
  if (!(await store(await allSealed(texts)))) await withStore((lab) => lab.delete("texts"));
}
