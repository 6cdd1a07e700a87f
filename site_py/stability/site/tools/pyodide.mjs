// Runs a Python script in the browser's interpreter, under Node.
// Usage: node pyodide.mjs NODE_MODULES SCRIPT [FOLDER...]. Each folder appears as /mnt/0, /mnt/1...
// If the script defines `answer`, each line of input is given to it, and its lines are printed.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [modules, script, ...folders] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(modules, "pyodide", "pyodide.mjs")).href);
const pyodide = await loadPyodide();
for (const [index, folder] of folders.entries()) pyodide.mountNodeFS(`/mnt/${index}`, folder);
try {
  pyodide.runPython(readFileSync(script, "utf8"));
  const answer = pyodide.globals.get("answer");
  for await (const request of answer ? createInterface({ input: process.stdin }) : []) {
    for (const line of answer(request)) {
      await new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));
    }
  }
} catch (error) {
  // Left to Node, the report would start with a megabyte of minified source.
  console.error(String(error));
  process.exit(1);
}
