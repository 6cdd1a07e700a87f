"""What `stability train` prints."""

import json
import math
from collections.abc import Iterator

from stability.diagnosis.outcome.clauses import describe
from stability.diagnosis.outcome.words import outcome_in_words
from stability.model.parameters import parameter_count
from stability.model.probes import UNIFORM_ENTROPY
from stability.training.corpus import Corpus
from stability.training.examine import curves_of, examine
from stability.training.overflow import latest_bout, tell
from stability.training.own_guard import vet
from stability.training.plan import Plan
from stability.training.timeline import EVERY_25, Timeline
from stability.wording import figure, plural, sentence

SHOWN_FINDINGS = 5
STEPS_BETWEEN_NEWS = 50


def train_and_report(
    plan: Plan, corpus: Corpus, in_json: bool, guard_is_new: bool
) -> Iterator[int | str]:
    """The step reached, now and then; and last of all, the report."""
    if guard_is_new:
        vet(plan.guard_at(0))
    # Only the summary reads the probes on the way.
    timeline = Timeline(plan, corpus, () if in_json else EVERY_25)
    while not timeline.run.finished:
        yield timeline.train(timeline.step + STEPS_BETWEEN_NEWS).step
    yield json.dumps(as_json(timeline), allow_nan=False) if in_json else summary(timeline)


def as_json(timeline: Timeline) -> dict[str, object]:
    """A value that a wrecked model or an overflowing step cannot give is None, never NaN."""
    logs = timeline.history
    final = timeline.run.probe()._asdict()
    return {
        "train_loss": [*map(_or_none, logs["train_loss"].tolist())],
        "grad_norm": [*map(_or_none, logs["grad_norm"].tolist())],
        "skipped": timeline.skipped(),
        "diverged_at": timeline.run.diverged_at,
        "final": {name: _or_none(value) for name, value in final.items()},
    }


def _or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def summary(timeline: Timeline) -> str:
    run = timeline.run
    final = run.probe()
    whole = timeline.validation()
    size = parameter_count(run.options.qk_norm)
    rows = {
        "validation loss, whole split": figure(whole.val_loss, 3),
        "validation loss, probe windows": figure(final.val_loss, 3),
        "largest attention score": figure(final.max_score),
        "attention entropy": f"{figure(final.entropy)} (uniform is {UNIFORM_ENTROPY:.2f})",
        "log Z": figure(final.log_z),
        "steps clipped": f"{len(timeline.clipped()):,}",
        "steps skipped": f"{len(timeline.skipped()):,}",
    }
    if timeline.plan.codes:
        rows["steps changed by your guard"] = f"{len(timeline.changed()):,}"
    assessment = examine(timeline)
    if (curves := curves_of(timeline)).memorised:
        rows["loss on the repeated batches"] = figure(curves.loss.values[-1], 3)
    rows["outcome"] = outcome_in_words(assessment)
    notable = [
        f for f in assessment.findings if f not in assessment.outliers or f.step in curves.bad_data
    ]
    found = [sentence(describe(finding, curves)) for finding in notable[:SHOWN_FINDINGS]]
    if len(notable) > len(found):
        found.append(f"And {len(notable) - len(found):,} more.")
    if bout := latest_bout(timeline, timeline.step):
        found += map(sentence, tell(timeline, bout))
    heading = (
        f"Trained {size:,} parameters for {plural(timeline.step, 'step')}."
        if run.diverged_at is None
        else f"Diverged at step {run.diverged_at:,}."
    )
    return "\n".join([heading, *(f"  {name:<32}{value}" for name, value in rows.items()), *found])
