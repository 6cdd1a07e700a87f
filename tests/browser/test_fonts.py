"""No layout depends on the fonts of the reader's system."""

import html
import json
import re

import pytest

from tests.browser.using import PHONE, save_data

SAMPLES = """characters => document.querySelector("main").append(...["p", "code"].map(name =>
    Object.assign(document.createElement(name), { id: `our-${name}`, textContent: characters })))"""

BROKEN_NUMBERS = r"""() => [...document.querySelectorAll("[data-widget]")].flatMap(figure => {
    const broken = [], texts = document.createTreeWalker(figure, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const number of texts.currentNode.data.matchAll(/−?\d[\d.,]*\d/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, number.index);
            range.setEnd(texts.currentNode, number.index + number[0].length);
            const lines = new Set([...range.getClientRects()].map(box => Math.round(box.top)));
            if (lines.size > 1) broken.push(`${figure.id}: ${number[0]}`);
        }
    }
    return broken;
})"""

WATCH_SHIFTS = """window.shifted = [];
new PerformanceObserver(list => shifted.push(...list.getEntries().map(entry => entry.value)))
    .observe({ type: "layout-shift", buffered: true });"""


def characters_in(site):
    """Of the pages and of every recorded frame. Formulas have KaTeX's own fonts."""
    pages = (path.read_text(encoding="utf-8") for path in site.rglob("*.html"))
    formula = re.compile(
        r'<math.*?</math>|<span class="m(ord|bin|op|close|rel)[^>]*>[^<]*', re.DOTALL
    )
    frames = (json.loads(path.read_bytes()) for path in site.rglob("frames-*.json"))
    texts = [*(formula.sub("", page) for page in pages), *map(repr, frames)]
    return {c for text in texts for c in set(html.unescape(text)) if c.isprintable()}


@pytest.mark.parametrize("path", ["hosting/", "embed/cap/"])
def test_our_fonts_have_every_character_that_the_site_shows(visit, site, path):
    page = visit(path, before=save_data)
    page.evaluate(SAMPLES, "".join(sorted(characters_in(site) | set("βε₂⁻⁹−×→✓␣↵"))))
    page.evaluate("document.fonts.ready")
    devtools = page.context.new_cdp_session(page)
    devtools.send("DOM.enable")
    devtools.send("CSS.enable")
    root = devtools.send("DOM.getDocument")["root"]["nodeId"]
    for selector, face in [("#our-p", "Inter"), ("#our-code", "Fira Code")]:
        node = devtools.send("DOM.querySelector", {"nodeId": root, "selector": selector})
        used = devtools.send("CSS.getPlatformFontsForNode", node)["fonts"]
        assert [font for font in used if not font["isCustomFont"]] == []
        assert face in max(used, key=lambda font: font["glyphCount"])["familyName"]


@pytest.mark.parametrize("path", ["", "lab/", "evidence/"])
def test_no_number_is_broken_even_with_our_fonts_blocked(visit, path):
    page = visit(path, before=save_data, **PHONE)
    assert page.evaluate(BROKEN_NUMBERS) == []
    # The widest face that a system is likely to fall back on.
    page.add_style_tag(content=':root { --sans: "DejaVu Sans", Verdana; --mono: monospace }')
    page.evaluate("document.querySelector('link[href$=\"fonts.css\"]').remove()")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.evaluate(BROKEN_NUMBERS) == []
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.evaluate(BROKEN_NUMBERS) == []


def test_the_fonts_are_there_for_the_first_paint(visit):
    def prepare(page):
        page.add_init_script(WATCH_SHIFTS)
        # A widget's scripts change its status line, which is no shift of the fonts' making.
        page.route("**/main.js", lambda route: route.fulfill(content_type="text/javascript"))
        page.on("request", lambda r: r.resource_type == "font" and late.append(r.url))

    late = []
    page = visit("embed/softmax/", before=prepare)
    page.evaluate("document.fonts.ready.then(() => new Promise(requestAnimationFrame))")
    assert [url for url in late if not url.startswith("data:")] == []
    assert page.evaluate("shifted") == []
