// A scene: a figure that the style sheet holds in place while its paragraphs pass. Here it follows
// them, until the reader takes its controls. The page's scrolling is only ever watched.
import { all, one, readControls, sameControls, setControls, setText } from "./dom.js";

/** Whether `widget` is already in view wherever `link` is. */
export function isHeldBeside(/** @type {HTMLElement} */ widget, /** @type {Element} */ link) {
  const held = widget.closest(".held");
  return held?.parentElement?.contains(link) && getComputedStyle(held).position === "sticky";
}

export function addScene(/** @type {HTMLElement} */ scene) {
  const [held, widget, form] = [".held", "[data-widget]", "form"].map((part) => one(scene, part));
  const paragraphs = all(scene, ".passing > p");
  const { defaults } = JSON.parse(widget.dataset.recorded ?? "");
  // Back may have restored what the reader had set.
  let following = sameControls(defaults, { ...defaults, ...readControls(form) });
  /** @type {HTMLElement | undefined} */
  let read;

  /** The last paragraph to have reached the place where the eye is. */
  function beingRead() {
    const figure = held.getBoundingClientRect();
    const above = figure.width > 0.9 * scene.clientWidth ? Math.min(figure.bottom, innerHeight) : 0;
    const eye = above + (innerHeight - above) * (above ? 0.5 : 0.42);
    return paragraphs.filter((each) => each.getBoundingClientRect().top < eye).at(-1);
  }

  function follow() {
    const next = beingRead() ?? paragraphs[0];
    if (next === read || getComputedStyle(held).position !== "sticky") return;
    const opening = !read && next === paragraphs[0];
    read = next;
    turnTo(next, opening);
  }

  /** Marks `paragraph`, and shows its cue, unless the figure is `asBuilt` and so does already. */
  function turnTo(/** @type {HTMLElement} */ paragraph, asBuilt = false) {
    for (const each of paragraphs) each.classList.toggle("current", each === paragraph);
    const cues = paragraphs.slice(0, paragraphs.indexOf(paragraph) + 1).reverse();
    const cue = cues.map((each) => each.querySelector("[data-set]")).find(Boolean);
    if (!(cue instanceof HTMLElement)) return;
    held.dataset.panel = cue.dataset.panel ?? "";
    if (!following || asBuilt) return;
    widget.dispatchEvent(new Event("pause"));
    setControls(form, JSON.parse(cue.dataset.set ?? ""));
    widget.dataset.runs = cue.dataset.runs ?? "";
    widget.dispatchEvent(new Event("runs"));
  }

  // Only a scene that is on the screen listens, so a jump across the page loads no other's frames.
  new IntersectionObserver((entries) => {
    if (!entries.at(-1)?.isIntersecting) return removeEventListener("scroll", follow);
    addEventListener("scroll", follow, { passive: true });
    follow();
  }).observe(scene);
  form.addEventListener("input", ({ target }) => {
    if (target !== form && !("playing" in widget.dataset)) following = false;
  });
  form.addEventListener("click", ({ target }) => {
    if (/** @type {Element} */ (target).closest("[data-run], [data-zoom]")) following = false;
  });
  widget.addEventListener("led", (event) => {
    follow();
    following = true;
    const link = /** @type {CustomEvent} */ (event).detail;
    const paragraph = paragraphs.find((each) => each.contains(link));
    if (paragraph) turnTo(paragraph);
  });
  new ResizeObserver(() => held.style.setProperty("--height", `${held.offsetHeight}px`)).observe(
    held,
  );

  const unfold = one(scene, ".unfold");
  unfold.addEventListener("click", () => {
    const open = held.classList.toggle("whole");
    unfold.setAttribute("aria-expanded", String(open));
    setText(unfold, open ? "Fewer controls" : "All controls");
    held.scrollIntoView({ block: "start" });
  });
}
