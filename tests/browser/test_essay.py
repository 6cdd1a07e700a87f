"""The chapter as a piece: its opening, map, scenes and quiz; and the site's menu and search."""

import re

import pytest
from playwright.sync_api import expect

from stability.widgets import opening, quiz
from tests.browser.using import PHONE, choose, control, press, readout, save_data, widget

PROSE = """() => {
    const runs = [0];
    const walker = document.createTreeWalker(document.querySelector("article"), 5);
    while (walker.nextNode()) {
        const node = walker.currentNode, inside = node.parentElement;
        if (node.matches?.("figure, .scene .passing > p, .locator")) runs.push(0);
        if (node.data && !inside.closest("figure, details, .locator, .headerlink"))
            runs[runs.length - 1] += node.data.match(/\\S*\\w\\S*/g)?.length ?? 0;
    }
    return runs;
}"""
TO_THE_EYE = """paragraph => {
    const held = paragraph.closest(".scene").querySelector(".held");
    const eye = innerWidth > 1000 ? 280 : (held.offsetHeight + 48 + innerHeight) / 2 - 40;
    scrollBy(0, paragraph.getBoundingClientRect().top - eye);
}"""


def test_it_is_short_and_never_long_without_a_picture(visit):
    words = visit(before=save_data).evaluate(PROSE)
    assert sum(words) < 2400
    assert max(words) <= 250


def test_the_opening_plays_and_one_button_leads_through_it(visit):
    page = visit(before=save_data)
    root = widget(page, "opening")
    assert root.locator(".drawn").evaluate("e => getComputedStyle(e).animationName") == "across"
    for button, caption in [
        ("Break it", "all is lost"),
        ("Rescue it", "barely leaves a mark"),
        ("See a real run", "largest runs"),
        ("Start again", "reads Alice"),
    ]:
        expect(root.get_by_role("button", name=button)).to_be_in_viewport(ratio=1)
        press(root, button)
        expect(root.locator(".caption")).to_contain_text(caption)


def test_with_reduced_motion_the_opening_is_still(visit):
    page = visit(before=save_data, reduced_motion="reduce")
    assert page.evaluate("document.getAnimations().filter(each => each.animationName).length") == 0
    expect(page.locator("#opening .sample:visible")).to_contain_text(
        opening.written("broken", 1000).strip()
    )


def test_the_map_lights_a_station_and_shows_real_code(visit):
    root = widget(visit(before=save_data), "step")
    expect(root.locator(".node:has(.failure)")).to_have_text("Batch")
    choose(root, "pin", "clip")
    expect(root.locator(".node:has(.guard)")).to_have_text("Gradient")
    expect(root.locator("pre")).to_contain_text("def clip(gradient")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["laptop", "phone"])
def test_a_figure_stays_by_its_sentence_and_follows_it(visit, options):
    page = visit(before=save_data, **options)
    for link in page.locator("a[data-set]").all():
        link.locator("..").evaluate(TO_THE_EYE)
        place = page.evaluate("scrollY")
        link.dispatch_event("click")
        figure = page.locator(link.get_attribute("href"))
        expect(figure).to_be_in_viewport(ratio=0.7)
        expect(link).to_be_in_viewport()
        expect(figure).not_to_have_attribute("aria-busy", "true")
        assert page.evaluate("scrollY") == place
    # A link ahead of the eye takes the mark with it.
    page.locator("p", has_text="At a scale of 10").evaluate(TO_THE_EYE)
    expect(page.locator("p.current", has_text="At a scale of 10")).to_be_visible()
    page.get_by_role("link", name="At 1,000").dispatch_event("click")
    expect(page.locator("p", has_text="the race is over")).to_have_class("current")
    page.locator("p", has_text="Take one row").evaluate(TO_THE_EYE)
    expect(page.locator("p", has_text="Take one row")).to_have_class("current")

    row = page.locator("#softmax")
    page.locator("p", has_text="At a scale of 10").evaluate(TO_THE_EYE)
    expect(readout(row, "times")).to_have_text("× 10.0")
    control(row, "scale").fill("2")
    last = page.locator("p", has_text="turn on QK-norm")
    last.evaluate(TO_THE_EYE)
    expect(last).to_have_class("current")
    expect(control(row, "scale")).to_have_value("2")


def test_the_quiz_deals_every_failure_and_tells_only_after_both_answers(visit):
    root = widget(visit(before=save_data), "quiz")
    answer, seen = root.locator("[data-answer]"), []
    for _ in quiz.CASES:
        seen.append(answer.get_attribute("data-answer"))
        choose(root, "cause", "healthy")
        expect(answer).to_be_hidden()
        choose(root, "guard", "clip")
        expect(root.get_by_role("link", name="in the lab")).to_be_visible()
        expect(root).to_have_attribute(
            "data-answered", "right" if seen[-1] == "healthy" else "wrong"
        )
        press(root, "Another run")
        expect(answer).not_to_have_attribute("data-answer", seen[-1])
    assert sorted(seen) == sorted(quiz.CASES)
    expect(root.locator(".score")).to_contain_text("1 of 6")


def test_the_menu_is_short(visit):
    menu = visit("hosting/").locator(".menu :is(a, summary):visible")
    expect(menu).to_have_text(
        ["Stability", "Chapter", "Lab", "Evidence", "My run spiked", "Slides", "More"]
    )


def test_search_leads_first_to_the_explanation(visit):
    page = visit("hosting/")
    for words, address in [
        ("QK-norm", "project/#qk-norm"),
        ("z-loss", "project/#z-loss"),
        ("clipping", "project/#clipping"),
        ("qknorm", "project/#qk-norm"),
        ("NaN", "field-guide/#nan-or-an-infinite-loss"),
    ]:
        page.get_by_role("textbox", name="Search").clear()
        page.get_by_role("textbox", name="Search").press_sequentially(words)
        first = page.locator(".md-search-result__item").first.locator("a[href*='#']").first
        expect(first).to_have_attribute("href", re.compile(f"{address}$"))
    expect(page.locator(".md-search__inner")).to_have_css("width", "688px")
    expect(page.get_by_role("button", name="Clear")).to_be_in_viewport(ratio=1)
