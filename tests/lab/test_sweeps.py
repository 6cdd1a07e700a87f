"""The sweep: its runs and its form, in the lab and from Python."""

import base64
import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stability
from stability import sweeping
from stability.charts.sweep import sweep_chart
from stability.errors import InputError
from stability.experiments.definitions.guards import FAILURES, guarded, plain_guard
from stability.experiments.statistics.trials import run_trial
from stability.lab import saved
from stability.lab.sweeps.design import SWEEPABLE
from stability.lab.sweeps.form import from_form, split_values, suggestion, to_form
from stability.lab.sweeps.jobs import carry_out, jobs_for, steps_in
from stability.training.plan import BadBatch, Plan
from stability.training.settings import SPECS, Settings
from tests.lab.reader import OWN_TEXT, SWEEP, Reader
from tests.training.strategies import plans
from tests.training.test_own_guard import REMEMBERING


def swept(do, jobs=np.inf, **form):
    form = SWEEP | {f"sweep_{name}": value for name, value in form.items()}
    return do.train(do("sweep", form)["order"], jobs)


def sweep_in(reply):
    return saved.from_link(reply["link"]).sweep


def carried_out(jobs, start=None):
    for job in jobs:
        done = carry_out(job.plan, job.pause, start, None)
        yield from ((place, done.trial) for place in job.places)
        yield from carried_out(job.then, done.checkpoint)


def assert_as_if_trained_alone(runs):
    found = dict(carried_out(jobs_for(enumerate(runs))))
    assert [found[place] for place in range(len(runs))] == [*map(run_trial, runs)]


@settings(max_examples=10)
@given(plans(12), st.integers(0, 11), st.integers(0, 11))
def test_runs_that_share_a_beginning_end_as_if_trained_alone(plan, fork, step):
    branches = plan, plan.changed(fork, "qk_norm", True)
    runs = [each.changed(step, "lr", rate) for each in branches for rate in (0.003, 50)]
    assert_as_if_trained_alone(runs)


@pytest.mark.parametrize(
    "plan",
    [
        Plan(Settings(steps=12, cycle=2), (BadBatch(3, count=5),)),
        Plan(Settings(steps=12)).guarded(3, REMEMBERING),
        Plan(Settings(steps=12, optimizer="momentum", lr=100, clip=0, schedule="constant")),
    ],
    ids=["memorising", "guarded", "diverging"],
)
def test_so_do_those_whose_state_is_hard_to_hand_on(plan):
    ending_there, fed_there = plan.changed(7, "steps", 7), plan.with_events(BadBatch(7, "x"))
    assert_as_if_trained_alone([fed_there, plan, plan.changed(7, "clip", 0.1), ending_there])


def test_a_shared_beginning_is_trained_once():
    do = Reader(steps=20)
    do("run")
    do("seek", "5")
    do("set", ["qk_norm", "on"])
    reply = swept(do, values="0.01 0.1 0.3", step="12", beside="A")
    assert do.steps_trained == 2 * (5 + 2 * (12 - 5) + 6 * (20 - 12))
    assert steps_in(jobs_for(enumerate(r.plan for r in sweep_in(reply).runs))) == do.steps_trained


def test_it_stops_travels_resumes_and_trains_nothing_twice():
    do = Reader(steps=5)
    assert "4 runs, about" in do("draft", SWEEP)["frame"]["sweep_forecast"]
    assert "to go" in swept(do, jobs=3)["frame"]["sweep_progress"]
    stopped = do("halt")
    assert "3 of 4 runs. Stopped" in stopped["frame"]["sweep_progress"]
    file = base64.b64encode(do("save")["download"][1].encode()).decode()
    for command, value in (("link", stopped["link"]), ("open", file)):
        other = Reader()
        opened = other(command, value)
        assert (sweep_in(opened), opened["sweep"]["action"]) == (sweep_in(stopped), "Resume")
        assert opened["sweep"]["form"].items() <= SWEEP.items()
        whole = other.train(other("resume")["order"])
        assert other.steps_trained == 5
    assert "Read from the link or file: 3." in whole["frame"]["sweep_progress"]
    again = other.train(other("resume")["order"])
    assert (again["link"], again["sweep"]["action"]) == (whole["link"], "")
    swept(other, seeds="3", measure="rise")
    assert other.steps_trained == 2 * 5


def test_a_dot_opens_its_run_and_the_csv_has_its_numbers():
    do = Reader(steps=5)
    do("text", OWN_TEXT)
    dots = swept(do)["frame"]["sweep_chart"]["data"][0]
    rows = list(csv.DictReader(io.StringIO(do("sweep_csv")["download"][1])))
    assert len(rows) == len(dots["y"]) == 4
    for place, height in zip(dots["customdata"], dots["y"], strict=True):
        do("open_run", place)
        run, whole = do.lab.timeline.plan.settings, do.lab.timeline.validation()
        (row,) = (r for r in rows if (float(r["value"]), int(r["seed"])) == (run.lr, run.seed))
        assert {name: float(row[name]) for name in whole._fields} == whole._asdict()
        assert height == pytest.approx(whole.val_loss, rel=1e-5)


def test_no_sweep_is_lost_without_an_offer_to_undo_it():
    do = Reader(steps=5)
    first = sweep_in(swept(do))
    kept = do("preset", "bad-batch")
    assert (sweep_in(kept), "as they were" in kept["frame"]["sweep_progress"]) == (first, True)
    for command, value in (("sweep", SWEEP), ("text", OWN_TEXT), ("link", "preset=healthy")):
        assert "your sweep" in do.ask(command, value)["undo"][1]
        assert sweep_in(do("undo")) == first


def test_results_for_an_order_that_was_replaced_are_not_taken():
    do = Reader(steps=5)
    stale = do("sweep", SWEEP)["order"]
    do("sweep", SWEEP | {"sweep_values": "0.02 0.03"})
    assert not sweep_in(do.train(stale)).trials


def test_a_guards_trial_stands_beside_ours_and_its_link_waits_for_consent():
    assert all(guarded(f.plan, plain_guard(name)) == f.plan for name, f in FAILURES.items())
    reply = Reader()("compare", ["overflow", REMEMBERING])
    # Our recordings have fewer probes, so to borrow them would favour us.
    assert (len(reply["order"]["jobs"]), sweep_in(reply).trials) == (20, {})
    assert "QK-norm" in reply["frame"]["sweep_guards"]
    stranger = Reader()
    assert stranger("link", reply["link"])["consent"] == [REMEMBERING]
    with pytest.raises(InputError, match="holds Python code"):
        stranger("resume")
    assert sweep_in(stranger("without_code")) is None


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("0, 50,  200,", ["0", "50", "200"]),
        ("0,50,200", ["0", "50", "200"]),
        ("0.01,0.03, 1e-1", ["0.01", "0.03", "1e-1"]),
        ("0,05; 0,1", ["0,05", "0,1"]),
        ("500, 1,000", ["500", "1,000"]),
        ("0,05", ["0,05"]),
        ("off,on", ["off", "on"]),
    ],
)
def test_values_are_read_as_people_type_them(typed, parts):
    assert split_values(typed) == parts


@pytest.mark.parametrize("name", SWEEPABLE)
def test_every_setting_can_be_swept_at_its_suggested_values(name):
    form = SWEEP | {"sweep_setting": name, "sweep_values": suggestion(name)}
    sweep = from_form(form, {"A": Plan(Settings(precision="float16"))}, "A")
    assert len({*sweep_chart(sweep).x.labels()}) == len(sweep.values) > 1
    assert to_form(sweep).items() <= form.items()
    assert sweep_chart(sweep).x.title == SPECS[name].title


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"values": ""}, "1 to 8 values, not 0"),
        ({"values": "1 2 3 4 5 6 7 8 9"}, "1 to 8 values, not 9"),
        ({"values": "0.1, fast"}, "“fast” is not a number"),
        ({"values": "0.1, 500"}, "Learning rate must be"),
        ({"values": "0,1, 2"}, "could be one value or more"),
        ({"setting": "steps", "values": "10 40", "step": "30"}, "cannot end at 10"),
        ({"seeds": "21"}, "from 1 to 20"),
        ({"seeds": ""}, "Seeds: The field is empty"),
        ({"step": "80"}, "Step 80 never comes"),
        ({"setting": "steps", "values": "60000"}, "from 1 to 50,000"),
        ({"setting": "loss_scaling", "values": "off on"}, "no effect unless"),
    ],
)
def test_a_form_that_cannot_be_run_says_why_beforehand(form, cause):
    do, form = Reader(), SWEEP | {f"sweep_{name}": value for name, value in form.items()}
    assert cause in do("draft", form)["frame"]["sweep_forecast"]
    with pytest.raises(InputError, match=cause):
        do("sweep", form)
    assert do("look")["sweep"] is None


def test_python_gives_what_training_each_run_would(tmp_path):
    asked = {"seeds": 2, "from_step": 4, "beside": {"qk_norm": True}, "steps": 8}
    result = stability.sweep("lr", np.array([0.01, 0.3]), BadBatch(2), **asked)
    assert len(result.rows) == 8
    for row in result.rows:
        events = BadBatch(2), stability.Change(4, "lr", row["value"])
        run = stability.train(*events, steps=8, seed=row["seed"], qk_norm=row["branch"] == "B")
        assert row["max_score"] == run.validation().max_score
    assert "Final log Z, by learning rate" in repr(result.by("log_z"))
    assert "It takes 6 seeds" in result.finding
    assert result.figure().data[0].marker.color == "#0072b2"
    result.to_csv(tmp_path / "s.csv")
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 9


def test_a_script_needs_no_main_guard_and_shows_its_progress(tmp_path):
    (tmp_path / "s.py").write_text("import stability\nprint(stability.sweep(seeds=2, steps=2))")
    done = subprocess.run([sys.executable, tmp_path / "s.py"], capture_output=True, text=True)
    assert done.stdout.count("Final validation loss, by seed") == 1
    assert "0/2" in done.stderr


def test_python_goes_on_from_where_it_was_interrupted(monkeypatch):
    asked = []

    def trained(jobs, *_):
        asked.append(len(jobs))
        yield from carried_out(jobs[:2])
        if len(jobs) > 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(sweeping, "_trained", trained)
    with pytest.raises(KeyboardInterrupt):
        stability.sweep(seeds=3, steps=2)
    assert [row["seed"] for row in stability.sweep(seeds=3, steps=2).rows] == [1, 2, 3]
    assert asked == [3, 1]


@pytest.mark.parametrize(
    ("arguments", "named", "cause"),
    [
        (("lr", 0.1), {}, "must be a list"),
        (("learning_rate", [0.1]), {}, "no setting called 'learning_rate'; try lr"),
        (("seed", [1, 2]), {}, "varies the seed"),
        (("lr", [0.1]), {"seed": 3}, "takes no seed"),
        (("lr", [0.1]), {"beside": {"lr": 1}}, "swept in both"),
        (("lr", [0.1]), {"measure": "loss"}, "one of val_loss"),
        ((), {"from_step": 5}, "no setting to sweep"),
        (("steps", [5], BadBatch(9)), {}, "would never happen"),
        (("lr",), {}, "1 to 8 values"),
    ],
)
def test_python_names_what_is_wrong(arguments, named, cause):
    with pytest.raises(InputError, match=cause):
        stability.sweep(*arguments, **named)
