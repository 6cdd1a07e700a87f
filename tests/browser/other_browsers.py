"""The main story in Firefox and WebKitGTK. `make test-browsers` runs it; `make test` does not."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from stability.charts.seeds import lab_link
from stability.experiments.recording.archive import load
from stability.experiments.recording.presets import recording
from tests.browser.test_lab import lab_at

# A widget's inline `oninput` goes when its script has taken over.
NONE_WAITING = """return [...document.querySelectorAll("[data-widget]")].every(root =>
    !root.querySelector("form").oninput && !root.hasAttribute("aria-busy")
    && root.dataset.state == ("usesPython" in root.dataset ? "live" : "recorded"))"""
# WebKit resets a cached page's forms in a task of their own, so let that run first.
CONTROLS_AND_CAPTIONS = """requestAnimationFrame(() => setTimeout(() => arguments[0](
    [...document.querySelectorAll("[data-widget]")].map(root => [
        [...root.querySelectorAll("input, select")].map(input => [input.value, input.checked]),
        root.querySelector(".caption").textContent,
    ]))))"""


def on_path(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.fail(f"Install {names[0]}.")


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = on_path("firefox-esr", "firefox")
    options.set_preference("browser.privatebrowsing.autostart", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(on_path("geckodriver")))


def webkit():
    service = webdriver.WebKitGTKService(on_path("WebKitWebDriver"))
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


@pytest.fixture(params=[firefox, webkit])
def driver(request):
    with request.param() as started:
        started.set_window_size(1280, 1000)
        yield started


def test_read_break_rescue_and_reopen(driver, address, tmp_path):
    def find(selector):
        found = driver.find_element(By.CSS_SELECTOR, selector)
        driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def wait_for(selector, words=""):
        script = "return document.querySelector(arguments[0])?.textContent.includes(arguments[1])"
        WebDriverWait(driver, 120).until(
            lambda _: driver.execute_script(script, selector, words), selector
        )

    def settled():
        """Each widget's controls and caption, once none is waiting."""
        WebDriverWait(driver, 120).until(lambda _: driver.execute_script(NONE_WAITING))
        return driver.execute_async_script(CONTROLS_AND_CAPTIONS)

    driver.get(address)
    wait_for("#collapse[data-state=live]")
    find(".scene:has(#collapse) .unfold").click()
    find("[name=text]").send_keys(Keys.END + " cat")
    wait_for("#collapse .remark", "last 8")
    # Each letter redraws the grid, so a handle on it could go stale between two commands.
    grid = driver.execute_script(
        "return document.querySelector('.head-grid').getBoundingClientRect().toJSON()"
    )
    assert grid["width"] > 100
    assert grid["height"] == pytest.approx(grid["width"], abs=3)
    driver.save_screenshot(tmp_path / "chapter.png")
    find("[name=scale]").send_keys(Keys.END)
    wait_for("#softmax output[name=gradient]", "1.9×10⁻²²")
    find("[value=close]").click()
    wait_for("#spike .js-plotly-plot", "diverges at")

    figures = settled()
    driver.get(address + "evidence/")
    find("#rates [value=max_score]").click()
    evidence = settled()
    driver.back()
    assert settled() == figures
    driver.forward()
    assert settled() == evidence

    driver.get(address + "lab/#preset=bad-batch")
    wait_for("#lab[data-state=live] [data-action=run]", "Replay")
    # The very step that Chromium and Node reach: WebAssembly rounds alike everywhere.
    wait_for("#lab .caption", f"Step {recording('bad-batch').step:,}: the run diverged")
    find("[data-slot=rewind] button").click()
    wait_for("output[name=step]", "step 990")
    find("[name=clip_on]").click()
    wait_for(".branches", "As A, but clipping")
    find("[data-action=run]").click()
    wait_for("#lab .caption", "It survived")
    loss = find("output[name=val_loss]").get_attribute("data-value")
    lab = settled()
    driver.get(address + "results/")
    driver.back()
    wait_for(f"[data-state=live] output[name=val_loss][data-value='{loss}']")
    assert settled() == lab
    driver.refresh()
    wait_for(f"[data-state=live] output[name=val_loss][data-value='{loss}']")
    wait_for("[data-slot=chart].js-plotly-plot", "A diverged")
    driver.save_screenshot(tmp_path / "lab.png")

    driver.get(address + "results/")
    driver.get(address + lab_at(20))
    wait_for("#lab[data-state=live]")
    find("[data-drawer=sweep] > summary").click()
    wait_for("[data-slot=sweep_forecast]", "30 runs")
    find("[data-action=sweep]").click()
    wait_for(".study-progress", "30 of 30 runs")

    find(".md-search__input").send_keys("qknorm")
    wait_for(".md-search-result__item", "QK-norm")

    # A chaotic run that no preset shortens.
    driver.get(address + lab_link("zclip-against-spike", 3))
    wait_for(f".result data[value='{load('zclip-against-spike').seed(3).whole.val_loss!r}']")
