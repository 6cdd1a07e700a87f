"""The sweep's part of the lab's frame."""

from stability.charts.sweep import colour, ending, sweep_chart
from stability.errors import InputError
from stability.experiments.definitions.guards import FAILURES, label
from stability.experiments.statistics.trials import Tally, Trial
from stability.lab.bench import Bench
from stability.lab.sweeps import findings
from stability.lab.sweeps.chance import FEWEST_SEEDS
from stability.lab.sweeps.design import YOURS, Cell, Sweep
from stability.lab.sweeps.sweeper import Sweeper
from stability.markup import Html, chosen_if, join, swatch, table, tag
from stability.widgets.lab.buttons import button
from stability.widgets.widget import Frame
from stability.wording import capital, duration, listed, plural


def results(sweeper: Sweeper) -> Frame:
    if not (sweep := sweeper.sweep):
        return {}
    key = (
        tag("p", swatch(colour(name), tag("b", capital(findings.branch_name(sweep, name)))), words)
        for name, words in findings.settings(sweep).items()
    )
    return {
        "sweep_chart": sweep_chart(sweep),
        "sweep_finding": _finding(sweep),
        "sweep_key": join(*key),
        "sweep_runs": _every_run(sweep),
        "sweep_guards": _beside_ours(sweeper, sweep) if sweep.failure else "",
    }


def _finding(sweep: Sweep) -> Html:
    verdicts, remarks = findings.finding(sweep)

    def said(heading: str, gaps: list[str]) -> Html:
        if len(gaps) == 1:
            return tag("p", tag("b", f"{heading}: "), f"{gaps[0]}.")
        items = (tag("li", f"{capital(gap)}.") for gap in gaps)
        return join(tag("p", tag("b", f"{heading}:")), tag("ul", *items))

    return join(*(said(*each) for each in verdicts.items()), tag("p", remarks))


def progress(bench: Bench) -> Html:
    sweeper = bench.sweeper
    if not (sweep := sweeper.sweep):
        return join()
    done = len(sweep.trials.keys() - sweeper.waiting)
    words = f"{done} of {plural(sweep.size, 'run')}. "
    if sweeper.waiting:
        words += f"About {duration(sweeper.seconds_left)} to go."
    elif sweep.missing:
        words += "Stopped."
    elif sweeper.borrowed:
        some = len(sweeper.borrowed)
        words += f"Read from the link or file: {'all' if some == done else some}."
    if not (sweep.failure or sweep.branches.items() <= bench.lab.plans.items()):
        words += " This is of the branches as they were then."
    bar = tag("progress", value=done, max=sweep.size, aria_label="Runs finished")
    return join(bar if done < sweep.size else "", tag("span", words))


def forecast(bench: Bench) -> Html:
    """What the form would do, or why it cannot."""
    try:
        sweep = bench.drafted()
    except InputError as error:
        return tag("span", str(error), class_="refusal")
    if not sweep:
        return join()
    values = listed([findings.value_name(sweep, each) for each in sweep.columns])
    what = f" at {values}," if values else ","
    of = listed([f"branch {name}" for name in sweep.branches])
    left = len(sweep.missing)
    time = "all done"
    if left:
        time = f"about {duration(bench.sweeper.estimate(sweep, sweep.missing))}"
        time += f" for the {left} that are new" * (left < sweep.size)
    remarks = [f"{capital(of)}{what} with {plural(sweep.seeds, 'seed')}:"]
    remarks.append(f"{plural(sweep.size, 'run')}, {time}.")
    if len(sweep.cells) > 1 and sweep.seeds < FEWEST_SEEDS:
        remarks.append(f"It takes {FEWEST_SEEDS} seeds to tell a gap from chance.")
    return join(" ".join(remarks))


def _every_run(sweep: Sweep) -> Html:
    """The dots again, as text and for the keyboard."""

    def opener(place: int, trial: Trial) -> Html:
        number, fate = ending(sweep, trial)
        return button("open_run", place, number, tag("small", fate))

    def row(cell: Cell) -> list[str]:
        trials = sweep.finished(cell)
        by_seed = {t.seed: opener(n, t) for n, t in trials.items()}
        return [
            capital(findings.cell_name(sweep, cell)),
            findings.median_in_words(sweep, cell),
            findings.fates(trials.values()),
            *(by_seed.get(seed, "") for seed in seeds),
        ]

    seeds = range(1, sweep.seeds + 1)
    head = ["", "Median", "Outcomes", *(f"Seed {seed}" for seed in seeds)]
    return table(head, [*map(row, sweep.cells)], "Every run of the sweep")


def _beside_ours(sweeper: Sweeper, sweep: Sweep) -> Html:
    own = list(sweep.finished(Cell(YOURS, None)).values())
    recorded = sweeper.recorded(sweep.failure).items()
    named = [(chosen_if(True, "Your guard"), own)] if own else []
    named += [(label(guard, sweep.failure), list(trials)) for guard, trials in recorded]
    tallies = ((name, Tally(sweep.failure, trials)) for name, trials in named)
    cells = [[name, tally.count, tally.detail("loss ")] for name, tally in tallies]
    rule = "never spiked" if FAILURES[sweep.failure].passes else "did not stall"
    return join(
        table(["Guard", "Unharmed", "Result"], cells, "Your guard beside ours"),
        tag("p", f"A run is unharmed if it survived throughout, and {rule}.", class_="study-key"),
    )
