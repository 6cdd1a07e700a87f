"""A student's words, when typing, timers and Python's replies come in the worst order."""

from playwright.sync_api import expect

from stability.lab import saved
from stability.lab.exercises import Exercise
from stability.training.plan import Plan
from stability.training.settings import Settings
from tests.browser.hosting import published
from tests.browser.using import control, press, readout, widget

# Typing reaches Python after a pause. From here on, a pause ends only when the test says so.
HOLD_PAUSES = """async module => {
    const [{ QUIET_MS }, wait] = [await import(module), setTimeout];
    window.pauses = [];
    window.setTimeout = (task, ms) => ms === QUIET_MS ? pauses.push(task) : wait(task, ms);
}"""
PRESS_AS_THE_PAUSE_ENDS = """button => {
    button.click();
    for (const end of pauses.splice(0)) end();
}"""
# Resolves to what the field holds once the reply to Step, which knows no such words, is shown.
TYPE_AND_LEAVE_DURING_A_STEP = """(lab, words) => new Promise(done => {
    const field = lab.querySelector("[name=answer]");
    new MutationObserver(() => done(field.value))
        .observe(lab.querySelector("output[name=step]"), { attributeFilter: ["data-value"] });
    lab.querySelector("[data-command=step]").click();
    field.value = words;
    for (const kind of ["input", "change", "focusout"])
        field.dispatchEvent(new Event(kind, { bubbles: true }));
})"""


def exercise_with(answer):
    plan = Plan(Settings(steps=30))
    start, asked = {"A": saved.SavedBranch(plan)}, Exercise("Week 3", "Why?", plan)
    return "lab/#" + saved.to_link(saved.SavedExperiment(start, exercise=asked, answer=answer))


def test_no_letter_is_lost_or_lands_in_another_answer(visit, address, site):
    page = visit(exercise_with("So"))
    lab = widget(page, "lab", "live")
    expect(control(lab, "answer")).to_have_value("So")
    page.evaluate(
        HOLD_PAUSES, address + published(site, "js/lab/address.js").relative_to(site).as_posix()
    )
    a_pause_that_ends_during_undo_empties_nothing(lab)
    assert lab.evaluate(TYPE_AND_LEAVE_DURING_A_STEP, "So it is") == "So it is"
    a_link_opened_while_typing_shows_its_own_answer(lab, address)


def type_on(lab, letters):
    control(lab, "answer").press("End")
    control(lab, "answer").press_sequentially(letters)


def a_pause_that_ends_during_undo_empties_nothing(lab):
    type_on(lab, " it")
    press(lab, "Leave the exercise")
    expect(control(lab, "answer")).to_be_hidden()
    lab.page.wait_for_function("pauses.length > 0")
    lab.get_by_role("button", name="Undo").evaluate(PRESS_AS_THE_PAUSE_ENDS)
    press(lab, "Step")  # Commands are carried out in order, so a late one has come by its reply.
    expect(readout(lab, "step")).to_have_text("step 1")
    expect(control(lab, "answer")).to_have_value("So it")


def a_link_opened_while_typing_shows_its_own_answer(lab, address):
    type_on(lab, " mine")
    typed = control(lab, "answer").input_value()
    lab.page.goto(address + exercise_with("A friend’s"))
    expect(control(lab, "answer")).to_have_value("A friend’s")
    press(lab, "Undo")
    expect(control(lab, "answer")).to_have_value(typed)
