"""When part of the site does not arrive, or the worker dies."""

import json
import re
from itertools import product

import pytest
from playwright.sync_api import expect

from stability.lab import saved
from tests.browser.hosting import FLAGS, browser_on_path, published
from tests.browser.test_lab import lab_at
from tests.browser.using import (
    choose,
    control,
    drawn,
    press,
    python_worker,
    readout,
    save_data,
    wait_out,
    widget,
)


def test_each_file_that_python_needs_is_named_when_it_fails(visit, faults, site):
    manifest = json.loads(published(site, "python/manifest.json").read_text())
    files = [
        "manifest.json",
        *(a.rpartition("/")[2] for a in manifest["modules"] + manifest["start"]),
    ]
    faults["manifest.json"] = "missing"
    page = visit("embed/softmax/")
    root = widget(page, "softmax", "failed")
    network = page.context.new_cdp_session(page)
    for file, fault in product(files, ["missing", "truncated"]):
        faults.clear()
        faults[file] = fault
        network.send("Network.clearBrowserCache")
        press(root, "Retry")
        expect(root.locator(".status")).to_contain_text(
            f"{file} {'is' if fault == 'missing' else 'arrived'}"
        )
    control(root, "scale").fill("1")
    expect(readout(root, "entropy")).to_have_text("0.904")
    faults.clear()
    press(root, "Retry")
    expect(root).to_have_attribute("data-state", "live")
    expect(readout(root, "entropy")).to_have_text("0.904")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("spike", "plotly-cartesian.min.js"),
        ("spike", "plotly-template.json"),
        ("spike", "frames-0-1.json"),
        ("collapse", "baseline-high.checkpoints.npz"),
        ("lab", "healthy.npz"),
    ],
)
def test_a_data_file_is_named_and_a_retry_works(visit, faults, name, file):
    faults[file] = "missing"
    # The browser reports half a script as an exception, which the page has no way to catch.
    throws = "Unexpected end of input" if file.endswith(".js") else None
    page = visit(f"embed/{name}/", before=save_data if name == "spike" else None, throws=throws)
    root = widget(page, name, "failed")
    status = root.locator(".status")
    expect(status).to_contain_text(file)
    faults[file] = "truncated"
    with page.expect_response(lambda response: response.ok and file in response.url):
        press(root, "Retry")
    expect(root).to_have_attribute("data-state", "failed")
    expect(status).to_contain_text(re.compile(f"{file}( arrived|, could not)"))
    faults.clear()
    press(root, "Retry")
    expect(root).to_have_attribute("data-state", "recorded" if name == "spike" else "live")
    if name == "spike":
        choose(root, "view", "close")
        expect(drawn(root, "loss")).to_contain_text("diverges at")


def test_a_worker_that_dies_mid_run_loses_nothing(visit):
    page = visit(lab_at(50_000, 5), clock=True)
    lab = widget(page, "lab", "live")
    lab.get_by_text("Bad batches, drops and forks").click()
    press(lab, "Feed a bad batch of")
    page.wait_for_function("document.querySelector('[name=clock]').value > 100")
    worker = python_worker(page)
    with worker.expect_event("close"):
        worker.evaluate("setTimeout(close)")
    wait_out(lab, "Python is slow")
    reached = readout(lab, "step").inner_text()
    press(lab, "Restart Python")
    assert saved.from_link(page.url.partition("#")[2]).branches["A"].plan.bad_steps == [5]
    expect(lab).to_have_attribute("data-state", "live")
    expect(lab.locator(".caption")).to_contain_text("Step")
    expect(readout(lab, "step")).to_have_text(reached)
    expect(lab.locator(".events")).to_contain_text("bad batch “@” at step 5")
    assert len([worker for worker in page.workers if worker.url.startswith("blob:")]) == 1


def test_missing_scripts_are_owned_up_to(visit, faults):
    faults["paint.js"] = "missing"
    expect(widget(visit(), "softmax").locator(".status")).to_contain_text("scripts did not load")


def test_training_works_with_all_storage_blocked(browser, address, tmp_path):
    (tmp_path / "Default").mkdir()
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "Default/Preferences").write_text(json.dumps(blocked))
    options = {
        "executable_path": browser_on_path(),
        "channel": "chromium",
        "args": FLAGS,
        "service_workers": "block",
    }
    with browser.browser_type.launch_persistent_context(tmp_path, **options) as context:
        page = context.new_page()
        page.goto(address + lab_at(20, 20))
        assert (
            page.evaluate("() => { try { localStorage } catch { return 'blocked' } }") == "blocked"
        )
        expect(widget(page, "lab", "live").locator(".branches")).to_contain_text("ended with loss")
