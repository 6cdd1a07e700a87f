// Reads a JSON list of [TeX, is it displayed] pairs, and writes a JSON list of their HTML.
// Usage: node katex.mjs NODE_MODULES
import { createRequire } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const katex = createRequire(import.meta.url)(join(process.argv[2], "katex"));
const formulas = /** @type {[string, boolean][]} */ (await json(process.stdin));
try {
  const rendered = formulas.map(([tex, displayMode]) => katex.renderToString(tex, { displayMode }));
  process.stdout.write(JSON.stringify(rendered));
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
