// Runs in the worker. PyScript takes this module for Pyodide, which lets us download everything
// at once, report progress, and say which file failed; left alone, a missing file only hangs.
import { fetchJson, fetchWhole, reasonOf, siteUrl } from "./downloads.js";

const cache = /** @type {RequestCache} */ (new URL(import.meta.url).searchParams.get("cache"));

/** @param {{progress: number} | {failure: string}} news */
const tell = (news) => postMessage({ stability: news });

/** @param {object} options */
export async function loadPyodide(options) {
  try {
    return await start(options);
  } catch (error) {
    tell({ failure: reasonOf(error) });
    return new Promise(() => {}); // The page ends this worker.
  }
}

/** @param {object} options */
async function start(options) {
  /** @type {import("./downloads.js").Manifest} */
  const manifest = await fetchJson("python/manifest.json");
  const downloads = downloadAll(manifest);
  const bytesOf = async (/** @type {string} */ address) =>
    (await fetch(siteUrl(address))).arrayBuffer();

  const plainFetch = fetch;
  Object.assign(globalThis, {
    /** @type {typeof fetch} */
    fetch: (url, init) => downloads.get(String(url)) ?? plainFetch(url, init),
    fetchRecording: async (/** @type {string} */ address) =>
      (await fetchWhole(manifest, address, cache, () => tell({ progress: 1 }))).arrayBuffer(),
  });

  const indexURL = siteUrl("runtime/pyodide/");
  const { loadPyodide: load } = await import(`${indexURL}pyodide.mjs`);
  const [pyodide] = await Promise.all([load({ ...options, indexURL }), ...downloads.values()]);
  pyodide.unpackArchive(await bytesOf("runtime/numpy.zip"), "zip", { extractDir: "/numpy" });
  pyodide.unpackArchive(await bytesOf("python/stability.zip"), "zip", { extractDir: "/project" });
  pyodide.runPython("import sys; sys.path += ['/numpy', '/project/site_py']");
  downloads.clear();
  return pyodide;
}

/** @param {import("./downloads.js").Manifest} manifest */
function downloadAll(manifest) {
  const total = manifest.start.reduce((sum, address) => sum + manifest.files[address].size, 0);
  let received = 0;
  const count = (/** @type {number} */ bytes) => {
    received += bytes;
    tell({ progress: received / total });
  };
  const download = (/** @type {string} */ address) => {
    const pending = fetchWhole(manifest, address, cache, count);
    pending.catch((error) => tell({ failure: reasonOf(error) }));
    return pending;
  };
  return new Map(manifest.start.map((address) => [siteUrl(address), download(address)]));
}
