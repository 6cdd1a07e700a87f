"""How one of our own runs ended, in plain words."""

from stability.diagnosis.outcome import Assessment, Outcome
from stability.diagnosis.outcome.curves import Curves

TRIVIAL = "no better than knowing only how common each character is"
OUTCOMES = {
    Outcome.SURVIVED: "survived",
    Outcome.COLLAPSED: "collapsed",
    Outcome.UNLEARNED: "learned next to nothing",
    Outcome.LOCKED_UP: "locked up",
    Outcome.DIVERGED: "diverged",
}
_CAUSES = {"divergence": "blew up", "score-growth": "collapsed"}


def outcome_in_words(assessment: Assessment) -> str:
    """With the trouble behind it, where the outcome alone would make light of it."""
    causes = [_CAUSES[each.kind] for each in assessment.troubles if each.kind in _CAUSES]
    outcome = at_its_worst(assessment.outcome, assessment.worst)
    return f"{causes[0]} and {outcome}" if causes and assessment.outcome.lost else outcome


def at_its_worst(outcome: Outcome, worst: Outcome) -> str:
    if worst is outcome:
        return OUTCOMES[outcome]
    lapse = f"{OUTCOMES[worst]} for a time"
    return lapse if outcome is Outcome.SURVIVED else f"{OUTCOMES[outcome]}, and {lapse}"


def loss_name(curves: Curves) -> str:
    return "training loss" if curves.memorised else "loss"
