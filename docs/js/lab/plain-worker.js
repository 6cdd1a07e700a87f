// Runs in a worker: the same Python as PyScript's, answering on the port that comes with a request.
import { fetchManifest, fetchWhole } from "../downloads.js";
import { loadPyodide } from "../interpreter.js";

const entry = fetchManifest().then((manifest) => fetchWhole(manifest, "python/worker.py"));
// What a guard prints arrives on standard error, and is no error.
const pyodide = await loadPyodide({ stderr: console.log });
pyodide.runPython(await (await entry).text());
const answer = pyodide.globals.get("answer");
addEventListener("message", async ({ data, ports }) => ports[0].postMessage(await answer(data)));
postMessage("listening");
