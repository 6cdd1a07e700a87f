"""How closely the picture follows a slider, and whether the page jumps."""

from collections.abc import Iterator

import numpy as np
from playwright.sync_api import Page

from benchmarks.common import Row, browsing, instrumented
from tests.browser.using import PHONE, save_data

FRAME_MS = 1000 / 60


def layout_shift(page: Page, address: str) -> float:
    """Summed over loading, going live, and scrolling to the end."""
    page.goto(address)
    page.wait_for_function("!document.querySelector('[data-uses-python]:not([data-state=live])')")
    for top in range(0, page.evaluate("document.body.scrollHeight"), 600):
        page.evaluate(f"scrollTo(0, {top})")
        page.wait_for_timeout(150)
    return float(page.evaluate("bench.shifted"))


def measure() -> Iterator[Row]:
    with browsing() as (browser, address):
        for state in ("recorded", "live"):
            with instrumented(browser.new_page()) as page:
                if state == "recorded":
                    save_data(page)
                page.goto(address, wait_until="networkidle")
                for name in ("softmax", "collapse"):
                    root = page.locator(f"#{name}[data-state={state}]")
                    root.scroll_into_view_if_needed()
                    sweeps = np.array(root.evaluate("root => bench.drag(root)"))
                    frames = np.rint(sweeps / FRAME_MS)
                    last = frames[:, -1]
                    result = (
                        f"{np.mean(frames <= 2):.0%}; a drag's last move within {last.max():.0f}"
                    )
                    yield (
                        f"Slider moves shown within two frames: {name}, {state}",
                        result,
                        "95%, no backlog",
                    )
        shifts = []
        for path in ("", "lab/", "evidence/"):
            for options in ({"viewport": {"width": 1280, "height": 800}}, PHONE):
                with instrumented(browser.new_page(**options)) as page:
                    shifts.append(layout_shift(page, address + path))
        yield "Layout shift, worst of three pages at two widths", f"{max(shifts):.3f}", "Under 0.02"
