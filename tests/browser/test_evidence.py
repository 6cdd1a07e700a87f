"""The evidence page's figures, against native NumPy."""

import re

import pytest
from playwright.sync_api import expect

from stability.charts.seeds import lab_link
from stability.experiments.recording.archive import load
from stability.experiments.statistics import tallies
from stability.widgets.widget import find
from tests.browser.using import control, drawn, readout, save_data, widget


def words(html):
    return re.sub("<[^>]+>", "", html).replace("&#x27;", "'")


def unfold(page):
    page.locator("details.closer").evaluate_all("folds => folds.forEach(f => f.open = true)")


def test_every_link_in_the_prose_shows_the_frame_that_python_gives(visit):
    page = visit("evidence/", reduced_motion="reduce")
    unfold(page)
    links = page.locator("a[data-set]:not([data-play])").all()
    assert len(links) > 8
    chosen = {}
    for link in links:
        name, values = link.evaluate("a => [a.hash.slice(1), JSON.parse(a.dataset.set)]")
        chosen[name] = chosen.get(name, find(name).defaults) | values
        link.click()
        caption = find(name).frame(chosen[name])["caption"]
        expect(page.locator(f"#{name} .caption")).to_have_text(words(caption))


def test_the_soft_caps_player_plays(visit):
    page = visit("evidence/")
    page.get_by_text("Watch it happen").click()
    page.get_by_role("link", name="Watch the scores slide").click()
    expect(readout(page.locator("#cap"), "flat")).to_have_text("0%")
    expect(readout(page.locator("#cap"), "flat")).to_have_text("50%")


def test_the_keyboard_reaches_the_link_that_a_dot_of_the_map_has(visit, address):
    page = visit("evidence/", before=save_data)
    figure = widget(page, "rates")
    figure.locator("summary").press("Enter")
    figure.locator("details a").nth(3).press("Enter")
    expect(page).to_have_url(address + lab_link("none-at-0.1", 4))


@pytest.mark.long
def test_a_dot_of_the_map_and_a_cell_of_the_table_end_in_the_lab_on_exactly_their_numbers(visit):
    page = visit("evidence/")
    cell = page.get_by_role("row", name="Clipping alone").first.get_by_role("link").first
    cells_link = cell.evaluate("link => link.href")
    series = find("rates").frame(find("rates").defaults)["chart"].series
    place = [lab_link("none-at-0.1", 1) in each.links for each in series].index(True)
    dots = drawn(widget(page, "rates"), "chart").locator(".trace").nth(place).locator(".point")
    boxes = [dot.bounding_box() for dot in dots.all()]
    assert len(boxes) == 10
    seed, box = max(enumerate(boxes, start=1), key=lambda pair: pair[1]["y"])
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
    lab = widget(page, "lab", "live")
    expect(control(lab, "seed")).to_have_value(str(seed))
    expect(control(lab, "lr")).to_have_value("0.1")
    expect(readout(lab, "step")).to_have_text("step 2,000")
    assert float(readout(lab, "max_score").get_attribute("data-value")) > 1000
    recorded = load("none-at-0.1").seed(seed).whole.val_loss
    expect(lab.locator(".result data")).to_have_attribute("value", repr(recorded))
    a_cell_of_the_table_ends_on_its_number_with_the_edge_shown(lab, cells_link)


def a_cell_of_the_table_ends_on_its_number_with_the_edge_shown(lab, link):
    lab.page.goto(link)
    rise = lab.locator(".result data")
    expect(rise).to_have_text(f"{tallies.rises('clip', 'same-batch').values[0]:.2f}")
    expect(lab.locator(".caption")).to_contain_text("No data is to blame")
    lab.get_by_text("look closer").click()
    control(lab, "edge").check()
    curve = lab.locator("[data-large=edge] path").first
    expect(curve).to_have_attribute("d", re.compile(r"( -?\d+){40}"))
    expect(drawn(lab, "chart")).to_contain_text("Rate × sharpness")
