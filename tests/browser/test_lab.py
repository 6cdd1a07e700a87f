"""The lab, used as a reader would."""

import base64
import csv
import json
import zlib
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import stability
from stability.cli import main
from stability.experiments.recording.presets import recording
from stability.lab import saved
from stability.training.corpus import alice
from stability.training.plan import Plan
from stability.training.settings import Settings
from tests.browser.using import (
    PHONE,
    control,
    downloaded,
    drawn,
    press,
    readout,
    repeat,
    save_data,
    widget,
)


def lab_at(steps, step=0):
    plan = Plan(Settings(steps=steps))
    return "lab/#" + saved.to_link(saved.SavedExperiment({"A": saved.SavedBranch(plan, step)}))


def fill_storage(page):
    page.add_init_script("""IDBObjectStore.prototype.put = function () {
        const request = this.get(0);
        this.transaction.abort();
        return request;
    }""")


def value_of(root, name):
    return readout(root, name).get_attribute("data-value")


def test_break_rewind_clip_survive_share_reopen(visit, address, tmp_path):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Rescue it yourself").click()
    lab = widget(page, "lab", "live")
    branches = lab.locator(".branches li")
    expect(readout(lab, "step")).not_to_have_text(f"step {recording('bad-batch').step:,}")
    expect(lab.locator(".caption")).to_contain_text(
        f"Step {recording('bad-batch').step:,}: the run diverged"
    )
    expect(drawn(lab, "chart")).to_contain_text("A diverged")
    assert "NaN" not in lab.inner_text()

    press(lab, "Go back to step 990")
    expect(readout(lab, "step")).to_have_text("step 990")
    control(lab, "clip_on").check()
    expect(branches.last).to_contain_text("As A, but clipping 1 from step 990")
    press(lab, "Run")
    expect(lab.locator(".caption")).to_contain_text("It survived its bad data")
    loss = value_of(lab, "val_loss")
    assert float(loss) < 2.7

    lab.get_by_text("Keep and share").click()
    press(lab, "Copy the link")
    expect(lab.get_by_role("alert")).to_contain_text("Link copied")
    link = page.evaluate("navigator.clipboard.readText()")
    rows = list(csv.DictReader(downloaded(lab, "Export curves as CSV", tmp_path).open()))
    assert [r["clipped"] for r in rows if r["step"] == "1000"] == ["0", "1"]

    page.go_back()
    expect(branches).to_have_count(1)
    page.go_forward()
    expect(branches).to_have_count(2)

    reopened = widget(visit(link.removeprefix(address)), "lab", "live")
    expect(reopened.locator(".branches li")).to_contain_text(
        ["diverged at step", "ended with loss"]
    )
    expect(readout(reopened, "val_loss")).to_have_attribute("data-value", loss)


def test_one_sitting_at_the_lab(visit, address, tmp_path, capsys):
    """Its parts share a page, because Python takes longer to start than any of them to run."""
    lab = widget(visit(lab_at(40, 10)[:-9]), "lab", "live")
    bad_input_changes_nothing(lab, address)
    the_lab_the_command_and_python_agree(lab, address, tmp_path, capsys)
    pausing_and_the_clock(lab, address)
    a_lecturer_sets_an_exercise_and_a_student_hands_it_in(lab, address, tmp_path)


def a_lecturer_sets_an_exercise_and_a_student_hands_it_in(lab, address, tmp_path):
    page, brief = lab.page, lab.locator(".brief")
    page.goto(address + lab_at(30))
    expect(control(lab, "steps")).to_have_value("30")
    lab.get_by_text("Set an exercise").click()
    control(lab, "exercise_title").fill("<i>Week 3</i>")
    control(lab, "exercise_question").fill("Why?")
    control(lab, "allow_seed").check()
    press(lab, "Make the exercise, and copy its link")
    expect(brief).to_contain_text("<i>Week 3</i>")
    made = saved.from_link(page.url.partition("#")[2])
    assert "seed" in made.exercise.allowed

    another = replace(made, exercise=replace(made.exercise, question="Why not?"))
    page.goto(f"{address}lab/#{saved.to_link(another)}")
    expect(brief).to_contain_text("Why not?")
    expect(control(lab, "exercise_question")).to_have_value("Why not?")
    rows = lab.locator("[data-freedom]:visible").evaluate_all(
        "all => all.map(r => r.dataset.freedom)"
    )
    assert sorted(rows) == sorted(made.exercise.allowed)
    expect(lab.locator(":is([data-preset], [data-challenge]):visible")).to_have_count(0)
    control(lab, "qk_norm").check()
    expect(lab.locator(".branches")).to_contain_text("QK-norm on")
    control(lab, "answer").press_sequentially("=So <b>.")
    repeat(
        lambda: page.wait_for_timeout(50),
        until=lambda: saved.from_text(page.url).answer == "=So <b>.",
    )
    page.go_back()
    expect(lab.locator(".branches")).not_to_contain_text("QK-norm on")
    control(lab, "student").fill("Zoë")
    handed = saved.from_file(downloaded(lab, "Hand in", tmp_path).read_bytes())
    assert (handed.student, handed.answer, handed.exercise) == ("Zoë", "=So <b>.", another.exercise)
    press(lab, "Leave the exercise")
    expect(control(lab, "lr")).to_be_visible()
    press(lab, "Undo")
    expect(control(lab, "answer")).to_have_value("=So <b>.")
    page.goto(f"{address}lab/#{saved.to_link(replace(another, answer='A friend’s.'))}")
    expect(control(lab, "answer")).to_have_value("A friend’s.")
    page.go_back()
    expect(control(lab, "answer")).to_have_value("=So <b>.")


def the_lab_the_command_and_python_agree(lab, address, tmp_path, capsys):
    lab.page.goto(address + lab_at(40, 20))
    expect(lab.locator(".caption")).to_contain_text("Step 20:")
    control(lab, "lr").fill("0.02")
    control(lab, "lr").press("Enter")
    press(lab, "Step")
    expect(readout(lab, "step")).to_have_text("step 21")
    lab.get_by_text("Bad batches, drops and forks").click()
    control(lab, "drop_count").fill("7")
    press(lab, "Drop batches")
    control(lab, "bad_text").fill("<i>x")
    press(lab, "Feed a bad batch of")
    expect(readout(lab, "step")).to_have_text("step 40")
    expect(lab.locator(".events")).to_contain_text("bad batch “<i>x” at step 21")

    events = stability.Change(20, "lr", 0.02), stability.Drop(21, 7), stability.BadBatch(28, "<i>x")
    native = stability.train(*events, steps=40).probe()._asdict()
    assert {name: float(value_of(lab, name)) for name in native} == pytest.approx(native, rel=1e-6)
    lab.get_by_text("Keep and share").click()
    file = downloaded(lab, "Save as a file", tmp_path)
    assert main(["train", str(file), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["final"] == native

    press(lab, "Reset")
    expect(readout(lab, "step")).to_have_text("step 0")
    control(lab, "experiment_file").set_input_files(file)
    expect(readout(lab, "step")).to_have_text("step 40")


def pausing_and_the_clock(lab, address):
    page = lab.page
    page.goto(address + "lab/#preset=healthy")
    expect(readout(lab, "step")).to_have_text("step 0")
    press(lab, "Run")
    page.wait_for_function("document.querySelector('[name=clock]').value > 100")
    press(lab, "Pause")
    expect(lab.locator("[data-action=run]")).to_have_text("Run")
    paused = value_of(lab, "step")
    press(lab, "Step")
    expect(readout(lab, "step")).to_have_text(f"step {int(float(paused)) + 1:,}")
    control(lab, "clock").fill("30")
    control(lab, "clock").press("ArrowRight")
    expect(lab.locator(".caption")).to_contain_text("Step 31:")
    native = stability.Timeline(Plan()).train(31).probe()
    assert float(value_of(lab, "entropy")) == pytest.approx(native.entropy, rel=1e-6)
    drawn(lab, "chart").click(position={"x": 46, "y": 100})
    expect(readout(lab, "step")).not_to_have_text("step 31")


def test_own_text_survives_a_reload_and_a_stranger_is_asked_for_it(visit, address):
    text = alice().text[5000:9000]
    page = visit(lab_at(20))
    lab = widget(page, "lab", "live")
    lab.get_by_text("Train on your own text").click()
    control(lab, "own_text").fill("too little")
    press(lab, "Train on this")
    expect(lab.get_by_role("alert")).to_contain_text("too short")
    as_saved = (text.replace("'", "’").replace("\n", "\r\n") + "日").encode("utf-8-sig")
    control(lab, "text_file").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": as_saved}
    )
    expect(lab.get_by_role("alert")).to_contain_text("1 (0.0%) dropped")
    expect(lab.locator(".branches")).to_contain_text("ended with loss")
    loss = value_of(lab, "val_loss")
    assert float(loss) == pytest.approx(stability.train(text=text, steps=20).probe().val_loss)
    page.reload()
    expect(control(lab, "own_text")).to_have_value("too little")
    expect(readout(lab, "val_loss")).to_have_attribute("data-value", loss)

    stranger = widget(visit(page.url.removeprefix(address), before=fill_storage), "lab", "live")
    expect(stranger.locator(".unopened")).to_contain_text("which a link cannot carry")
    press(stranger, "Run")
    expect(stranger.get_by_role("alert")).to_contain_text("which a link cannot carry")
    expect(stranger).to_have_attribute("aria-busy", "true")
    assert stranger.page.url == page.url
    control(stranger, "own_text").fill(text)
    press(stranger, "Train on this")
    expect(readout(stranger, "val_loss")).to_have_attribute("data-value", loss)
    # A first guard starts Python again, which must find the text although it could not be kept.
    stranger.get_by_text("Write your own guard").click()
    expect(control(stranger, "guard_code")).not_to_be_empty()
    press(stranger, "Add it at this step, and run")
    expect(stranger.locator(".branches li")).to_contain_text(["ended with loss", "own guard"])
    expect(stranger.locator("[data-slot=text_in_use]")).to_contain_text("your text")


def bad_input_changes_nothing(lab, address):
    page = lab.page
    expect(lab.get_by_role("alert")).to_contain_text("link is damaged")
    page.goto(address + lab_at(40, 10))
    expect(readout(lab, "step")).to_have_text("step 10")
    control(lab, "lr").fill("-3")
    control(lab, "lr").press("Enter")
    expect(lab.get_by_role("alert")).to_contain_text("must be a number")
    expect(control(lab, "lr")).to_have_value("0.01")
    control(lab, "experiment_file").set_input_files(
        {"name": "a.json", "mimeType": "text/plain", "buffer": b"<html>"}
    )
    expect(lab.get_by_role("alert")).to_contain_text("not a saved experiment")
    assert page.url == address + lab_at(40, 10)


def test_a_challenge_on_a_phone(visit):
    page = visit("lab/", before=save_data, **PHONE)
    lab = widget(page, "lab", "recorded")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    lab.locator("[data-large=max_score]").tap()
    expect(drawn(lab, "chart")).to_contain_text("Largest score")
    press(lab, "Attention collapse")
    expect(lab.locator(".caption")).to_contain_text("attention has collapsed")
    expect(lab).to_have_attribute("data-state", "live")
    expect(lab.locator("[data-large=max_score]")).to_have_attribute("aria-pressed", "true")
    lab.get_by_text("Challenges", exact=True).tap()
    attempt = lab.locator("[data-challenge=survive]")
    attempt.tap()
    expect(lab.get_by_role("alert")).to_contain_text("prediction first")
    lab.get_by_role("radio", name="z-loss").first.check()
    attempt.tap()
    verdict = lab.locator("p[data-slot=verdict]")
    expect(verdict).to_contain_text("wrong. Branch A does not pass: it diverged")
    skip = control(lab, "skip")
    skip.evaluate("box => box.scrollIntoView({block: 'center'})")
    place = skip.bounding_box()["y"]
    skip.tap()
    expect(lab.locator(".branches li")).to_have_count(2)
    assert skip.bounding_box()["y"] == pytest.approx(place, abs=1)
    press(lab, "Run")
    expect(verdict).to_contain_text("Branch B, an idea of your own, passes")

    press(lab, "Leave the exercise")
    lab.get_by_text("Bad batches, drops and forks").tap()
    control(lab, "clock").fill("1390")
    press(lab, "Feed a bad batch of")
    expect(lab.locator("[data-slot=chart]")).to_be_in_viewport(ratio=1)
    control(lab, "own_text").evaluate("() => scrollTo(0, document.body.scrollHeight)")
    lab.locator("[data-command=fork]").focus()
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        clock = lab.locator(".cockpit").bounding_box()
        assert page.locator(":focus").bounding_box()["y"] >= clock["y"] + clock["height"]


def test_a_link_never_shows_another_run_and_no_work_is_lost(visit, faults, tmp_path):
    faults["numpy.tgz"] = "stalled"
    branches = {n: saved.SavedBranch(Plan(Settings(seed=7 + i)), 150) for i, n in enumerate("ABC")}
    page = visit("lab/#" + saved.to_link(saved.SavedExperiment(branches)))
    lab = widget(page, "lab", "recorded")
    expect(lab).to_have_attribute("aria-busy", "true")
    expect(lab.locator(".unopened")).to_contain_text("once Python is ready")
    for part in (".caption", ".branches", "[data-slot=chart]", "[name=lr]"):
        expect(lab.locator(part)).to_be_hidden()
    press(lab, "One bad batch")
    expect(lab.locator(".caption")).to_contain_text("the run diverged")
    expect(control(lab, "optimizer")).to_have_value("momentum")
    page.go_back()
    expect(lab.locator(".caption")).to_be_hidden()

    lab.get_by_text("Keep and share").click()
    del faults["numpy.tgz"]
    rows = list(csv.DictReader(downloaded(lab, "Export curves as CSV", tmp_path).open()))
    assert [row["branch"] for row in rows] == [name for name in "ABC" for _ in range(151)]
    expect(lab).not_to_have_attribute("aria-busy", "true")

    link = page.url
    lab.get_by_role("button", name="Remove branch A").dblclick(delay=100)
    expect(lab.locator(".offer")).to_contain_text("Branch A is removed.")
    press(lab, "Undo")
    expect(lab.locator(".branches li")).to_have_count(3)
    expect(lab.locator(".offer")).to_be_hidden()
    expect(lab.locator("[data-action=run]")).to_be_focused()
    expect(page).to_have_url(link)

    deep = b'{"version": 1, "cursor": ' + b"[" * 5000 + b"]" * 5000 + b"}"
    page.goto(link.partition("=")[0] + "=" + base64.urlsafe_b64encode(zlib.compress(deep)).decode())
    expect(lab.get_by_role("alert")).to_contain_text("nested")
    expect(lab).to_have_attribute("data-state", "live")
