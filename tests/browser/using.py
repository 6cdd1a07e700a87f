"""What the browser tests do with a page."""

import time

import pytest
from playwright.sync_api import expect

PATIENCE = 180
"""In seconds: long enough for a whole run in the lab on a busy machine."""
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def repeat(action, until):
    deadline = time.monotonic() + PATIENCE
    while not until():
        assert time.monotonic() < deadline, "What the test waits for never came."
        action()


def wait_out(root, words):
    """Winds an installed clock on until the status line has these words."""
    status = root.locator(".status")
    repeat(lambda: root.page.clock.fast_forward(16_000), until=lambda: words in status.inner_text())


def save_data(page):
    """Python then waits for a click, so the page runs on recordings."""
    page.add_init_script(
        "Object.defineProperty(navigator, 'connection', {value: {saveData: true}})"
    )


def widget(page, name, state=None):
    found = page.locator(f"[data-widget={name}]")
    found.evaluate("figure => figure.closest('details')?.setAttribute('open', '')")
    found.scroll_into_view_if_needed()
    if state:
        expect(found).to_have_attribute("data-state", state)
    return found


def explored(page, name, state=None):
    """A scene's figure, with all that waits behind its button."""
    page.locator(f".scene:has(#{name}) .unfold").evaluate(
        "button => button.ariaExpanded === 'true' || button.click()"
    )
    return widget(page, name, state)


def control(root, name):
    return root.locator(f":is(input, select, textarea)[name={name}]")


def choose(root, name, value):
    root.locator(f"input[name={name}][value='{value}']").check()


def readout(root, name):
    return root.locator(f"output[name={name}]")


def assert_readout(root, name, expected):
    """Against the `Readout` that native NumPy gives."""
    expect(readout(root, name)).to_have_text(expected.text)
    shown = float(readout(root, name).get_attribute("data-value"))
    assert shown == pytest.approx(expected.value, rel=1e-6)


def drawn(root, slot):
    """A chart, once Plotly has drawn it."""
    chart = root.locator(f"[data-slot={slot}]")
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".scatterlayer .trace").first).to_be_attached()
    return chart


def press(root, words):
    root.get_by_role("button", name=words, exact=True).click()


def downloaded(root, button, folder):
    with root.page.expect_download() as pending:
        press(root, button)
    pending.value.save_as(folder / pending.value.suggested_filename)
    return folder / pending.value.suggested_filename


def python_worker(page):
    return next(worker for worker in page.workers if worker.url.startswith("blob:"))


def translate(page):
    """As Chrome does it, now and after every change: «text» in <font>s, and links as copies."""
    page.evaluate("""() => {
        for (const a of document.querySelectorAll("p > a")) a.replaceWith(a.cloneNode(true));
        const spared = "font, script, style, svg, textarea, [translate=no]";
        function translate() {
            const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
            const texts = [];
            while (walker.nextNode()) texts.push(walker.currentNode);
            for (const text of texts) {
                if (!text.data.trim() || text.parentElement.closest(spared)) continue;
                const [outer, inner] = [0, 1].map(() => document.createElement("font"));
                inner.textContent = `«${text.data}»`;
                outer.append(inner);
                text.replaceWith(outer);
            }
        }
        new MutationObserver(translate).observe(document.body, { childList: true, subtree: true });
        translate();
    }""")
