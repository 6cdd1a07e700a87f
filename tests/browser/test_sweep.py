"""A sweep in the lab, and taking its figure away."""

import csv
from xml.etree import ElementTree

from PIL import Image
from playwright.sync_api import expect

from stability.lab import saved
from tests.browser.test_lab import lab_at
from tests.browser.using import control, downloaded, drawn, press, readout, repeat, widget

# In the page, as the rest could be done before a click from outside arrived.
STOP_MIDWAY = """() => {
    if (!(document.querySelector(".study progress")?.value > 0)) return false;
    document.querySelector("[data-action=go-on]").click();
    return true;
}"""


def words_in(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def test_a_sweep_stops_survives_a_reload_resumes_opens_a_run_and_is_saved(visit, address, tmp_path):
    page = visit(lab_at(150))
    lab = widget(page, "lab", "live")
    study, workers = lab.locator(".study"), len(page.workers)
    lab.get_by_text("Sweep a setting").click()
    control(lab, "sweep_values").fill("0.01, fast")
    expect(lab.locator("[data-slot=sweep_forecast]")).to_contain_text("“fast” is not a number")
    control(lab, "sweep_values").fill("0,01; 3")
    control(lab, "sweep_step").fill("60")
    control(lab, "sweep_seeds").fill("7")
    expect(lab.locator("[data-slot=sweep_forecast]")).to_contain_text("14 runs, about")
    press(lab, "Run the sweep")
    page.wait_for_function(STOP_MIDWAY)
    expect(study).to_contain_text("Stopped")
    done = len(saved.from_text(page.url).sweep.trials)

    page.reload()
    expect(study).to_contain_text(f"{done} of 14 runs. Stopped")
    expect(control(lab, "sweep_values")).to_have_value("0.01, 3")
    dots = drawn(lab, "sweep_chart").locator(".point")
    expect(dots).to_have_count(done)
    page.goto(address + "lab-guide/")
    page.go_back()
    expect(lab).to_have_attribute("data-state", "live")
    expect(study).to_contain_text(f"{done} of 14 runs. Stopped")
    press(lab, "Resume")
    expect(dots).to_have_count(14)
    expect(study).to_contain_text("More than chance: compared with learning rate 0.01")
    repeat(lambda: page.wait_for_timeout(50), until=lambda: len(page.workers) <= workers)

    control(lab, "sweep_measure").select_option("max_score")
    expect(study.locator(".gtitle")).to_have_text("Final largest score")
    rows = list(csv.DictReader(downloaded(study, "Save CSV", tmp_path).open()))
    picture = words_in(downloaded(study, "Save SVG", tmp_path))
    for words in ("by learning rate", "from step 60", "Median", "150 steps", "Gaps are judged"):
        assert words in picture
    assert Image.open(downloaded(study, "Save PNG", tmp_path)).width == 2000

    highest = max(rows, key=lambda row: float(row["max_score"]))
    drawn(lab, "sweep_chart")
    x, y = min(
        dots.evaluate_all("""dots => dots.map(dot => {
            const { x, y, width, height } = dot.getBoundingClientRect();
            return [x + width / 2, y + height / 2];
        })"""),
        key=lambda place: place[1],
    )
    page.mouse.click(x, y)
    expect(readout(lab, "step")).to_have_text("step 150")
    expect(control(lab, "seed")).to_have_value(highest["seed"])
    expect(lab.locator(".result data")).to_have_attribute("value", highest["val_loss"])
    lab.get_by_text("Save this chart").click()
    picture = words_in(downloaded(lab.locator(".chart-options"), "Save SVG", tmp_path))
    for words in ("Largest score, by step", "Branch B", "learning rate 3 from step 60"):
        assert words in picture
