"""Ten seeds in the lab: with as many workers as there are cores, against with one."""

import time
from collections.abc import Iterator
from functools import partial

from playwright.sync_api import Browser

from benchmarks.common import Row, alternate, browsing

ONE_CORE = "Object.defineProperty(navigator, 'hardwareConcurrency', {value: 1})"


def seconds(browser: Browser, address: str, script: str) -> float:
    with browser.new_context() as context:
        context.add_init_script(script)
        page = context.new_page()
        page.goto(address + "lab/")
        page.wait_for_selector("[data-state=live]")
        start = time.perf_counter()
        page.get_by_role("button", name="Run ten seeds").click()
        page.get_by_text("10 of 10 runs").wait_for(timeout=600_000)
        return time.perf_counter() - start


def measure() -> Iterator[Row]:
    with browsing() as (browser, address):
        ways = {"all": "", "one": ONE_CORE}
        timers = {name: partial(seconds, browser, address, each) for name, each in ways.items()}
        many, one = alternate(timers, rounds=3).values()
    result = f"{many / one:.2f} of one worker's time ({many:.1f} s to {one:.1f} s)"
    yield "Ten seeds in the lab, on two cores", result, "0.6 or less"
