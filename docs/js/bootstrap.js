// Getting PyScript onto the page.
import { fetchManifest, fetchWhole, siteUrl } from "./downloads.js";

const savingData = Reflect.get(navigator, "connection")?.saveData;
const inSpeakerView = new URLSearchParams(location.search).has("receiver");

/** Otherwise Python waits for a click. */
export const startsUnasked =
  document.querySelector("[data-starts-python]") !== null && !savingData && !inSpeakerView;

// Unless told not to, for each of its two interpreters, PyScript downloads all of these.
const UNUSED_PLUGINS = "codemirror deprecations-manager donkey error py-editor py-game py-terminal";
for (const tag of ["py-config", "mpy-config"]) {
  const textContent = JSON.stringify({
    plugins: UNUSED_PLUGINS.split(" ").map((name) => `!${name}`),
  });
  document.head.append(Object.assign(document.createElement(tag), { textContent }));
}

/** @type {Promise<any> | undefined} */
let loading;

/** @param {boolean} afresh Whether to give up on an earlier try, which has failed or stalled. */
export function loadPyScript(afresh = false) {
  if (afresh || !loading) loading = load();
  return loading;
}

async function load() {
  const manifest = await fetchManifest();
  // A browser never retries a module that failed to import, so import only what has arrived.
  await Promise.all(manifest.modules.map((address) => fetchWhole(manifest, address)));
  const core = await import(siteUrl("runtime/pyscript/core.js"));
  await customElements.whenDefined("py-script");
  return core;
}
