// Before a guard's code runs, the page shuts the ways by which it could reach another site.
//
// The code shares an interpreter with the lab, so it can also forge whatever the lab sends.
import { siteUrl } from "../downloads.js";
import { cleanFramesWith } from "../paint.js";
import { python } from "../python.js";

/** A worker made from a blob inherits this. One made from an address would not, so none may be. */
const POLICY = [
  "default-src 'self' blob: data:",
  "script-src 'self' blob: 'unsafe-eval'",
  "style-src 'self' 'unsafe-inline'",
  "worker-src blob:",
  "frame-src 'none'",
  "form-action 'none'",
  "base-uri 'none'",
].join("; ");

/** No policy governs where the page itself goes, so frames may hold nothing that leads away. */
const FORBID_TAGS = ["a", "area", "form", "style"];

export const isConfined = () => python.makeWorker !== undefined;

/** Python must then be restarted. A policy cannot be lifted, short of loading the page again. */
export async function confine() {
  if (isConfined()) return;
  const purifier = await import(siteUrl("runtime/dompurify/purify.es.mjs")).catch(() => {
    throw new Error("purify.es.mjs could not be downloaded. Reload the page, and try again.");
  });
  const policy = { httpEquiv: "Content-Security-Policy", content: POLICY };
  document.head.append(Object.assign(document.createElement("meta"), policy));
  cleanFramesWith((html) => purifier.default.sanitize(html, { FORBID_TAGS }));
  python.makeWorker = plainWorker;
}

/**
 * Pyodide without PyScript, whose workers can reach into the page.
 * @returns {import("../python.js").PyWorker}
 */
export function plainWorker() {
  const script = `import(${JSON.stringify(siteUrl("js/lab/plain-worker.js"))})
    .catch((error) => postMessage({ stability: { failure: error.message } }))`;
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const worker = new Worker(address, { type: "module" });
  const listening = new Promise((resolve) => {
    worker.addEventListener("message", ({ data }) => data === "listening" && resolve(null));
  });
  async function answer(/** @type {string} */ request) {
    await listening;
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(request, [port2]);
    return new Promise((resolve) => {
      port1.onmessage = ({ data }) => {
        port1.close();
        resolve(data);
      };
    });
  }
  return Object.assign(worker, { sync: { answer } });
}
