"""The large chart, its pictures, and the line that says what a change would do."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stability.lab.exercises import Exercise
from stability.training.plan import Change
from stability.training.schedules import learning_rate
from stability.widgets.lab.charts import MEASURES
from tests.lab.reader import Reader
from tests.training.test_own_guard import REMEMBERING


def test_any_measure_becomes_the_large_chart_and_a_picture_that_stands_alone():
    do = Reader(steps=10)
    do("guard", REMEMBERING)
    do("set", ["qk_norm", "on"])
    do("edge", "on")
    do("run")
    for name in (*MEASURES, "edge", "guard_steps"):
        reply = do("large", name)
        assert (reply["large"], "<path" in reply["frame"][f"{name}_tile"]) == (name, True)
        picture = do("picture", ["chart", "svg"])["picture"]
        title = reply["frame"]["chart"]["layout"]["title"]["text"]
        assert picture["title"] == [f"{title}, by step"]
        assert picture["figure"]["layout"]["yaxis"]["title"]["text"].startswith(title)
        assert "Branch B (QK-norm on)" in [trace["name"] for trace in picture["figure"]["data"]]
        assert "learning rate 0.01" in picture["foot"][1]
        assert ["QK-norm on" in line for line in picture["foot"]] == [False, True]
    assert do.ask("preset", "healthy")["large"] == "loss"


def test_the_rate_is_drawn_as_it_was_trained_with():
    do = Reader(Change(23, "lr", 0.5), warmup=7, steps=30)
    do("large", "rate")
    (line,) = do("run")["frame"]["chart"]["data"]
    plan = do.lab.timeline.plan
    assert {6, 22, 23, 29} <= set(line["x"])
    rates = [learning_rate(plan.settings_at(int(step)), int(step)) for step in line["x"]]
    assert line["y"] == pytest.approx(rates, rel=1e-5)


MOVES = [("step", None), ("run", None), ("seek", "1"), ("afresh", "on"), ("fork", None)]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(MOVES), max_size=3), st.sampled_from([0.01, 100]), st.booleans())
@example([("run", None)], 0.01, True)
@example([("run", None)], 0.01, False)
@example([("run", None)], 100, True)
@example([("run", None), ("afresh", "on")], 0.01, True)
def test_a_change_does_what_was_said_beforehand(moves, rate, lengthens):
    do = Reader(steps=8, optimizer="momentum", schedule="constant", clip=0, lr=rate)
    for move in moves:
        do.ask(*move)
        do.lab.work(9)
    said, before, clock = do("look")["frame"]["effect"], do.lab.active, do.lab.step
    if lengthens and "More steps extend this one" in said:
        do.ask("set", ["steps", "12"])
        assert (do.lab.active, do.lab.step, do.lab.timeline.plan.steps) == (before, clock, 12)
        return
    if "one of the four" in said:
        assert len(do.lab.branches) == 4
        return
    do("set", ["steps", "12"] if lengthens else ["z_loss_on", "on"])
    after, step = do.lab.active, do.lab.step
    assert ("alters this run" in said) == (after == before)
    assert (f"another run, {after}," in said) == (after != before)
    assert step == clock if "this step" in said else f"step {step}." in said or not clock
    changed = do.lab.timeline.plan.settings_at(step)
    assert changed.steps == 12 if lengthens else changed.z_loss


@pytest.mark.parametrize("allowed", [(), ("steps",)])
def test_more_steps_are_offered_only_where_an_exercise_allows_them(allowed):
    do = Reader(steps=4)
    do("run")
    do.lab.exercise = Exercise("t", "q", do.lab.timeline.plan, allowed)
    assert ("More steps" in do("look")["frame"]["effect"]) == bool(allowed)
