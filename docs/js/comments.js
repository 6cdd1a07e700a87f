// giscus, loaded only when the reader asks.
import { one } from "./dom.js";

const section = one(document, "[data-giscus]");
const button = one(section, "button");
const { host = "https://giscus.app", ...settings } = JSON.parse(section.dataset.giscus ?? "");
const { origin } = new URL(host);

const theme = () => (document.body.dataset.mdColorScheme === "slate" ? "dark" : "light");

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
  script.onerror = () => {
    button.hidden = false;
    one(section, "[role=status]").textContent = "The comments could not be loaded.";
    script.remove();
  };
  button.hidden = true;
  one(section, "[role=status]").textContent = "";
  section.append(script);
}

function sendTheme() {
  const message = { giscus: { setConfig: { theme: theme() } } };
  section.querySelector("iframe")?.contentWindow?.postMessage(message, origin);
}

button.addEventListener("click", load);
new MutationObserver(sendTheme).observe(document.body, {
  attributeFilter: ["data-md-color-scheme"],
});
// GitHub sends a reader who has signed in back here with this, for giscus to pick up.
if (new URLSearchParams(location.search).has("giscus")) load();
