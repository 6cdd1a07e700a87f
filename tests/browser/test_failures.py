"""When part of the site does not arrive."""

import pytest
from playwright.sync_api import expect

from tests.browser.using import control, readout, widget


@pytest.mark.parametrize(("file", "fault"), [("pyodide.asm.wasm", "missing")])
def test_python_says_why_it_failed_and_a_retry_works(visit, faults, file, fault):
    faults[file] = fault
    root = widget(visit(), "softmax", "failed")
    expect(root.locator(".status")).to_contain_text(file)
    control(root, "scale").fill("1")
    expect(readout(root, "entropy")).to_have_text("0.904")
    faults.clear()
    root.get_by_role("button", name="Retry").click()
    expect(root).to_have_attribute("data-state", "live")
    expect(readout(root, "entropy")).to_have_text("0.904")
