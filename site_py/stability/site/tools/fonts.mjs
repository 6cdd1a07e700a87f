// Writes a style sheet that holds the site's typefaces, cut down to what the pages need.
// A font inside the style sheet is there for the first paint, so nothing shifts as a page loads.
// Usage: node fonts.mjs NODE_MODULES
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const modules = process.argv[2];
const subset = createRequire(import.meta.url)(join(modules, "subset-font"));

// Latin-1, Greek, punctuation, superscripts and subscripts, arrows.
const RANGES = [" ~", "\u00a0ÿ", "αω", "\u2009\u203a", "⁰₉", "←↓"];
const SINGLES = "↵␣✓✗○Δ−√∞≈≤≥≠";

const FACES = [
  {
    family: "Inter",
    file: "inter-ui/variable/InterVariable.woff2",
    weight: "400 700",
    options: {
      keepFeatures: ["kern", "tnum"],
      variationAxes: { opsz: 14, wght: { min: 400, max: 700 } },
    },
  },
  {
    family: "Fira Code",
    file: "firacode/distr/woff2/FiraCode-Regular.woff2",
    weight: "400",
    options: { keepFeatures: [] }, // No ligatures: code should look as it is typed.
    only: `${spelledOut(" ~")}${spelledOut("▁█")}␣↵×−βε→`,
  },
  {
    family: "Source Serif",
    file: "@fontsource/source-serif-4/files/source-serif-4-latin-600-normal.woff2",
    weight: "600",
    options: { keepFeatures: [] },
    only: `${spelledOut(" ~")}\u00a0’“”`, // For headings.
  },
];

/** @param {string} ends The first character and the last. */
function spelledOut(ends) {
  const [first, last] = [ends.charCodeAt(0), ends.charCodeAt(1)];
  return String.fromCharCode(...Array.from({ length: last - first + 1 }, (_, n) => first + n));
}

const characters = RANGES.map(spelledOut).join("") + SINGLES;
for (const { family, file, weight, options, only } of FACES) {
  const whole = readFileSync(join(modules, file));
  const font = await subset(whole, only ?? characters, { noHinting: true, ...options });
  const source = `url(data:font/woff2;base64,${font.toString("base64")})`;
  console.log(`@font-face{font-family:"${family}";font-weight:${weight};src:${source}}`);
}
