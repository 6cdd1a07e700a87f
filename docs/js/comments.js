// giscus, loaded only when the reader asks.
import { one } from "./dom.js";

const PATIENCE_MS = 15_000;

const section = one(document, "[data-giscus]");
const button = one(section, "button");
const status = one(section, "[role=status]");
const { host = "https://giscus.app", ...settings } = JSON.parse(section.dataset.giscus ?? "");
const { origin, hostname } = new URL(host);
let patience = 0;

const theme = () => (document.body.dataset.mdColorScheme === "slate" ? "dark" : "light");

function say(/** @type {string} */ words) {
  clearTimeout(patience);
  status.textContent = words;
}

function load() {
  const script = document.createElement("script");
  Object.assign(script.dataset, {
    repo: settings.repo,
    repoId: settings.repo_id,
    category: settings.category,
    categoryId: settings.category_id,
    mapping: "specific",
    term: "The chapter",
    theme: theme(),
  });
  script.src = `${host.replace(/\/$/, "")}/client.js`;
  // Only a failure brings the button back: a slow script cannot be cancelled, and a second one
  // would add a second thread.
  script.onerror = () => {
    say("The comments could not be loaded.");
    status.before(button, " ");
    script.remove();
  };
  button.remove();
  say("Loading the comments…");
  patience = window.setTimeout(
    say,
    PATIENCE_MS,
    `The comments service, ${hostname}, is not answering. They will appear here if it does.`,
  );
  section.append(script);
}

function sendTheme() {
  const message = { giscus: { setConfig: { theme: theme() } } };
  section.querySelector("iframe")?.contentWindow?.postMessage(message, origin);
}

button.addEventListener("click", load);
section.addEventListener("load", ({ target }) => target instanceof HTMLIFrameElement && say(""), {
  capture: true,
});
new MutationObserver(sendTheme).observe(document.body, {
  attributeFilter: ["data-md-color-scheme"],
});
// GitHub sends a reader who has signed in back here with this, for giscus to pick up.
if (new URLSearchParams(location.search).has("giscus")) load();
