// Small helpers for the page.

/**
 * An element that the widget's template is sure to have.
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {T}
 */
export function one(root, selector) {
  const found = root.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (found);
}

/**
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {T[]}
 */
export const all = (root, selector) => /** @type {T[]} */ ([...root.querySelectorAll(selector)]);

/** @returns {HTMLInputElement[]} */
const inputsOf = (/** @type {ParentNode} */ root) =>
  all(root, ":is(input, select, textarea)[name]");

/** The values of the inputs, as `Controls` in `widget.py` describes them. */
export function readControls(/** @type {ParentNode} */ root) {
  /** @type {Record<string, string>} */
  const controls = {};
  for (const input of inputsOf(root)) {
    if (input.type === "checkbox") controls[input.name] = input.checked ? "on" : "";
    else if (input.type !== "radio" || input.checked) controls[input.name] = input.value;
  }
  return controls;
}

/**
 * @param {ParentNode} root
 * @param {Record<string, string>} controls
 */
export function writeControls(root, controls) {
  for (const input of inputsOf(root)) {
    const value = controls[input.name];
    if (value === undefined) continue;
    if (input.type === "checkbox") input.checked = value === "on";
    else if (input.type === "radio") input.checked = input.value === value;
    else if (input.value !== value) input.value = value;
  }
}

/**
 * Changes the controls as if the reader had.
 * @param {HTMLElement} form
 * @param {Record<string, string>} controls
 */
export function setControls(form, controls) {
  writeControls(form, controls);
  form.dispatchEvent(new Event("input"));
}

/**
 * @param {Record<string, string>} some
 * @param {Record<string, string>} others
 */
export const sameControls = (some, others) =>
  Object.keys({ ...some, ...others }).every((name) => some[name] === others[name]);

/** @type {WeakMap<Element, string>} */
const written = new WeakMap();

/**
 * Writes `words` unless they are the last written. The element itself cannot say: the browser may
 * have translated it.
 * @param {Element} element
 * @param {string} words
 */
export function setText(element, words) {
  if (written.get(element) === words) return;
  written.set(element, words);
  element.textContent = words;
}

/**
 * Wraps `task` so that calls made while it runs become one more run, never a backlog.
 * @param {() => Promise<void>} task
 */
export function coalesce(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}

/**
 * @param {string} name
 * @param {string} href
 */
export function download(name, href) {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

/**
 * Calls `task` once, when `element` first comes within a screen of view.
 * @param {Element} element
 * @param {() => void} task
 */
export function whenNear(element, task) {
  const watcher = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      task();
    },
    { rootMargin: "100% 0px" },
  );
  watcher.observe(element);
}

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
