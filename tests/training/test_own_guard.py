"""A reader's guard, from Python and from the command line."""

import json

import numpy as np
import pytest

import stability
from stability.cli import main
from stability.experiments.statistics.trials import Tally, by_chance
from stability.lab import saved
from stability.paths import PROJECT
from stability.training.own_guard import GuardError
from stability.training.plan import OwnGuard, Plan
from stability.training.settings import Settings

EXAMPLES = PROJECT / "docs/guards"
REMEMBERING = """
import numpy as np
from dataclasses import dataclass

@dataclass
class Count:
    steps: int = 0

count, seen = Count(), []

def on_update(update, context):
    count.steps += 1
    seen.append(context.loss)
    context.memory.setdefault("total", np.zeros(1))[0] += np.random.rand()
    context.log(steps=count.steps)
    return update * (1 + 0.01 * (np.mean(seen) + context.memory["total"][0]))
"""


HIDING_PLACES = {
    "closure": (
        "def make():\n n = 0\n def count():\n  nonlocal n\n  n += 1\n  return n\n return "
        "count\ncount = make()"
    ),
    "function": "def count():\n count.n = getattr(count, 'n', 0) + 1\n return count.n",
    "default": "def count(seen=[]):\n seen.append(0)\n return len(seen)",
    "class": (
        "class C:\n n = 0\n @property\n def p(self): ...\ndef count():\n C.n += 1\n return C.n"
    ),
    "method": (
        "class C:\n n = 0\n def count(self):\n  self.n += 1\n  return self.n\ncount = C().count"
    ),
    "lambda": (
        "import collections\nd = collections.defaultdict(lambda: 0)\ndef count():\n d[0] += "
        "1\n return d[0]"
    ),
    "named tuple": (
        "from typing import NamedTuple\nclass T(NamedTuple):\n n: int = 0\nt = T()\ndef "
        "count():\n global t\n t = T(t.n + 1)\n return t.n"
    ),
}


def hook(line, name="on_gradient"):
    return f"import numpy as np\n\ndef {name}(x, context):\n    {line}\n"


def weights(timeline):
    return timeline.run.state.weights.tobytes()


def test_a_guard_that_changes_nothing_changes_no_bit():
    plain, guarded = (stability.train(steps=30, guard=g) for g in (None, hook("return x")))
    assert weights(plain) == weights(guarded)
    assert guarded.changed() == []


def test_it_acts_before_our_guards_and_its_steps_are_marked():
    run = stability.train(
        steps=6,
        guard=hook(
            "return None if context.step == 2 else x * (1e6 if context.step == 4 else 1e-3)"
        ),
    )
    assert (run.skipped(), run.clipped(), run.changed()) == ([2], [4], [0, 1, 3, 4, 5])
    still = stability.train(steps=5, guard=hook("x[:] = 0; return x", "on_update"))
    assert weights(still) == still.checkpoints[0].weights.tobytes()


def test_going_back_restores_its_memory_its_variables_and_its_random_numbers():
    whole = stability.train(steps=70, guard=REMEMBERING)
    assert whole.curve("guard_steps")[1].tolist() == list(range(1, 71))
    assert weights(whole.fork(37).train()) == weights(whole)
    assert weights(stability.train(steps=70, guard=REMEMBERING)) == weights(whole)
    changed = whole.fork(50, OwnGuard(50, REMEMBERING + "# again")).train()
    assert changed.curve("guard_steps")[1][48:52].tolist() == [49, 50, 1, 2]


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_state_is_restored_wherever_it_hides(place):
    code = HIDING_PLACES[place] + "\n" + hook("context.log(n=count()); return x")
    runs = [stability.train(steps=30, guard=code) for _ in range(2)]
    for run in (*runs, runs[0].fork(27).train()):
        assert run.curve("guard_n")[1].tolist() == list(range(1, 31))


@pytest.mark.parametrize(
    ("code", "words", "line"),
    [
        (
            hook("return x if context.step < 3 else 1 / 0"),
            "at step 3, in line 4.*ZeroDivisionError",
            4,
        ),
        (hook("return x["), "as it was loaded, in line 4.*SyntaxError", 4),
        (hook("return x.reshape(7, 9, 1)"), "line 4.*cannot reshape", 4),
        (hook("context.weights[0] = 1"), "line 4.*read-only", 4),
        (hook("raise SystemExit"), "line 4.*SystemExit", 4),
        (hook("return x[:10]"), r"the shape \(10,\), and not", None),
        (hook("return 3"), "returned int", None),
        (
            hook("context.named(x)['embedding'][0, 0] = np.nan; return x"),
            "NaN.* 1 places, first in embedding",
            None,
        ),
        (hook("context.memory['f'] = (n for n in x); return x"), "memory cannot be kept", None),
        (hook("return x", "on_gradients"), "must define on_gradient or on_update", None),
    ],
)
def test_a_mistake_is_named(code, words, line):
    with pytest.raises(GuardError, match=words) as raised:
        stability.train(steps=5, guard=code)
    assert raised.value.line == line


@pytest.mark.parametrize("name", ["clip_by_value", "six_deviations", "limit_the_update"])
def test_each_example_blunts_a_bad_batch(name):
    options = {"optimizer": "momentum", "lr": 0.5, "schedule": "constant", "clip": 0, "steps": 101}
    plain, guarded = (
        stability.train(stability.BadBatch(100), guard=guard, **options)
        for guard in (None, EXAMPLES / f"{name}.py")
    )
    assert 100 in guarded.skipped() + guarded.changed()
    assert guarded.curve("update_norm")[1][-1] < plain.curve("update_norm")[1][-1] / 2


def test_the_command_takes_a_guard_but_runs_a_files_code_only_when_told(tmp_path, capsys):
    trace = tmp_path / "ran"
    code = hook(f"print('chatter'); open({str(trace)!r}, 'w').close()")
    experiment = saved.SavedExperiment(
        {"A": saved.SavedBranch(Plan(Settings(steps=2)).guarded(0, code))}
    )
    (tmp_path / "e.json").write_text(saved.to_file(experiment))
    assert json.loads((tmp_path / "e.json").read_text())["version"] == 2
    assert main(["train", str(tmp_path / "e.json")]) == 2
    assert "--run-code" in capsys.readouterr().err
    assert not trace.exists()

    (tmp_path / "g.py").write_bytes(b"\xef\xbb\xbf" + code.replace("\n", "\r\n").encode())
    for flags in (
        [tmp_path / "e.json", "--run-code"],
        ["--guard", tmp_path / "g.py", "--steps", 2],
    ):
        assert main(["train", *map(str, flags), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["skipped"] == [0, 1]
    assert trace.exists()


def test_compare_gives_our_own_clippings_row_to_the_bit(tmp_path, capsys):
    code = "from stability.model.arrays import norm\n" + hook(
        "return x * np.minimum(1.0, 1.0 / (norm(x) + 1e-6))"
    )
    (tmp_path / "g.py").write_text(code)
    assert main(["compare", str(tmp_path / "g.py"), "--failure", "bad-batch", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    ours = [trial.loss for trial in Tally.recorded("clip", "bad-batch").trials]
    assert [run["loss"] for run in rows["yours"]["bad-batch"]["runs"]] == ours
    unharmed = [rows[name]["bad-batch"]["unharmed"] for name in ("yours", "clip", "none")]
    assert unharmed == [10, 10, 0]


def test_chance_is_called_a_gap_about_one_time_in_twenty():
    pairs = np.random.default_rng(0).normal(size=(1000, 2, 10))
    assert 0.025 < np.mean([by_chance(*pair)[1] < 0.05 for pair in pairs]) < 0.065
    assert by_chance(pairs[0, 0], pairs[0, 0] + 9) == (-100, 2 / 1024)
    assert by_chance(pairs[0, 0], pairs[0, 0]) == (0, 1)
