// Keeping the reader's settings through Back and Forward, with or without the page cache.
//
// The forms have autocomplete off, because browsers restore values silently, and at no fixed time.
import { all, readControls, writeControls } from "./dom.js";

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

/** For a page that Back loads afresh. With storage blocked, it starts from its defaults. */
export function rememberControls(/** @type {HTMLElement} */ root) {
  const key = `controls ${location.pathname} ${root.id}`;
  // Values saved by another release of the widget may mean something else, or nothing.
  const release = root.dataset.recorded;
  addEventListener("pagehide", () =>
    ifAllowed(() =>
      sessionStorage.setItem(key, JSON.stringify({ release, controls: readControls(root) })),
    ),
  );
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (arrival?.type !== "back_forward") return;
  const saved = ifAllowed(() => JSON.parse(sessionStorage.getItem(key) ?? "null"));
  if (saved?.release === release) writeControls(root, saved.controls);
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
