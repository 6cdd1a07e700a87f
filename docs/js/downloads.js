// Fetching from the site, with errors that name the file. Used by the page and by the worker.

/**
 * @typedef {object} Manifest Written by `site/assets.py`.
 * @property {string[]} modules What the page needs before it can start the worker.
 * @property {string[]} start What the worker needs before it can run Python.
 * @property {Record<string, {size: number}>} files
 */

/**
 * Each folder is published under static/VERSION/. `site/addresses.py` fills this in.
 * @type {Record<string, string>}
 */
const VERSIONS = {};

/**
 * Where a file such as "python/worker.py", or a page such as "lab/", is in this deployment.
 * A worker resolves relative addresses differently from the page, so all are made absolute.
 * @param {string} address
 */
export function siteUrl(address) {
  const [folder] = address.split("/");
  if (folder === "js") return new URL(`../${address}`, import.meta.url).href;
  const place = folder in VERSIONS ? `static/${VERSIONS[folder]}/` : "";
  return new URL(`../../../${place}${address}`, import.meta.url).href;
}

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
  if (!response.ok) throw new Error(`${nameOf(address)} ${troubleOf(response.status)}`);
  return response;
}

function troubleOf(/** @type {number} */ status) {
  // A page that has stayed open through a deployment asks for files that are gone.
  if (status === 404 || status === 410)
    return `is missing (HTTP ${status}); if the site has been updated, reload the page`;
  if (status >= 500 || status === 408 || status === 429)
    return `is unavailable for now (HTTP ${status})`;
  return `was refused by the server (HTTP ${status})`;
}

/**
 * @param {string} address
 * @param {RequestInit} options
 */
async function readJson(address, options) {
  const response = await fetchFromSite(address, options);
  return response.json().catch(() => {
    throw new Error(`${nameOf(address)} arrived damaged`);
  });
}

/**
 * With no time limit, like all that Python needs: only the reader ends a slow start.
 * @returns {Promise<Manifest>}
 */
export function fetchManifest() {
  const attempt = (/** @type {RequestCache} */ cache) =>
    readJson("python/manifest.json", { cache });
  return attempt("default").catch(() => attempt("reload"));
}

/** @type {Map<string, Promise<any>>} */
const documents = new Map();
/** The cache may hold a damaged copy of these. */
const failed = new Set();

/**
 * Fetched once; a failure is forgotten, so that the next call tries again.
 * @param {string} address
 */
export function fetchJson(address) {
  const cache = failed.has(address) ? "reload" : "default";
  const pending =
    documents.get(address) ?? readJson(address, { cache, signal: AbortSignal.timeout(30_000) });
  documents.set(address, pending);
  pending.catch(() => {
    documents.delete(address);
    failed.add(address);
  });
  return pending;
}

/**
 * Fetches a file of the manifest, and resolves once all of it has arrived.
 * @param {Manifest} manifest
 * @param {string} address
 * @param {(received: number) => void} [onProgress]
 */
export function fetchWhole(manifest, address, onProgress) {
  const { size } = manifest.files[address];

  async function attempt(/** @type {RequestCache} */ cache) {
    const response = await fetchFromSite(address, { cache });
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
