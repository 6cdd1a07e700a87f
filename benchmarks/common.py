"""What the benchmarks share."""

import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from stability.paths import PROJECT
from tests.browser.hosting import browser_on_path, serve

Row = tuple[str, str, str]
"""What was measured, the result, and the target."""

SITE = PROJECT / "site"
ROUNDS = 7


def alternate(
    contenders: Mapping[str, Callable[[], float]], rounds: int = ROUNDS
) -> dict[str, float]:
    """Each one's median. They take turns, so that a busy moment falls on all alike."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in results) for name in contenders}


@contextmanager
def browsing(site: Path = SITE) -> Iterator[tuple[Browser, str]]:
    """A browser, and the address of `site`, served with gzip under a sub-path."""
    with serve(site) as address, sync_playwright() as playwright:
        # The whole browser, as readers have it, and not the tests' lighter shell.
        yield playwright.chromium.launch(executable_path=browser_on_path()), address


def instrumented(page: Page) -> Page:
    page.add_init_script(path=Path(__file__).with_name("in_page.js"))
    return page
