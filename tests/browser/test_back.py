"""Leaving a page and going Back, whether the browser kept the page or loads it afresh."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.hosting import FLAGS, browser_on_path
from tests.browser.tabs import Tabs
from tests.browser.test_scenes import read_on, scene_of
from tests.browser.using import control, explored, readout, save_data, widget

NOTE_ARRIVALS = "addEventListener('pageshow', event => { window.cached = event.persisted })"
FOLDS = "[...document.querySelectorAll('main details')].map(fold => fold.open)"


@pytest.fixture(scope="module", params=[True, False], ids=["page cache", "afresh"])
def cached(request):
    return request.param


@pytest.fixture(scope="module")
def tabs(tabs, browser, site, sound_host, cached):
    """Playwright turns the page cache off, and the headless shell has none."""
    if not cached:
        yield tabs
        return
    program = browser_on_path()
    caching = browser.browser_type.launch(
        executable_path=program,
        channel=None if program else "chromium",
        args=FLAGS,
        ignore_default_args=["--disable-back-forward-cache"],
    )
    with caching:
        yield Tabs(caching, site, sound_host)


@pytest.fixture
def arrive(visit, cached):
    """Python starts only where it can come back with its page."""

    def prepare(page):
        page.add_init_script(NOTE_ARRIVALS)
        if not cached:
            save_data(page)

    return lambda path: visit(path, before=prepare)


def leave_and_return(page, elsewhere, cached):
    """The folds must be as they were left."""
    folds = page.evaluate(FOLDS)
    page.evaluate("delete window.cached")
    for address in elsewhere:
        page.goto(address)
    for _ in elsewhere:
        page.go_back(wait_until="commit")
        page.wait_for_function("'cached' in window")
    assert page.evaluate("window.cached") is cached
    assert page.evaluate(FOLDS) == folds


def test_the_chapter(arrive, address, cached):
    page = arrive("")
    row = explored(page, "softmax", "live" if cached else "recorded")
    read_on(scene_of(page, "softmax"), "the race is over")
    control(row, "scale").fill("2")
    for words in ("Momentum’s step against Adam’s", "Does a lower rate cost speed?"):
        page.get_by_text(words).click()
    # A second visit to the chapter, with its folds shut, must not be taken for the first.
    leave_and_return(page, [address + "hosting/", *[address] * (not cached)], cached)
    expect(page.get_by_text("Here it does: the median run")).to_be_in_viewport()
    expect(readout(row, "times")).to_have_text("× 100")
    if cached:
        control(row, "score2").fill("99")
        expect(row.get_by_role("alert").filter(has_text="Score 2 must be")).to_be_visible()


def test_the_lab(arrive, address, cached):
    page = arrive("lab/")
    lab = widget(page, "lab", "live" if cached else "recorded")
    for drawer in ("guard", "sweep"):
        lab.locator(f"[data-drawer={drawer}] > summary").click()
    control(lab, "sweep_values").fill("0.5")
    step = lab.locator("[data-command=step]").first
    if cached:
        step.click()
        expect(readout(lab, "step")).to_have_text("step 1")
    leave_and_return(page, [address + "hosting/"], cached)
    expect(lab.locator(".editor textarea")).to_have_value(re.compile("def on_"))
    expect(control(lab, "sweep_values")).to_have_value("0.5")
    if cached:
        step.click()
        expect(readout(lab, "step")).to_have_text("step 2")
