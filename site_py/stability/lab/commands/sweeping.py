"""The commands of the sweep."""

from typing import Any

from stability.errors import InputError
from stability.lab.bench import Bench
from stability.lab.commands.declaring import Drawing, Kind, Result, command
from stability.lab.export import sweep_to_csv
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.form import against, from_form


@command(Kind.VIEW, Drawing.IF_BUSY)
async def draft(bench: Bench, form: dict[str, str]) -> None:
    bench.draft = form


@command(Kind.VIEW, Drawing.IF_BUSY)
async def workers(bench: Bench, count: int) -> None:
    bench.sweeper.workers = count


@command(Kind.EDIT)
async def sweep(bench: Bench, form: dict[str, str]) -> Result:
    return _begin(bench, from_form(form, bench.lab.plans, bench.lab.active))


@command(Kind.EDIT)
async def compare(bench: Bench, choice: list[str]) -> Result:
    asked = against(*choice)
    bench.trusted.update(code for plan in asked.branches.values() for code in plan.codes)
    return _begin(bench, asked)


def _begin(bench: Bench, asked: Sweep) -> Result:
    sweeper, corpus = bench.sweeper, bench.lab.corpus
    sweeper.open(sweeper.filled(asked, corpus), corpus)
    return {"order": sweeper.order(_present(bench).missing)}


@command(Kind.MOVE, Drawing.IF_BUSY)
async def resume(bench: Bench, _: None) -> Result:
    """One that is complete trains again whatever it took on trust."""
    return {"order": bench.sweeper.order(_present(bench).missing or bench.sweeper.borrowed)}


@command(Kind.VIEW, Drawing.IF_BUSY)
async def halt(bench: Bench, _: None) -> None:
    bench.sweeper.halt()


@command(Kind.VIEW, Drawing.IF_BUSY)
async def deliver(bench: Bench, delivery: list[Any]) -> None:
    """It adds results, but is no `MOVE`: one that comes too late is dropped, and not refused."""
    bench.sweeper.deliver(*delivery)


@command(Kind.MOVE, Drawing.IF_BUSY)
async def measure(bench: Bench, name: str) -> None:
    bench.sweeper.remeasure(name)


@command(Kind.MOVE, Drawing.IF_BUSY)
async def sweep_csv(bench: Bench, _: None) -> Result:
    present = _present(bench)
    partial = f"It has the {len(present.trials)} of {present.size} runs that have finished."
    notice = partial if present.missing else ""
    return {"download": ("sweep.csv", sweep_to_csv(present)), "notice": notice}


@command(Kind.EDIT)
async def open_run(bench: Bench, place: str) -> Result:
    lab, present = bench.lab, _present(bench)
    if int(place) not in present.trials:
        raise InputError("That run is no longer in the sweep.")
    if bench.sweeper.corpus.digest != lab.corpus.digest:
        raise InputError("That run is on Alice, and the lab is on your own text.")
    run = present.runs[int(place)]
    lab.visit(run.plan, spare=present.by_plan)
    bench.view.large = "loss" if present.measure in ("val_loss", "rise") else present.measure
    whole = "A dot is measured on the whole validation text, and the charts on a sample."
    return {"notice": f"Branch {lab.active} is that run, with seed {run.seed}. {whole}"}


def _present(bench: Bench) -> Sweep:
    if not bench.sweeper.sweep:
        raise InputError("There is no sweep yet.")
    return bench.sweeper.sweep
