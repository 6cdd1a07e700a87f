"""The report on one run, as plain sentences. Only the run's own fields hold the reader's text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stability.diagnosis import advice, gaps
from stability.diagnosis.finding import Finding
from stability.diagnosis.inside import FLOAT16_LARGEST
from stability.diagnosis.lineage import Lineage
from stability.diagnosis.run import MEASURES, Run
from stability.diagnosis.search import Search, first_step, search
from stability.diagnosis.setup import (
    JUDGED_BY,
    PRECISIONS,
    TRAININGS,
    Guess,
    precision_of,
    training_of,
)
from stability.diagnosis.shapes.spike_score import spike_score
from stability.diagnosis.symptom import Units, Verdict
from stability.diagnosis.symptoms import SYMPTOMS
from stability.errors import InputError
from stability.wording import plural, sentence

MOST_TOLD = 20
BLOWN_UP = 10
BEGAN, ROOM = "Where it began", "Room in float16"
FEWEST_POINTS = 10
"""With fewer, a calm log is no evidence of health."""
_VERDICTS = ("trouble", "unsure", "calm")
_GRADIENT = {
    "before": " The gradient norm leapt first.",
    "with": " The gradient norm leapt too, but no earlier.",
    "calm": " The gradient norm did not leap.",
    None: "",
}


class Told(NamedTuple):
    finding: Finding
    title: str
    story: str
    preset: str
    """The lab's preset that looks most like it, if one does."""
    loud: bool


@dataclass(frozen=True)
class Report:
    run: Run
    findings: list[Finding]
    verdict: Verdict
    headline: str
    told: list[Told]
    sections: dict[str, list[str]]
    """Lists of sentences by heading. Code stands between backticks."""
    spike_score: float | None
    training: Guess
    precision: Guess
    causes: list[str]
    resume_from: float | None
    doubts: list[str]
    """The run's own; and, unless it is trouble, ours. With any, it is not calm."""
    units: Units

    @property
    def extent(self) -> str:
        first, last = self.run.span
        words = plural(self.run.points, "point")
        words += (
            f", at {self.units.at(first)}."
            if first == last
            else (f", from {self.units.at(first)} to {self.units.count(last)}.")
        )
        if self.spike_score is not None:
            share = "under 0.01" if 0 < self.spike_score < 0.01 else f"{self.spike_score:.2g}"
            words += f" OLMo 2's spike score: {share}% of them are outliers."
        if len(self.findings) > len(self.told):
            words += f" The {len(self.told)} gravest of {len(self.findings):,} findings are listed."
        return words

    @property
    def guesses(self) -> str:
        training, precision = self.training, self.precision
        return (
            f"Taken for {TRAININGS[training.value]} ({training.reason}), in "
            f"{precision.value or 'an unknown precision'} ({precision.reason})."
        )


def report_on(run: Run, training: str | None = None, precision: str | None = None) -> Report:
    """`training` and `precision` correct the guesses."""
    whole = run.lineage()
    with np.errstate(all="ignore"):
        kind = _corrected(training, TRAININGS) or training_of(whole)
        width = _corrected(precision, PRECISIONS) or precision_of(run, whole)
        score = spike_score(whole["loss"].values) if "loss" in whole else None
    del whole
    found, units = search(run, kind.value), _units_of(run)
    ranked = sorted(found.findings, key=lambda finding: _rank(finding, run))
    reasons = {
        id(finding): _reasons(finding, found, (kind.value, width.value))
        for finding in ranked[:MOST_TOLD]
    }
    told = [
        _told(finding, run, units, reasons[id(finding)])
        for finding in found.findings
        if id(finding) in reasons
    ]
    doubts = [*run.doubts, *_doubts(run, found, kind.value)]
    verdict, headline = _verdict(run, ranked, doubts, units)
    headline += " Some of its values are too large for float16." * _outgrows_float16(run)
    advised = advice.advice_from(_merged(ranked, reasons), run.trainer)
    resume_from, resuming = None, ""
    if verdict == "trouble":
        doubts = list(run.doubts)
        resume_from, resuming = _resuming(run, found, ranked[0], units)
    origins = [finding.origin for finding in ranked if finding.origin]
    peak = run.inside.peak if run.inside and not origins else None
    # One cause, and a place where it was seen, leave nothing to rank.
    causes = advised.sections.pop(advice.CAUSES, [])
    is_stated = bool(ranked and ranked[0].origin and len(ranked[0].origin.reasons) == 1)
    sections = {
        BEGAN: [*(each.sentence for each in origins), *(run.inside.unknown if run.inside else ())],
        "Why it is not sure" if verdict == "unsure" else "Doubts": doubts,
        "The cause": causes[:is_stated],
        "What may have led to it" if is_stated else advice.CAUSES: causes[is_stated:],
        ROOM: [peak.sentence] if peak else [],
        "Where to resume": [resuming] if resuming else [],
        **advised.sections,
        "How it was read": list(run.remarks),
        "What this log cannot tell": list(gaps.untold(found.lineages[-1])),
        "Log next time": list(gaps.to_log(run, found.lineages[-1], units)),
    }
    return Report(
        run=run,
        findings=found.findings,
        verdict=verdict,
        headline=headline,
        told=told,
        sections={heading: lines for heading, lines in sections.items() if lines},
        spike_score=score,
        training=kind,
        precision=width,
        causes=advised.causes,
        resume_from=resume_from,
        doubts=doubts,
        units=units,
    )


def _corrected(value: str | None, known: dict[str, str]) -> Guess | None:
    if value and value not in known:
        raise InputError(f"{value!r} is not one of {', '.join(known)}.")
    return Guess(value, "you said so") if value else None


def _units_of(run: Run) -> Units:
    column = run.columns.get("step", "").lower()
    named = (unit for unit in ("token", "sample", "epoch") if unit in column)
    return Units(next(named, "step" if column else "point"))


def verdict_of(finding: Finding, run: Run) -> Verdict:
    symptom = SYMPTOMS[finding.kind]
    return "calm" if symptom.in_nats and run.trainer is None else symptom.verdict


def _was_undone(finding: Finding, run: Run) -> bool:
    """Whether a later restart went back to before its worst point."""
    return any(first_step(later) <= finding.step for later in run.attempts[finding.attempt + 1 :])


def _rank(finding: Finding, run: Run) -> tuple[float, ...]:
    """Lowest for what matters most: a fault that still stands, and that no restart left behind."""
    symptom, verdict = SYMPTOMS[finding.kind], verdict_of(finding, run)
    loud = verdict == "trouble"
    past = loud and _was_undone(finding, run), loud and finding.end is not None
    size = finding.peak - finding.before
    return _VERDICTS.index(verdict), *past, -symptom.gravity, -size if size > 0 else 0


def _reasons(finding: Finding, found: Search, setup: tuple[str, str]) -> dict[str, str]:
    if finding.origin:
        return finding.origin.reasons
    lineage = found.lineages[finding.attempt]
    with np.errstate(all="ignore"):
        return advice.reasons_for(
            SYMPTOMS[finding.kind], lambda sign: sign.seen and sign.seen(finding, lineage), setup
        )


def _merged(ranked: list[Finding], reasons: dict[int, dict[str, str]]) -> dict[str, str]:
    """The leading finding's two likeliest causes; then the likeliest of each other kind of fault;
    then the rest of its own.
    """
    if not ranked:
        return {}
    lead, seen = list(reasons[id(ranked[0])].items()), {ranked[0].kind, "spike"}
    merged: dict[str, str] = {}
    others: list[tuple[str, str]] = []
    for finding in ranked[1:MOST_TOLD]:
        if SYMPTOMS[finding.kind].verdict != "calm" and finding.kind not in seen:
            seen.add(finding.kind)
            others += [each for each in reasons[id(finding)].items() if each[0] != "nothing"][:1]
    for cause, reason in (*lead[:2], *others, *lead[2:]):
        merged.setdefault(cause, reason)
    return merged


def _told(finding: Finding, run: Run, units: Units, reasons: dict[str, str]) -> Told:
    symptom = SYMPTOMS[finding.kind]
    story = sentence(symptom.tell(finding, units)) + _GRADIENT[finding.gradient]
    usual = "" if finding.origin else symptom.preset
    preset = usual or advice.preset_for(list(reasons)[:2])
    return Told(finding, symptom.title, story, preset, verdict_of(finding, run) == "trouble")


def _doubts(run: Run, found: Search, training: str) -> Iterator[str]:
    lineage = found.lineages[-1]
    points = max(len(lineage.finite(measure).steps) for measure in JUDGED_BY[training])
    if run.inside and run.inside.unknown:
        yield "The watch saw a value that was not finite."
    if run.points < FEWEST_POINTS or 0 < points < FEWEST_POINTS:
        yield "There are too few points to call it calm."
    elif not points:
        yield f"It has no {MEASURES[JUDGED_BY[training][0]]} to show that it is learning."


def _outgrows_float16(run: Run) -> bool:
    inside = run.inside
    return bool(
        inside and not inside.origins and inside.peak and inside.peak.size > FLOAT16_LARGEST
    )


def _verdict(
    run: Run, ranked: list[Finding], doubts: list[str], units: Units
) -> tuple[Verdict, str]:
    if ranked and (verdict := verdict_of(lead := ranked[0], run)) != "calm":
        symptom = SYMPTOMS[lead.kind]
        undone = " A later restart left that behind." * _was_undone(lead, run)
        return verdict, sentence((symptom.headline or symptom.clause)(lead, units)) + undone
    noted = dict.fromkeys(SYMPTOMS[f.kind].title.lower() for f in ranked if f.kind != "restart")
    worth = f" Worth a look: {', '.join(noted)}." if noted else ""
    well = "No fault" if noted or _outgrows_float16(run) else "Nothing is wrong"
    if doubts:
        # A doubt may quote the log, and a headline holds only our own words.
        why = "part of it is in doubt" if run.doubts else doubts[0][:-1].lower()
        return "unsure", f"No spike, divergence or NaN in what was read, but {why}.{worth}"
    return (
        "calm",
        f"{well} in this log: it learned, with no spike, divergence or NaN.{worth}",
    )


def _last_calm(finding: Finding, found: Search) -> float | None:
    """Before `finding`, and before any trouble that it grew out of."""
    calm = finding.last_calm
    for other in reversed(found.findings):
        if calm is None:
            break
        related = other.attempt == finding.attempt and other.kind != "recurring"
        ongoing = other.start <= finding.start and (other.end is None or other.end > calm)
        if related and ongoing and SYMPTOMS[other.kind].loud and other.last_calm is not None:
            calm = min(calm, other.last_calm)
    return calm and _before_any_blow_up(found.lineages[finding.attempt], calm)


def _before_any_blow_up(lineage: Lineage, calm: float) -> float:
    """A run's first points are too few to judge, yet its loss can be far above where it began."""
    steps, losses = lineage.finite("loss")
    if "loss" not in lineage.judged_by or not len(losses) or (losses <= 0).any():
        return calm
    sound = steps[(steps <= calm) & (losses <= BLOWN_UP * losses[0])]
    is_blown_up = len(sound) and sound[-1] < steps[steps <= calm][-1]
    return float(sound[-1]) if is_blown_up else calm


def _resuming(run: Run, found: Search, lead: Finding, units: Units) -> tuple[float | None, str]:
    if _was_undone(lead, run):
        latest = units.at(first_step(run.attempts[-1]))
        return None, f"You have already, from {latest}, and nothing loud followed."
    lineage, calm = found.lineages[lead.attempt], _last_calm(lead, found)
    if calm is None:
        if lineage.from_the_start and units.clock != "point":
            return (
                None,
                "No point before it was calm, so start again once you have found the cause.",
            )
        return None, "It had begun before this log does. Add the earlier lines, to see where."
    if calm < lineage.resumed_at <= lead.start:
        checkpoint = units.at(lineage.resumed_at)
        return calm, f"From the same checkpoint, at {checkpoint}, once you have found the cause."
    words = f"The last calm point before it began is {units.at(calm)}."
    if lead.end is not None and lead.kind not in ("restart-jump", "rate-jump"):
        return calm, f"{words} It passed, so you may not need to go back at all."
    return calm, f"{words} Take a checkpoint from there or earlier, with its optimiser's state."
