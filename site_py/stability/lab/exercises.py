"""The form of a challenge, ours or a lecturer's, and its rules in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from stability.diagnosis.detectors import RISE
from stability.errors import InputError, naming
from stability.numerals import read_number
from stability.training.plan import Plan
from stability.training.settings import SPECS

OWN_GUARD, DROPS = "own_guard", "drops"
LOCKS = {
    **{name: spec.label for name, spec in SPECS.items()},
    DROPS: "dropping batches",
    OWN_GUARD: "your own guard",
}
"""What can be locked: any setting, and two more ways to change a run."""
SURVIVING = "No run passes that diverges, collapses, locks up or learns next to nothing."
MAX_TITLE, MAX_QUESTION = 100, 2000


@dataclass(frozen=True)
class Exercise:
    """To pass, a run must also survive, on the same text, and meet any bad batch of `plan`."""

    title: str
    question: str
    plan: Plan = field(repr=False)
    locked: tuple[str, ...] = ()
    """These must stay as `plan` has them, throughout."""
    loss: float | None = None
    """The loss must end under this."""
    score: float | None = None
    """The largest score must not pass this, at any step that was probed."""
    may_spike: bool = True
    text_digest: str | None = None
    """None stands for Alice."""

    def __post_init__(self) -> None:
        for name, most in (("title", MAX_TITLE), ("question", MAX_QUESTION)):
            words = getattr(self, name)
            if not isinstance(words, str) or not 0 < len(words.strip()) <= most:
                raise InputError(f"An exercise needs a {name}, of up to {most:,} characters.")
        if not isinstance(self.locked, list | tuple) or any(
            n not in list(LOCKS) for n in self.locked
        ):
            raise InputError("An exercise can lock only settings, drops and own_guard.")
        object.__setattr__(self, "locked", tuple(self.locked))
        for name in ("loss", "score"):
            limit = getattr(self, name)
            if limit is not None and not (type(limit) in (int, float) and 0 < limit < math.inf):
                raise InputError(f"An exercise's limit on the {name} must be a number above 0.")
        if not isinstance(self.may_spike, bool):
            raise InputError("may_spike must be true or false.")

    @property
    def goal(self) -> str:
        kind = "training" if self.plan.settings.memorises else "validation"
        parts = [
            "Finish the run" if self.loss is None else f"End with a {kind} loss under {self.loss:g}"
        ]
        if self.score is not None:
            parts.append(f"never let the largest score pass {self.score:g}")
        if not self.may_spike:
            parts.append(f"never spike by {RISE} or more")
        return f"{', and '.join(parts)}."


def to_form(exercise: Exercise) -> dict[str, str]:
    limits = {"loss": exercise.loss, "score": exercise.score}
    return {
        "exercise_title": exercise.title,
        "exercise_question": exercise.question,
        "exercise_calm": "" if exercise.may_spike else "on",
        **{f"exercise_{name}": f"{limit:g}" if limit else "" for name, limit in limits.items()},
        **{f"lock_{name}": "on" if name in exercise.locked else "" for name in LOCKS},
    }


def from_form(form: Mapping[str, str], plan: Plan, text_digest: str | None) -> Exercise:
    """`form` has the lab's inputs, whose names begin with `exercise_` and `lock_`."""

    def limit(name: str, label: str) -> float | None:
        with naming(label):
            return read_number(typed) if (typed := form[f"exercise_{name}"].strip()) else None

    return Exercise(
        form["exercise_title"].strip(),
        form["exercise_question"].strip(),
        plan,
        tuple(name for name in LOCKS if form.get(f"lock_{name}")),
        limit("loss", "The final loss"),
        limit("score", "The largest score"),
        not form["exercise_calm"],
        text_digest,
    )
