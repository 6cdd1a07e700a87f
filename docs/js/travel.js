// Keeping the reader's settings through Back and Forward, with or without the page cache.
//
// The forms have autocomplete off, because browsers restore values silently, and at no fixed time.
import { all, readControls, writeControls } from "./dom.js";

const RETURNS = ["back_forward"];

/**
 * WebKit resets such a form when it takes the page out of its cache, and sends no event. With the
 * present values as the defaults, that changes nothing.
 * @param {HTMLElement} root
 */
export function holdControls(root) {
  addEventListener("pagehide", () => {
    /** @type {HTMLInputElement[]} */
    const inputs = all(root, "input:not([type=file]), textarea");
    for (const input of inputs) {
      if (["checkbox", "radio"].includes(input.type)) input.defaultChecked = input.checked;
      else input.defaultValue = input.value;
    }
    /** @type {HTMLOptionElement[]} */
    const options = all(root, "option");
    for (const option of options) option.defaultSelected = option.selected;
  });
}

export function rememberControls(/** @type {HTMLElement} */ root, after = RETURNS) {
  const read = () => readControls(root);
  const saved = remember(`controls ${root.id}`, root.dataset.recorded, read, after);
  if (saved) writeControls(root, saved);
}

/**
 * Saves what `read` gives as the reader leaves, for a page that Back loads afresh. With storage
 * blocked, such a page starts from its defaults.
 * @template T
 * @param {string} name
 * @param {unknown} release What another release saved may mean something else, and is ignored.
 * @param {() => T} read Must give what JSON can hold.
 * @param {string[]} [after] The kinds of navigation that bring it back.
 * @returns {T | undefined} What was saved, if one of those has led here.
 */
export function remember(name, release, read, after = RETURNS) {
  // A page can be in the history twice. Not every browser can tell its entries apart.
  const keys = () =>
    [Reflect.get(window, "navigation")?.currentEntry?.key, location.pathname]
      .filter(Boolean)
      .map((place) => `${name} ${place}`);
  addEventListener("pagehide", () => {
    const saved = JSON.stringify({ release, value: read() });
    for (const key of keys()) ifAllowed(() => sessionStorage.setItem(key, saved));
  });
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (!after.includes(arrival?.type)) return undefined;
  const saved = keys()
    .map((key) => ifAllowed(() => JSON.parse(sessionStorage.getItem(key) ?? "null")))
    .find(Boolean);
  return saved?.release === release ? saved?.value : undefined;
}

/**
 * @template T
 * @param {() => T} useStorage
 */
export function ifAllowed(useStorage) {
  try {
    return useStorage();
  } catch {
    return undefined;
  }
}
