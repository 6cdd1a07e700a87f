// The log reader. The gallery comes from recordings; a reader's own files go to Python as blob
// addresses, which reach no server.
import { hurryCharts, pictureOf } from "./charts.js";
import { all, coalesce, download, one, prefersStillness, setText } from "./dom.js";
import { reasonOf } from "./downloads.js";
import { paint } from "./paint.js";
import { python, Refusal } from "./python.js";
import { recordedFrame } from "./recorded.js";
import { Status } from "./status.js";

/** Longer text is read, but would make the box slow to show it. */
const LONGEST_SHOWN = 100_000;

/**
 * @typedef {object} Wanted
 * @property {string} example Empty for the reader's own files.
 * @property {[string, string][]} files Names and addresses.
 * @property {number | null} run
 * @property {Record<string, string>} choices
 */

export function mount(/** @type {HTMLElement} */ root) {
  const index = JSON.parse(root.dataset.recorded ?? "");
  const form = one(root, "form");
  /** @type {HTMLInputElement[]} */
  const examples = all(root, "[name=example]");
  const checked = () => examples.find((each) => each.checked)?.value ?? "";
  /** @type {Wanted} */
  let wanted = { example: checked(), files: [], run: null, choices: {} };
  /** @type {Wanted | undefined} */
  let shown;

  /** @param {{frame?: import("./paint.js").Frame, refusal?: string}} answer */
  function show({ frame = {}, refusal = String(frame.no_loss ?? "") }) {
    paint(root, frame);
    const message = one(root, ".refusal");
    // What Python sends is markup, with its text escaped.
    if (frame.no_loss) message.innerHTML = refusal;
    else message.textContent = refusal;
    one(root, ".report").hidden = !frame.caption;
    one(root, ".columns").hidden = Boolean(wanted.example) || !frame.loss_column;
    one(root, "[data-slot=norm]").hidden = !Object(frame.norm).data?.length;
    root.dispatchEvent(new CustomEvent("zoom", { detail: [-1e300, 1e300] }));
    if (shown && frame.caption) hurryCharts(one(root, "[data-slot=loss]"));
    shown = wanted;
  }

  async function answer(/** @type {Wanted} */ { example, ...own }) {
    if (!example) return { frame: await python.ask("log", own) };
    return { frame: await recordedFrame("reader", index, { example, run: String(own.run ?? 0) }) };
  }

  const refresh = coalesce(async () => {
    const asked = wanted;
    if (asked === shown || (!asked.example && python.state !== "live")) return;
    try {
      const found = await answer(asked);
      if (asked === wanted) show(found);
    } catch (error) {
      if (asked !== wanted) return;
      if (error instanceof Refusal) show({ refusal: error.message });
      else if (asked.example) status.report({ trouble: reasonOf(error) });
      else one(root, ".refusal").textContent = `The log could not be read: ${reasonOf(error)}.`;
    }
    status.report({ waiting: shown !== wanted });
  });

  function want(/** @type {Partial<Wanted>} */ change) {
    wanted = { ...wanted, ...change };
    for (const each of examples) each.checked = each.value === wanted.example;
    one(root, "[data-action=own]").hidden = !wanted.example || !wanted.files.length;
    status.report({ waiting: true, trouble: "" });
    if (!wanted.example) python.start();
    refresh();
  }

  function read(/** @type {File[]} */ files) {
    const { limit, tooLarge } = one(root, "[type=file]").dataset;
    const large = files.find((file) => file.size > Number(limit));
    if (large) one(root, ".refusal").textContent = `${large.name}: ${tooLarge}`;
    if (large || !files.length) return;
    // Those of the files before are left alone: Python may be about to fetch one.
    /** @type {[string, string][]} */
    const named = files.map((file) => [file.name, URL.createObjectURL(file)]);
    want({ example: "", files: named, run: null, choices: {} });
  }

  const status = new Status(root, refresh);
  status.comfort = "The examples still work.";
  status.report({ live: python.state === "live" });
  python.addEventListener("change", () => {
    status.report({ live: python.state === "live" });
    refresh();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", (event) => {
    const { name, value, dataset } = /** @type {HTMLSelectElement} */ (event.target);
    if (name === "example") want({ example: value, run: null });
    else if (dataset.slot === "run") want({ run: Number(value) });
    else if (dataset.role) want({ choices: { ...wanted.choices, [dataset.role]: value } });
  });
  one(root, "[data-action=own]").onclick = () => want({ example: "", run: null });
  addIntake(root, read);
  addReportButtons(root);
  refresh();
}

/**
 * @param {HTMLElement} root
 * @param {(files: File[]) => void} read
 */
function addIntake(root, read) {
  /** @type {HTMLInputElement} */
  const picker = one(root, "[type=file]");
  /** @type {HTMLTextAreaElement} */
  const box = one(root, "textarea");
  const readText = (/** @type {string} */ text) => read([new File([text], "Pasted text")]);
  one(root, "[data-action=choose]").onclick = () => picker.click();
  one(root, "[data-action=read]").onclick = () => readText(box.value);
  picker.addEventListener("change", () => {
    read([...(picker.files ?? [])]);
    picker.value = "";
  });
  box.addEventListener("paste", (event) => {
    const files = [...(event.clipboardData?.files ?? [])];
    const text = event.clipboardData?.getData("text") ?? "";
    // A spreadsheet offers a picture of its cells as well as their text.
    if (files.length && !text.includes("\n")) read(files);
    else if (text.length > LONGEST_SHOWN) readText(text);
    else return void setTimeout(() => readText(box.value));
    event.preventDefault();
    box.value = "";
  });
  // On the whole page, or a file dropped just beside the box would replace it.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      const carried = /** @type {DragEvent} */ (event).dataTransfer;
      if (!carried?.types.includes("Files")) return;
      event.preventDefault();
      root.toggleAttribute("data-dropping", type === "dragover");
      if (type !== "drop") return;
      read([...carried.files]);
      root.scrollIntoView({ block: "start" });
    });
  }
}

function addReportButtons(/** @type {HTMLElement} */ root) {
  const [chart, markdown] = ["loss", "markdown"].map((slot) => one(root, `[data-slot=${slot}]`));
  const say = (/** @type {string} */ words) => setText(one(root, ".carry [role=status]"), words);
  root.addEventListener("zoom", () => say(""));
  one(root, ".findings").addEventListener("click", (event) => {
    const span = /** @type {Element} */ (event.target).closest("button")?.dataset.span;
    if (!span) return;
    root.dispatchEvent(new CustomEvent("zoom", { detail: JSON.parse(span) }));
    chart.scrollIntoView({ block: "nearest", behavior: prefersStillness() ? "auto" : "smooth" });
  });
  one(root, "[data-action=copy]").onclick = async () => {
    try {
      await navigator.clipboard.writeText(markdown.textContent ?? "");
      say("Copied.");
    } catch {
      markdown.hidden = false;
      getSelection()?.selectAllChildren(markdown);
      say("The browser would not copy it. It is selected, below.");
    }
  };
  one(root, "[data-action=picture]").onclick = async ({ detail }) => {
    if (detail > 1) return;
    try {
      const picture = await pictureOf(chart, one(root, ".caption b").textContent ?? "");
      download("loss.png", picture);
      say("Saved as loss.png.");
    } catch {
      say("The chart has not loaded yet.");
    }
  };
}
