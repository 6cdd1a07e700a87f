"""A sweep, in the lab and from Python: on every core, against on one."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product

from playwright.sync_api import Browser

import stability
from benchmarks.common import Row, alternate, browsing

ONE_CORE = "Object.defineProperty(navigator, 'hardwareConcurrency', {value: 1})"
RATES, SEEDS, SHARED = (0.01, 0.03, 0.1), 6, 1500


def in_the_lab(browser: Browser, address: str, script: str = "", from_step: int = 0) -> float:
    with browser.new_context() as context:
        context.add_init_script(script)
        page = context.new_page()
        page.goto(address + "lab/")
        page.wait_for_selector("[data-state=live]")
        page.get_by_text("Sweep a setting").click()
        form = {"values": " ".join(map(str, RATES)), "seeds": SEEDS, "step": from_step}
        for name, value in form.items():
            page.fill(f"[name=sweep_{name}]", str(value))
        start, runs = time.perf_counter(), len(RATES) * SEEDS
        page.get_by_role("button", name="Run the sweep").click()
        # Playwright's own waiting searches the page again and again, on a core that is needed.
        page.wait_for_function(
            "done => document.querySelector('.study-progress').textContent.includes(done)",
            arg=f"{runs} of {runs} runs",
            polling=100,
            timeout=600_000,
        )
        return time.perf_counter() - start


def from_python(workers: int | None) -> float:
    start = time.perf_counter()
    stability.sweep("lr", RATES, seeds=SEEDS, workers=workers)
    return time.perf_counter() - start


def in_a_loop() -> float:
    start = time.perf_counter()
    for rate, seed in product(RATES, range(1, SEEDS + 1)):
        stability.train(lr=rate, seed=seed).validation()
    return time.perf_counter() - start


def _share(seconds: float, other: float, of: str) -> str:
    return f"{seconds / other:.2f} of {of} ({seconds:.1f} s to {other:.1f} s)"


def measure() -> Iterator[Row]:
    with browsing() as (browser, address):
        lab = partial(in_the_lab, browser, address)
        ways = {"all": lab, "one": partial(lab, ONE_CORE), "late": partial(lab, from_step=SHARED)}
        many, one, late = alternate(ways, rounds=3).values()
    yield "A sweep in the lab", _share(many, one, "one worker's time"), "0.55 or less"
    yield f"The same, from step {SHARED:,}", _share(late, many, "its time from step 0"), ""
    ways = {"all": partial(from_python, None), "one": partial(from_python, 1)}
    many, one, loop = alternate({**ways, "loop": in_a_loop}, rounds=3).values()
    yield "`stability.sweep`", _share(many, one, "one worker's time"), "0.55 or less"
    yield "The same, against a loop over `stability.train`", _share(many, loop, "its time"), ""
