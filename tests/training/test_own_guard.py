"""A reader's guard, from Python and from the command line."""

import copy
import gc
import json
import pickle
import random
import subprocess
import sys
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest

import stability
from stability.cli import main
from stability.experiments.statistics.trials import Tally
from stability.lab import saved
from stability.paths import PROJECT
from stability.site.pyodide import Pyodide
from stability.training.own_guard import GuardError, vet
from stability.training.plan import OwnGuard, Plan
from stability.training.settings import Settings
from stability.training.timeline import Timeline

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
    "private": "__seen = []\ndef count():\n __seen.append(0)\n return len(__seen)",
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
    "dataclass": (
        "from dataclasses import *\n@dataclass\nclass D:\n n: list = field(default_factory=list)\n"
        "d = D()\ndef count() -> int:\n d.n.append(0)\n return len(d.n)"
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
def test_state_is_restored_wherever_it_hides(place, pyodide):
    code = HIDING_PLACES[place] + "\n" + hook("context.log(n=count()); return x")
    runs = [stability.train(steps=30, guard=code) for _ in range(2)]
    for run in (*runs, runs[0].fork(27).train()):
        assert run.curve("guard_n")[1].tolist() == list(range(1, 31))
    # The browser's Python is a later one, with other machinery in its classes.
    forked = "__import__('stability').train(steps=2, guard=code).fork(1).train().curve('guard_n')"
    [(_, counted)] = pyodide.stream(eval, forked, {"code": code})
    assert counted.tolist() == [1, 2]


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
        (hook("context.weights[0] = 1; return x"), "line 4.*read-only", 4),
        (hook("raise SystemExit; return x"), "line 4.*SystemExit", 4),
        (hook("return int('\x1b')"), r"“return int\('\\x1b'\)”", 4),
        (hook("raise OSError('\\x1b[2J\\n'); return x"), r"OSError: \\x1b\[2J\\n$", 4),
        (hook("x *= 2"), "on_gradient has no return.*line 3, “def on_gradient", 3),
        (hook("def inner(): return x", "f") + "on_update = f", "on_update has no return", 3),
        ("class G:\n def __call__(s, x, c): x *= 2\non_update = G()", "has no return", 2),
        (hook("if context.step: return x[1:]\n    return x"), "At step 1.*the shape", 3),
        (
            hook("context.memory[context.step] = lambda a=np.zeros(200_000): a; return x"),
            "memory is over 5 MB",
            None,
        ),
        (hook("return x[:10]"), r"the shape \(10,\), and not.*line 4", 4),
        (hook("return 3"), "returned int", 4),
        (
            hook("context.named(x)['embedding'][0, 0] = np.nan; return x"),
            "NaN.* 1 places, first in embedding",
            4,
        ),
        (hook("context.memory['f'] = (n for n in x); return x"), "memory cannot be kept", None),
        (hook("return x", "on_gradients"), "must define on_gradient or on_update", None),
    ],
)
def test_a_mistake_is_named(code, words, line):
    with pytest.raises(GuardError, match=words) as raised:
        stability.train(steps=5, guard=code)
    assert raised.value.line == line


def test_a_run_with_a_guard_can_be_copied_and_sent_to_another_process():
    whole = stability.train(steps=30, guard=REMEMBERING)
    assert weights(copy.deepcopy(whole).fork(27).train()) == weights(whole)
    sent = pickle.loads(pickle.dumps(whole))
    assert sent.history == whole.history
    with pytest.raises(GuardError, match="only in the process that trained it"):
        sent.fork(27)


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Writes the modules `helper`, and `helper_2` if it is given."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(source, second=""):
        (tmp_path / "helper.py").write_text(source)
        (tmp_path / "helper_2.py").write_text(second)

    yield write
    for name in ("helper", "helper_2"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.rand()",
        "rand()",
        "random.random()",
        "np.random.default_rng().random()",
        "random.Random().random()",
    ],
)
def test_random_numbers_repeat_and_leave_the_callers_alone(draw, helper):
    helper(f"import random, numpy as np\nfrom numpy.random import rand\ndef draw(): return {draw}")
    code = "from helper import draw\n" + hook("context.log(a=draw(), b=draw()); return x")

    def callers():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = callers()
    first, again, other = (stability.train(steps=3, seed=seed, guard=code) for seed in (1, 1, 2))
    assert callers() == before
    assert first.history == again.history == first.fork(2).train().history
    assert (
        len({n for run in (first, other) for c in "ab" for n in run.curve(f"guard_{c}")[1]}) == 12
    )
    assert eval(draw, vars(sys.modules["helper"])) != eval(draw, vars(sys.modules["helper"]))


def test_numpys_random_numbers_are_seeded_at_the_step_that_first_imports_them():
    code = hook("context.log(n=context.step and np.random.rand()); return x")
    script = f"""
import sys, numpy, stability
assert "numpy.random" not in sys.modules
print(stability.train(steps=2, guard={code!r}).curve("guard_n")[1][1], numpy.random.rand())
"""
    outputs = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    guards, callers = zip(*(map(float, each.split()) for each in outputs), strict=True)
    assert set(guards) == {stability.train(steps=2, guard=code).curve("guard_n")[1][1]}
    assert callers[0] != callers[1]


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_state_in_a_helper_module_is_an_error(place, helper):
    helper(HIDING_PLACES[place])
    with pytest.raises(GuardError, match=r"helper\.\w+ was found changed at step 0"):
        stability.train(steps=2, guard="from helper import count\n" + hook("count(); return x"))


@pytest.mark.parametrize(
    ("top", "line", "words"),
    [
        ("", "import helper; helper.count()", r"helper_2\.seen was found changed at step 0"),
        ("from helper_2 import seen", "seen.append(0)", r"helper_2\.seen was found changed"),
        ("import helper; helper.count()", "pass", "changed as it was loaded"),
        ("import helper; helper.n = (n for n in ())", "pass", r"helper\.n cannot be kept"),
    ],
)
def test_a_helper_is_watched_however_it_is_reached(top, line, words, helper):
    helper("def count():\n import helper_2\n helper_2.seen.append(0)", "seen = []")
    with pytest.raises(GuardError, match=words):
        stability.train(steps=2, guard=f"{top}\n" + hook(f"{line}; return x"))


def test_a_helper_may_hold_constants_and_make_what_the_guard_remembers(helper):
    helper("STEP = 1\ndef make(seen):\n return lambda: seen.append(STEP) or sum(seen)")
    code = "import helper\ncount = helper.make([])\n" + hook("context.log(n=count()); return x")
    ones = stability.train(steps=27, guard=code)
    assert ones.fork(26).train().curve("guard_n")[1].tolist() == list(range(1, 28))
    sys.modules["helper"].STEP = 2
    assert stability.train(steps=2, guard=code).curve("guard_n")[1].tolist() == [2, 4]
    with pytest.raises(GuardError, match=r"helper\.STEP was found changed"):
        ones.fork(26)


@pytest.mark.parametrize(
    "line",
    [
        "context.memory['last'] = lambda: (x, context)",
        "box = context.memory.setdefault('box', [0]); box[0] = lambda: (x, box)",
    ],
)
def test_a_closure_is_freed_with_the_last_state_that_holds_it(line):
    code = hook(f"{line}; return x")
    run = Timeline(Plan().guarded(0, code)).train(26)
    tracemalloc.start()
    try:
        run.train(49)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 10 * run.run.state.weights.nbytes


def test_in_pyodide_a_guard_that_allocates_without_end_is_stopped_and_its_memory_freed(pyodide):
    hog = "held = []\nwhile True: held.append(__import__('numpy').empty(10**7))\n"
    with pytest.raises(GuardError, match=r"line 2.*ran out of memory"):
        list(pyodide.stream(vet, hog))
    training = "__import__('stability').train(steps=2, guard=code).step"
    later = "held = []\n" + hook("while len(held) < 99: held.append(np.empty(10**7))\n    return x")
    with pytest.raises(GuardError, match=r"at step 0, in line 5.*ran out of memory"):
        list(pyodide.stream(eval, training, {"code": later}))
    modest = hook("return x + np.empty(5 * 10**7)[:0].sum()")
    assert list(pyodide.stream(eval, training, {"code": modest})) == [2]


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
    code = hook(f"print('chatter'); open({str(trace)!r}, 'w').close(); return None")
    experiment = saved.SavedExperiment(
        {"A": saved.SavedBranch(Plan(Settings(steps=2)).guarded(0, code))}
    )
    (tmp_path / "e.json").write_text(saved.to_file(experiment))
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


@pytest.fixture
def compare_shares_pyodide(pyodide, monkeypatch):
    monkeypatch.setattr("stability.cli.compare.Pyodide", lambda: nullcontext(pyodide))


@pytest.mark.parametrize("command", ["train --guard", "compare"])
@pytest.mark.usefixtures("compare_shares_pyodide")
def test_the_commands_refuse_a_new_hook_with_no_return(command, tmp_path, capsys):
    (tmp_path / "g.py").write_text(hook("x *= 2"))
    assert main([*command.split(), str(tmp_path / "g.py")]) == 2
    assert "has no return, so it would skip every step" in capsys.readouterr().err


def test_a_stored_hook_with_no_return_still_skips_and_the_command_warns_of_drift(tmp_path, capsys):
    plan = Plan(Settings(steps=2)).guarded(0, hook("x *= 2"))
    file = tmp_path / "e.json"
    file.write_text(saved.to_file(saved.SavedExperiment({"A": saved.SavedBranch(plan)})))
    assert main(["train", str(file), "--run-code", "--json"]) == 0
    out, error = capsys.readouterr()
    assert json.loads(out)["skipped"] == [0, 1]
    assert "Add --as-browser" in error


@pytest.mark.usefixtures("compare_shares_pyodide")
@pytest.mark.long
def test_compare_gives_our_own_clippings_row_to_the_bit(tmp_path, capsys, monkeypatch):
    recorded, starmap = Tally.recorded("clip", "bad-batch").trials, Pyodide.starmap

    def train_the_first_and_last(pyodide, function, jobs):
        """The runs between differ only by their seeds, and would take half a minute."""
        assert jobs == [(jobs[0][0].changed(0, "seed", trial.seed),) for trial in recorded]
        first, last = starmap(pyodide, function, [jobs[0], jobs[-1]])
        return [first, *recorded[1:-1], last]

    monkeypatch.setattr(Pyodide, "starmap", train_the_first_and_last)
    code = "from stability.model.arrays import norm\n" + hook(
        "return x * np.minimum(1.0, 1.0 / (norm(x) + 1e-6))"
    )
    (tmp_path / "g.py").write_text(code)
    assert main(["compare", str(tmp_path / "g.py"), "--failure", "bad-batch", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    ours = [trial.loss for trial in recorded]
    assert [run["loss"] for run in rows["yours"]["bad-batch"]["runs"]] == ours
    unharmed = [rows[name]["bad-batch"]["unharmed"] for name in ("yours", "clip", "none")]
    assert unharmed == [10, 10, 0]
