"""The commands that look at runs, train and change them, and open others."""

import base64
from dataclasses import replace

from stability.errors import InputError, naming
from stability.lab import fields, saved
from stability.lab.bench import Bench
from stability.lab.commands.declaring import Drawing, Kind, Result, command
from stability.lab.saved import SavedBranch, SavedExperiment
from stability.lab.state import LabState
from stability.numerals import read_number
from stability.training import own_guard
from stability.training.corpus import Corpus, alice
from stability.training.plan import BadBatch, Drop, Plan


@command(Kind.VIEW)
async def look(bench: Bench, _: None) -> None:
    """Only fetches a frame."""


@command(Kind.VIEW)
async def close_up(bench: Bench, chosen: str) -> None:
    bench.view.close = bool(chosen)


@command(Kind.VIEW)
async def large(bench: Bench, measure: str) -> None:
    bench.view.large = measure


@command(Kind.VIEW)
async def afresh(bench: Bench, chosen: str) -> None:
    bench.view.afresh = bool(chosen)


@command(Kind.VIEW)
async def edge(bench: Bench, shown: str) -> None:
    bench.lab.shows_edge = bool(shown)
    bench.view.large = "edge" if shown else bench.view.large


@command(Kind.VIEW, Drawing.HURRIED)
async def pause(bench: Bench, _: None) -> None:
    bench.lab.running = False


@command(Kind.VIEW)
async def save(bench: Bench, _: None) -> Result:
    return {"download": ("experiment.json", saved.to_file(bench.experiment))}


@command(Kind.VIEW)
async def trust(bench: Bench, codes: list[str]) -> None:
    """The page sends this only once the reader has agreed, and only to a confined worker."""
    bench.trusted.update(codes)


@command(Kind.MOVE)
async def run(bench: Bench, _: None) -> None:
    lab = bench.lab
    lab.seek(lab.step_to_change)
    lab.running = not lab.at_end


@command(Kind.MOVE)
async def step(bench: Bench, _: None) -> None:
    bench.lab.running = False
    bench.lab.tick()


@command(Kind.MOVE, Drawing.HURRIED)
async def seek(bench: Bench, to: str) -> Result:
    lab, wanted = bench.lab, round(float(to))
    lab.running = False
    lab.seek(wanted)
    untrained = wanted > lab.step and not lab.is_over
    return {"notice": f"The run has only got to step {lab.step:,}. Press Run."} if untrained else {}


@command(Kind.MOVE)
async def select(bench: Bench, name: str) -> None:
    if name in bench.lab.branches:
        bench.lab.select(name)


@command(Kind.MOVE)
async def csv(bench: Bench, _: None) -> None:
    bench.wants_csv = True


@command(Kind.MOVE, Drawing.IF_BUSY)
async def picture(bench: Bench, wanted: list[str]) -> None:
    """`widgets/lab/session.py` adds it to the reply."""
    if wanted[0] != "sweep" and bench.lab.catching_up:
        raise InputError("The runs are still catching up. Save the chart once they have.")


@command(Kind.EDIT)
async def reset(bench: Bench, _: None) -> None:
    bench.lab.reset()


@command(Kind.EDIT)
async def remove(bench: Bench, name: str) -> None:
    bench.lab.remove(name)


@command(Kind.EDIT)
async def fork(bench: Bench, _: None) -> None:
    bench.lab.fork(bench.lab.timeline.plan, bench.lab.step)


@command(Kind.EDIT)
async def set_(bench: Bench, control: list[str]) -> None:
    name, value = fields.setting(control[0], control[1], bench.strengths)
    lab = bench.lab
    extends = name == "steps" and int(value) > lab.step and lab.can_extend
    at = 0 if bench.view.afresh else lab.step if extends else lab.step_to_change
    if name == "steps" and int(value) < at:
        raise InputError(f"The run is past step {value:,} already. Go back, or press Reset.")
    lab.revise(lab.timeline.plan.changed(at, name, value))


@command(Kind.EDIT)
async def feed(bench: Bench, typed: list[str]) -> None:
    lab, plan = bench.lab, _plan_in_progress(bench.lab)
    with naming("The number of bad batches"):
        count = read_number(typed[1], whole=True)
    lab.revise(plan.with_events(BadBatch(plan.batch_at(lab.step), typed[0], count)))  # type: ignore[arg-type]
    lab.running = True


@command(Kind.EDIT)
async def drop(bench: Bench, typed: str) -> None:
    lab, plan = bench.lab, _plan_in_progress(bench.lab)
    with naming("The number of batches"):
        count = read_number(typed, whole=True)
    lab.revise(plan.with_events(Drop(lab.step, count)))  # type: ignore[arg-type]


@command(Kind.EDIT)
async def forget(bench: Bench, place: str) -> None:
    plan, index = bench.lab.timeline.plan, int(place)
    if index >= len(plan.events):
        raise InputError("That event is gone already.")
    bench.lab.revise(replace(plan, events=plan.events[:index] + plan.events[index + 1 :]))


@command(Kind.EDIT)
async def guard(bench: Bench, code: str) -> None:
    """It is tried for a step if the run has got there, so that a plain mistake changes nothing."""
    lab, at = bench.lab, bench.lab.step_to_change
    plan = lab.timeline.plan.guarded(at, code)
    if not plan.guard_at(at):
        raise InputError("Write a guard first, or start from an example.")
    bench.trusted.add(plan.guard_at(at))
    own_guard.vet(plan.guard_at(at))
    if lab.timeline.step >= at:
        lab.timeline.rewound(plan, at).train(at + 1)
    lab.revise(plan)
    lab.running = True


@command(Kind.REPLACE)
async def without_code(bench: Bench, _: None) -> Result:
    branches = {
        name: replace(branch, plan=branch.plan.guarded(0, ""))
        for name, branch in bench.experiment.branches.items()
    }
    sweep = bench.experiment.sweep
    has_code = sweep and any(plan.codes for plan in sweep.branches.values())
    await bench.open(
        replace(bench.experiment, branches=branches, sweep=None if has_code else sweep)
    )
    return {"notice": "The code is left out, so the runs may differ from their author's."}


@command(Kind.REPLACE)
async def preset(bench: Bench, name: str) -> Result:
    await bench.start(name, bench.lab.corpus, bench.sweeper.sweep)
    bench.lab.running = True
    caveat = "Presets are tuned for Alice; on your text this one may go another way."
    return {"notice": caveat if bench.lab.has_own_text else ""}


@command(Kind.REPLACE)
async def link(bench: Bench, address: str) -> None:
    if address.startswith("preset="):
        await bench.start(address.removeprefix("preset="), alice())
    else:
        await bench.open(saved.from_link(address))


@command(Kind.REPLACE)
async def open_(bench: Bench, file: str) -> Result:
    await bench.open(saved.from_file(base64.b64decode(file)))
    return _text_to_keep(bench.experiment)


@command(Kind.REPLACE)
async def text(bench: Bench, file: str | None) -> Result:
    """Start the active plan on this text, or open the experiment that was waiting for it."""
    corpus = alice() if file is None else Corpus.from_bytes(base64.b64decode(file))
    experiment, notice = bench.experiment, corpus.describe()
    if bench.untrusted(experiment):
        raise InputError(bench.why_unopened)
    if bench.unopened and experiment.text_digest == corpus.digest:
        await bench.install(experiment, corpus)
    else:
        notice += (
            " This is not the link's text, so its run starts afresh."
            if bench.unopened
            else " Training with the selected branch's settings."
        )
        afresh = SavedBranch(experiment.branches[experiment.active].plan)
        await bench.install(SavedExperiment({"A": afresh}), corpus)
        bench.lab.running = True
    return {"notice": notice, **_text_to_keep(bench.experiment)}


@command(Kind.UNDO)
async def undo(bench: Bench, _: None) -> Result:
    now = bench.experiment
    loss = bench.losses.latest(now)
    restored = loss and loss.undone(now)
    if not (loss and restored):
        raise InputError("There is nothing to undo.")
    await bench.open(restored, loss.timelines)
    bench.losses.forget_latest()
    moved = loss.branch in now.branches and restored.branches.keys() - {*now.branches, loss.branch}
    if not moved:
        return {}
    return {"notice": f"Branch {loss.branch} holds newer work, so the old is back as {min(moved)}."}


def _plan_in_progress(lab: LabState) -> Plan:
    if lab.is_over:
        raise InputError("This run is over. Go back to an earlier step first.")
    return lab.timeline.plan


def _text_to_keep(experiment: SavedExperiment) -> Result:
    digest, content = experiment.text_digest, experiment.text
    return {"text": (digest, content)} if digest and content else {}
