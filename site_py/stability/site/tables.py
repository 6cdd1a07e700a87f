"""The tables of the chapter and of the Results page."""

import shlex
from collections.abc import Callable
from operator import attrgetter

from stability.experiments.definitions.chapter import ATTENTION, BAD_BATCH
from stability.experiments.definitions.variant import BAD_STEP, SEEDS, SHOWN_SEED, Variant
from stability.experiments.recording.archive import SeedRecord, load
from stability.experiments.statistics import original, replication, tallies
from stability.experiments.statistics.spreads import (
    divergences,
    final,
    outlier_ratio,
    over_seeds,
    rise,
    survivors_of,
)
from stability.markup import Html, join, swatch, table, tag
from stability.pytorch import sizes, survey
from stability.training.plan import BadBatch, Plan
from stability.training.settings import KINDS, SPECS, Settings, changed_from, value_range
from stability.training.spec import Spec
from stability.widgets.spike import losses_around_bad_batch
from stability.wording import MEASURE_NAMES, capital, figure


def _name(variant: Variant) -> Html:
    rate = f", {variant.plan.settings.lr:g}" if variant in ATTENTION else ""
    return swatch(f"run-{variant.name}", variant.label + rate)


def attention(*only: str) -> Html:
    rows = [
        [
            _name(variant),
            str(final(variant.name)),
            *(figure(final(variant.name, m).median) for m in ("max_score", "entropy", "log_z")),
        ]
        for variant in ATTENTION
        if variant.name in only or not only
    ]
    head = ["Run, learning rate", "Validation loss", "Largest score", "Entropy", "log Z"]
    return table(head, rows, "The attention runs")


def bad_batch() -> Html:
    def row(variant: Variant) -> list[str]:
        survivors = len(survivors_of(variant.name))
        return [
            _name(variant),
            figure(over_seeds(variant.name, rise).median, 3),
            tallies.out_of_all(survivors),
            "—" if divergences(variant.name) else str(final(variant.name)),
        ]

    head = ["Run", "Jump in loss", "Survived", "Final loss"]
    return table(head, [row(variant) for variant in BAD_BATCH], "Four bad-batch runs")


def _by_seed(variants: tuple[Variant, ...], cell: Callable[[SeedRecord], str], label: str) -> Html:
    rows = [[_name(v), *(cell(run) for run in load(v.name).runs)] for v in variants]
    return table(["Seed", *map(str, SEEDS)], rows, label)


def attention_by_seed(measure: str) -> Html:
    read = attrgetter(measure)
    return _by_seed(ATTENTION, lambda run: figure(read(run.whole)), f"Final {measure}, by seed")


def bad_batch_by_seed(measure: str) -> Html:
    cells: dict[str, Callable[[SeedRecord], str]] = {
        "ratio": lambda run: f"{outlier_ratio(run):.0f}×",
        "rise": lambda run: figure(rise(run), 3),
        "end": lambda run: (
            figure(run.whole.val_loss) if run.diverged_at is None else f"✗ {run.diverged_at:,}"
        ),
    }
    return _by_seed(BAD_BATCH, cells[measure], f"Bad batch: {measure}, by seed")


def false_skips() -> str:
    """In words, the ordinary steps that the skipping run dropped."""
    found = [
        f"steps {', '.join(map(str, steps))} of seed {run.seed}"
        for run in load("skip").runs
        if (steps := [step for step in run.skipped if step != BAD_STEP])
    ]
    return "; ".join(found) or "no others"


def attention_beside_original() -> Html:
    def row(variant: Variant) -> list[str]:
        loss, score, entropy = (
            over_seeds(variant.name, attrgetter(f"last.{measure}"))
            for measure in ("val_loss", "max_score", "entropy")
        )
        ours = str(loss), figure(score.median), figure(entropy.median)
        pairs = zip(ours, original.ATTENTION[variant.name], strict=True)
        return [_name(variant), *(cell for pair in pairs for cell in pair)]

    head = ["Run, learning rate", "Our loss", "Original", "Our largest score", "Original"]
    head += ["Our entropy", "Original"]
    return table(head, [row(variant) for variant in ATTENTION], "Attention runs, compared")


def bad_batch_beside_original() -> Html:
    rows = [
        [
            _name(variant),
            " → ".join(losses_around_bad_batch(load(variant.name).seed(SHOWN_SEED))),
            " → ".join(original.BAD_BATCH[variant.name]),
        ]
        for variant in BAD_BATCH
    ]
    return table(["Run", "Ours", "Original"], rows, "Bad-batch runs, compared")


def released_models() -> Html:
    surveys = [survey.load(key) for key in survey.SOURCES]
    rows = [
        ["Largest score", *(figure(each.largest("size").size) for each in surveys)],
        ["Widest spread", *(figure(each.largest("spread").spread) for each in surveys)],
        ["Mean log Z", *(figure(each.log_z) for each in surveys)],
    ]
    for passes in zip(*(each.passes for each in surveys), strict=True):
        losses = ("NaN" if each.loss is None else figure(each.loss) for each in passes)
        rows.append([f"Loss: {passes[0].precision}, {passes[0].attention}", *losses])
    head = ["Measure", *(source.label for source in survey.SOURCES.values())]
    return table(head, rows, "Three released models")


def versions() -> str:
    """In words, what made the recordings."""
    made_by = {
        "Python {python} and NumPy {numpy}".format(**load(v.name).about["versions"])
        for v in ATTENTION + BAD_BATCH
    }
    return "; ".join(sorted(made_by))


def flags() -> str:
    """In Markdown, the flags that `stability train` derives from the settings."""

    def row(name: str, spec: Spec) -> str:
        values = "" if KINDS[name] is bool else value_range(name)
        default = ("on" if spec.default else "off") if KINDS[name] is bool else spec.default
        condition = ""
        if spec.only_with:
            condition = f" (with `--{spec.only_with[0]}` {' or '.join(spec.only_with[1])})"
        meaning = capital(spec.help) + condition
        return f"| `--{name.replace('_', '-')}` | {meaning} | {values} | {default} |"

    head = ["| Setting | Meaning | Values | Default |", "|---|---|---|---|"]
    return "\n".join(head + [row(name, spec) for name, spec in SPECS.items()])


def flags_of(plan: Plan) -> str:
    """Those that make `stability train` carry out this plan, which may have one bad stretch."""
    words = []
    for name, value in changed_from(Settings(), plan.settings).items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value).lower()])]
    for event in plan.events:
        assert isinstance(event, BadBatch)
        words += ["--bad-batch-at", str(event.batch), "--bad-batches", str(event.count)]
        words += ["--bad-text", event.text]
    return shlex.join(word.removesuffix(".0") for word in words)


def larger_runs(size: str, measure: str) -> Html:
    """Each cell has one seed above the other."""

    def cell(name: str, rate: float) -> Html:
        endings = (
            figure(getattr(run.logs[-1], measure)) if run.diverged_at is None else "diverged"
            for run in replication.runs(size, name, rate)
        )
        return join(*(tag("div", ending) for ending in endings))

    rates = sizes.SIZES[size].rates
    rows = [
        [swatch(f"run-{name}-high", label), *(cell(name, rate) for rate in rates)]
        for name, label in sizes.VARIANTS.items()
    ]
    title = MEASURE_NAMES[measure]
    return table([f"{title}, at rate", *(f"{r:g}" for r in rates)], rows, f"{title}, {size} size")
