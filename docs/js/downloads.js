// Fetching from the site, with errors that name the file. Used by the page and by the worker.

/**
 * @typedef {object} Manifest Written by `site/assets.py`.
 * @property {string[]} modules PyScript's own files.
 * @property {string[]} start What the worker needs before it can run Python.
 * @property {Record<string, {size: number, hash: string}>} files
 */

/** A worker resolves relative addresses differently from the page, so all are made absolute. */
export const siteUrl = (/** @type {string} */ address) =>
  new URL(`../${address}`, import.meta.url).href;

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

const nameOf = (/** @type {string} */ address) => address.replace(/^.*\/|\?.*/g, "");

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
export async function fetchFromSite(address, options) {
  const response = await fetch(siteUrl(address), options).catch(() => {
    throw new Error(`${nameOf(address)} could not be downloaded`);
  });
  if (!response.ok) throw new Error(`${nameOf(address)} is missing (HTTP ${response.status})`);
  return response;
}

/** @type {Map<string, Promise<any>>} */
const documents = new Map();

/**
 * Fetched once; a failure is forgotten, so that the next call tries again.
 * @param {string} address
 */
export function fetchJson(address) {
  const pending =
    documents.get(address) ??
    // "no-cache" revalidates, so that a fresh page never meets frames from an older deployment.
    fetchFromSite(address, { cache: "no-cache", signal: AbortSignal.timeout(30_000) }).then(
      (response) =>
        response.json().catch(() => {
          throw new Error(`${nameOf(address)} arrived damaged`);
        }),
    );
  documents.set(address, pending);
  pending.catch(() => documents.delete(address));
  return pending;
}

/**
 * Fetches a file of the manifest, and resolves once all of it has arrived.
 * @param {Manifest} manifest
 * @param {string} address
 * @param {RequestCache} cache
 * @param {(bytes: number) => void} [onBytes]
 */
export async function fetchWhole(manifest, address, cache, onBytes) {
  const { size, hash } = manifest.files[address];
  // A module is imported later by its plain address, and must find this copy in the cache.
  const versioned = address.endsWith(".js") ? address : `${address}?v=${hash}`;
  const response = await fetchFromSite(versioned, { cache });
  let received = 0;
  const reader = response.clone().body?.getReader();
  try {
    for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
      received += part.value.length;
      onBytes?.(part.value.length);
    }
  } catch {
    throw new Error(`the download of ${nameOf(address)} was cut off`);
  }
  if (received !== size) throw new Error(`${nameOf(address)} arrived incomplete`);
  return response;
}
