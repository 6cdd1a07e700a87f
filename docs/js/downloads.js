// Fetching from the site, with errors that name the file. Used by the page and by the worker.

/**
 * @typedef {object} Manifest Written by `site/assets.py`.
 * @property {string[]} modules What the page needs before it can start the worker.
 * @property {string[]} start What the worker needs before it can run Python.
 * @property {Record<string, {size: number, hash: string}>} files
 */

/** A worker resolves relative addresses differently from the page, so all are made absolute. */
export const siteUrl = (/** @type {string} */ address) =>
  new URL(`../${address}`, import.meta.url).href;

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/** The browser's own: `interpreter.js` later wraps the global one to serve what we have fetched. */
export const plainFetch = fetch.bind(globalThis);

const nameOf = (/** @type {string} */ address) => address.replace(/^.*\/|\?.*/g, "");

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
async function fetchFromSite(address, options) {
  const response = await plainFetch(siteUrl(address), options).catch(() => {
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
 * @param {(received: number) => void} [onProgress]
 */
export function fetchWhole(manifest, address, onProgress) {
  const { size, hash } = manifest.files[address];
  // A script is loaded later by its plain address, and must find this copy in the cache.
  const versioned = /\.(m?js|py)$/.test(address) ? address : `${address}?v=${hash}`;

  async function attempt(/** @type {RequestCache} */ cache) {
    const response = await fetchFromSite(versioned, { cache });
    let received = 0;
    const reader = response.clone().body?.getReader();
    try {
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
        received += part.value.length;
        onProgress?.(received);
      }
    } catch {
      throw new Error(`the download of ${nameOf(address)} was cut off`);
    }
    if (received !== size) throw new Error(`${nameOf(address)} arrived incomplete`);
    return response;
  }

  // The fault may lie in a cached copy, or in a passing failure of the network.
  return attempt("default").catch(() => attempt("reload"));
}
