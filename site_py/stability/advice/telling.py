"""An event in words and numbers. Each sentence says only what the log shows."""

import math

from stability.diagnosis.logged.events import Event, Kind
from stability.diagnosis.logged.log import Log
from stability.wording import plural, precise

TITLES = {
    Kind.NON_FINITE: "Not a number",
    Kind.DIVERGENCE: "Divergence",
    Kind.RECURRING: "Recurring spikes",
    Kind.SPIKE: "Spike",
    Kind.RESTART_JUMP: "Jump at a restart",
    Kind.RATE_JUMP: "Jump at a higher rate",
    Kind.LOCK_UP: "Skipping locked up",
    Kind.SCORE_GROWTH: "Runaway scores",
    Kind.STALL: "Flat loss",
    Kind.DIP: "Dip",
    Kind.GRADIENT_GROWTH: "Growing gradient",
    Kind.LOGIT_DRIFT: "Drifting logits",
    Kind.PLUNGE: "Sudden fall",
    Kind.GRADIENT_SPIKE: "Gradient spike",
    Kind.OVERFLOW: "Gradient overflow",
    Kind.CYCLE: "Regular waves",
    Kind.BLIP: "One high point",
    Kind.RESTART: "Restart",
}
_GRADIENT = {
    "before": " The gradient norm leapt first.",
    "with": " The gradient norm leapt too, but no earlier.",
    "calm": " The gradient norm did not leap.",
    None: "",
}


class Clock:
    """Says a place in the log in the log's own units."""

    def __init__(self, log: Log, column: str) -> None:
        self.log = log
        units = (unit for unit in ("token", "sample", "epoch") if unit in column.lower())
        self.unit = next(units, "step" if column else "point")

    def number(self, place: int) -> str:
        step = self.log.step(place)
        return f"{step:,}" if isinstance(step, int) else f"{step:,.6g}"

    def was_undone(self, event: Event) -> bool:
        """Whether a later restart went back to before the event's peak."""
        steps = self.log.steps
        return any(p > event.peak and steps[p] <= steps[event.peak] for p in self.log.restarts)

    def __call__(self, place: int) -> str:
        return f"{self.unit} {self.number(place)}"


def story(event: Event, at: Clock) -> str:
    return _what_happened(event, at) + _GRADIENT[event.gradient]


def _what_happened(event: Event, at: Clock) -> str:
    before, worst, after = map(precise, (event.before, event.worst, event.after))
    start, peak = at(event.start), at(event.peak)
    climb = f"from {before} to {worst} at {peak}"
    climb = f"{climb}, starting at {start}" if event.start != event.peak else climb
    match event.kind:
        case Kind.NON_FINITE | Kind.OVERFLOW:
            return _not_finite(event, at)
        case Kind.DIVERGENCE:
            return f"The loss rose {climb}, and stayed up, near {after}."
        case Kind.RECURRING:
            last = at(event.end or event.peak)
            return f"{event.count} spikes, from {start} to {last}. The largest reached {worst}."
        case Kind.SPIKE if event.end is None:
            return f"The loss rose {climb}, and was not all the way back when the log ended."
        case Kind.SPIKE:
            return f"The loss rose {climb}. By {at(event.end or 0)} it was back to {after}."
        case Kind.BLIP:
            return f"The loss rose {climb}, for one point. That may be only a hard batch."
        case Kind.CYCLE:
            period = event.count * at.log.interval
            return (
                f"The loss goes up and down about every {period:,.12g} {at.unit}s, "
                f"lately between {before} and {worst}. Rises of that size are not "
                "counted as spikes."
            )
        case Kind.RESTART_JUMP | Kind.RATE_JUMP:
            change = "run resumed" if event.kind is Kind.RESTART_JUMP else "rate went up"
            return f"The {change} at {start}, and the loss went from {before} to {worst}."
        case Kind.DIP:
            return f"From {start} the loss fell from {before} to {worst}; then it spiked."
        case Kind.PLUNGE:
            return f"At {start} the loss fell from {before} to {after}, and stayed there."
        case Kind.GRADIENT_SPIKE:
            return f"The gradient norm leapt {climb}, with no spike in the loss."
        case Kind.STALL if event.before == event.after:
            return f"The loss stays at {after}."
        case Kind.STALL:
            return f"Since {start} the loss has gone only from {before} to {after}."
        case Kind.GRADIENT_GROWTH:
            return (
                f"The gradient norm grew from {before} to {after}, mostly after {start}. "
                "That can warn of trouble, but healthy runs do it too as the rate decays."
            )
        case Kind.SCORE_GROWTH:
            return f"The largest attention score grew from {before} to {worst} by {peak}."
        case Kind.LOGIT_DRIFT:
            return f"log Z moved from {before} to {worst} by {peak}."
        case Kind.LOCK_UP:
            return (
                f"Since {start}, steps were skipped at {event.count:,} logged points: nearly all."
            )
        case Kind.RESTART:
            return f"After {at(event.start - 1)}, the log goes on from {start}."


def _not_finite(event: Event, at: Clock) -> str:
    measure = "loss" if event.measure == "loss" else "gradient norm"
    words = (
        f"The {measure} is NaN or infinite at {plural(event.count, 'point')}, first at "
        f"{at(event.start)}"
    )
    words += f", after {precise(event.before)}." if math.isfinite(event.before) else "."
    if event.measure == "loss" and at.log.zero_for_nan:
        words += " The log says 0.0, which is how Transformers writes a NaN."
    if event.kind is Kind.OVERFLOW:
        return f"{words} With float16's loss scaling, a few are routine."
    return words + (" It does not recover." if event.end is None else "")
