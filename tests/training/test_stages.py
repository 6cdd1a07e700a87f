"""The step's interface: what a new guard costs, and that each present one is connected."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import stability
from stability.experiments.recording.witnesses import BASE, STRESS, digest, witnesses
from stability.paths import PACKAGE, PROJECT
from stability.training import stages
from stability.training.settings import KINDS, SPECS

GUARD = """
from stability.model.arrays import norm
from stability.training.spec import Spec

SETTINGS = {"smooth": Spec(0.0, "smoothing", "blends in the last update", 0, 1, usual=0.5)}


def on_update(update, context):
    share, last = context.settings.smooth, context.memory.get("last", update)
    context.memory["last"] = update
    if not share:
        return update
    context.log(change=norm(update - last))
    return None if context.step == 40 else (1 - share) * update + share * last
"""

USING_IT = """
import json, stability
from stability.cli import main
from stability.experiments.definitions.catalogue import VARIANTS
from stability.experiments.recording.recorder import Recorder
from stability.site import tables, widget_html
from stability.site.pyodide import Pyodide
from stability.lab import saved
from stability.training import checkpoint
from tests.lab.reader import Reader

whole = stability.train(smooth=0.5, steps=60)
again = whole.fork(30).train()
stored = checkpoint.timeline_to_arrays(whole, [25])
resumed = checkpoint.timeline_from_arrays(whole.plan, stored).fork(30).train()
do = Reader(steps=30)
do("set", ["smooth_on", "on"])
reply = do("run")
with Pyodide() as pyodide:
    in_turn = lambda function, jobs: [list(pyodide.stream(function, *job))[0] for job in jobs]
    stale = Recorder(in_turn).stale([VARIANTS["unguarded"], VARIANTS["baseline-high"]])
print(json.dumps({
    "acts": whole.probe() != stability.train(steps=60).probe(),
    "skips": whole.skipped() == [40],
    "logs": len(whole.curve("smooth_change")[1]) == 60,
    "forks": whole.history == again.history,
    "resumes": whole.history == resumed.history,
    "has a flag": main(["train", "--steps", "2", "--smooth", "0.5"]) == 0,
    "is documented": "--smooth" in tables.flags(),
    "has a control": 'name="smooth_on"' in widget_html.render("lab"),
    "is labelled": "smoothing 0.5" in reply["frame"]["branches"],
    "is drawn": "Smooth change" in reply["frame"]["more_tiles"],
    "is exported": "smooth_change" in do("csv")["download"][1].splitlines()[0],
    "is linked": saved.from_link(reply["link"]).branches["A"].plan.settings.smooth == 0.5,
    "outdates no recording": not stale,
}))
"""


@pytest.mark.long
def test_a_new_guard_with_memory_takes_one_file_and_one_line(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "site_py" / "stability")
    for name in ("animations", "docs", "tests", "package.json", "package-lock.json"):
        (tmp_path / name).symlink_to(PROJECT / name)
    (package / "training/stages/smooth.py").write_text(GUARD)
    listing = package / "training/stages/__init__.py"
    listing.write_text(listing.read_text().replace('    "clip",\n', '    "clip",\n    "smooth",\n'))

    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-c", USING_IT]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment)
    checks = json.loads(printed.splitlines()[-1])
    assert checks == dict.fromkeys(checks, True)


def test_each_guard_is_connected(pyodide):
    """Its witness differs from the plain run. So its recordings go stale if it stops acting."""
    guarded = {}
    for name, spec in SPECS.items():
        if spec.usual or KINDS[name] is bool:
            value = spec.usual or not spec.default
            _, guarded[name] = witnesses(STRESS.changed(0, name, value)).values()
    # Loss scaling acts only in float16, so its witness must differ from that run too.
    _, guarded["precision"] = witnesses(STRESS.changed(0, "precision", "float16")).values()
    plain, *digests = pyodide.starmap(digest, zip([BASE, *guarded.values()]))
    found = dict(zip(guarded, digests, strict=True))
    assert [name for name, each in found.items() if each == plain] == []
    assert found["loss_scaling"] != found["precision"]


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        (lambda update, context: 0.5, "must return None, or an array of shape"),
        (lambda update, context: update[1:], "must return None, or an array of shape"),
        (lambda update, context: context.memory.update(past=[]), "keeps a list as 'past'"),
    ],
)
def test_a_stages_mistake_is_named(hook, cause, monkeypatch):
    monkeypatch.setitem(stages.ON_UPDATE, "mine", hook)
    with pytest.raises(stability.InputError, match=f"The stage mine {cause}"):
        stability.train(steps=2)
