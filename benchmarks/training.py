"""Training speed: PyTorch, the command, a bare worker, and the lab."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

import torch
from playwright.sync_api import Browser, Page, ViewportSize

from benchmarks.common import SITE, Row, alternate, browsing, instrumented
from stability.model.precision import EXACT, ROUNDINGS
from stability.pytorch.model import adamw, losses
from stability.pytorch.twin import twin
from stability.training.corpus import alice
from stability.training.plan import Plan
from stability.training.runner import Runner
from tests.browser.hosting import published
from tests.browser.test_lab import lab_at

STEPS = 1500
COMMAND_STEPS = 10_000
TALL: ViewportSize = {"width": 1280, "height": 1400}

BARE_LOOP = f"""
import time
from stability.training.plan import Plan
from stability.training.runner import Runner
from stability.training.settings import Settings
from stability.model import products
if PLAIN: products.kernel = None
run = Runner(Plan(Settings(precision=PRECISION)))
for _ in range(200): run.step()
start = time.perf_counter()
for _ in range({STEPS}): run.step()
{STEPS} / (time.perf_counter() - start)
"""
REACHING = "step => bench.reaching(step)"


def pytorch_rate() -> float:
    torch.set_num_threads(1)
    run = Runner(Plan())
    model = twin(run.parameters(), run.options)
    optimizer = adamw(model, 0.99, 0.01)
    start = time.perf_counter()
    for step in range(STEPS):
        ids = torch.from_numpy(alice().batch(1, step))
        optimizer.zero_grad()
        torch.autograd.backward(losses(model(ids[:, :-1]).logits, ids[:, 1:], 0)[1])
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return STEPS / (time.perf_counter() - start)


def command_rate() -> float:
    """Start-up included."""
    command = [f"{sys.prefix}/bin/stability", "train", "--steps", str(COMMAND_STEPS)]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return COMMAND_STEPS / (time.perf_counter() - start)


def worker_rate(
    browser: Browser, address: str, plain: bool = False, precision: str = EXACT
) -> float:
    """Nothing but training steps: no probes, no frames. `plain` is without the SIMD product."""
    code = json.dumps(f"PLAIN, PRECISION = {plain}, {precision!r}{BARE_LOOP}")
    interpreter = published(SITE, "js/interpreter.js").relative_to(SITE).as_posix()
    script = (
        f'import {{ loadPyodide }} from "{address}{interpreter}";'
        f"postMessage((await loadPyodide({{}})).runPython({code}));"
    )
    with browser.new_page() as page:
        instrumented(page).goto(address + "hosting/")
        return float(page.evaluate("script => bench.inWorker(script)", script))


def start_lab(page: Page, address: str, steps: int) -> None:
    instrumented(page).goto(address + lab_at(steps))
    page.wait_for_selector("#lab[data-state=live] [data-slot=chart][role=img]")
    page.evaluate("bench.longestTask = 0")
    page.click("[data-action=run]")


def lab_rate(browser: Browser, address: str, pauses: list[float], tasks: list[float]) -> float:
    """With every chart on the screen."""
    with browser.new_page(viewport=TALL) as page:
        start_lab(page, address, 4000)
        (start, first), (end, last) = (page.evaluate(REACHING, s) for s in (200, 200 + STEPS))
        for wait in (130, 470, 790):
            page.wait_for_timeout(wait)
            pauses.append(page.evaluate("bench.toggle()"))
            page.evaluate("bench.toggle()")
        tasks.append(page.evaluate("bench.longestTask"))
        return float(1000 * (last - first) / (end - start))


def measure() -> Iterator[Row]:
    pauses: list[float] = []
    tasks: list[float] = []
    with browsing() as (browser, address):
        pytorch, command, worker, plain, lab = alternate(
            {
                "pytorch": pytorch_rate,
                "command": command_rate,
                "worker": partial(worker_rate, browser, address),
                "plain": partial(worker_rate, browser, address, plain=True),
                "lab": partial(lab_rate, browser, address, pauses, tasks),
            }
        ).values()
    for label, rate, target in (
        ("in the browser", worker, 1.3),
        ("of `stability train`", command, 2),
    ):
        result = f"{rate / pytorch:.2f} times PyTorch ({rate:.0f} to {pytorch:.0f})"
        yield f"Steps/s {label}", result, f"{target} or more"
    yield (
        "Steps/s in the browser, with the SIMD product",
        f"{worker / plain:.2f} times plain NumPy ({worker:.0f} to {plain:.0f})",
        "1.3 or more",
    )
    yield (
        "The lab's steps/s, all charts drawing",
        f"{lab / worker:.0%} of the bare worker's",
        "80% or more",
    )
    yield (
        "Pause",
        f"{statistics.median(pauses):.0f} ms; at worst {max(pauses):.0f}",
        "200 ms or less",
    )
    yield (
        "Longest main-thread task while training",
        f"{statistics.median(tasks):.0f} ms",
        "(0 means under 50)",
    )


def precision() -> Iterator[Row]:
    with browsing() as (browser, address):
        rates = alternate(
            {
                name: partial(worker_rate, browser, address, precision=name)
                for name in (EXACT, *ROUNDINGS)
            }
        )
    for name in ROUNDINGS:
        rate, exact = rates[name], rates[EXACT]
        result = f"{rate / exact:.2f} of float64's ({rate:.0f} to {exact:.0f})"
        yield f"Steps/s in the browser, in {name}", result, "0.5 or more"


def lab_memory() -> Iterator[Row]:
    """The resident memory of the page's process, which holds the worker too."""
    with browsing() as (browser, address), browser.new_page(viewport=TALL) as page:
        system = browser.new_browser_cdp_session()
        start_lab(page, address, 20_000)
        readings = []
        for step in (5000, 10_000, 15_000, 20_000):
            page.evaluate(REACHING, step)
            page.request_gc()
            processes = system.send("SystemInfo.getProcessInfo")["processInfo"]
            ids = ",".join(str(each["id"]) for each in processes if each["type"] == "renderer")
            sizes = subprocess.check_output(["ps", "-o", "rss=", "-p", ids]).split()
            readings.append(f"{max(map(int, sizes)) / 1000:.0f}")
    yield (
        "The lab's memory at 5, 10, 15 and 20 thousand steps",
        f"{', '.join(readings)} MB",
        "Levels off",
    )
