"""Undo follows from comparing the experiment before and after a command, so none can forget it."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from itertools import count

from stability.experiments.definitions.presets import preset_of
from stability.lab import labels
from stability.lab.challenges import exercise_of
from stability.lab.decoding import BRANCH_NAMES
from stability.lab.saved import SavedBranch, SavedExperiment
from stability.training.plan import Change, Event, Plan, first_difference
from stability.training.timeline import Timeline
from stability.wording import listed, plural

DEPTH = 4
SWEEP = "sweep"


@dataclass(frozen=True)
class Loss:
    """Work that a command made vanish."""

    words: str
    before: SavedExperiment
    after: SavedExperiment
    timelines: list[Timeline]
    """Those of `before`, so that Undo has its text, and nothing to train again."""
    branch: str | None = None
    """The one that lost it, or `SWEEP`. None if the whole experiment was replaced."""
    serial: int = field(default_factory=count(1).__next__)

    def undone(self, now: SavedExperiment) -> SavedExperiment | None:
        """`now`, with the work back. None if it is back already, or would cost newer work."""
        if self.branch == SWEEP:
            is_free = _question(now) == _question(self.after)
            return replace(now, sweep=self.before.sweep) if is_free else None
        if self.branch is not None:
            return _with_branch_back(now, self.branch, self.before, self.after)
        unedited = _setting(now) == _setting(self.after) and _plans(now) == _plans(self.after)
        free = (unedited or not _is_work(now)) and not _holds(now, self.before)
        return self.before if free and _question(now) == _question(self.after) else None


class Losses:
    """The latest few. Undo takes them back in turn."""

    def __init__(self) -> None:
        self._stack: deque[Loss] = deque(maxlen=DEPTH)

    def note_edit(
        self, before: SavedExperiment, after: SavedExperiment, timelines: list[Timeline]
    ) -> None:
        for name, old in before.branches.items():
            if words := _lost_from(name, old, after.branches.get(name)):
                self._stack.append(Loss(words, before, after, timelines, name))
        if _loses_results(before, after):
            self._stack.append(Loss("That replaced your sweep.", before, after, timelines, SWEEP))

    def note_replacement(
        self, before: SavedExperiment, after: SavedExperiment, timelines: list[Timeline]
    ) -> None:
        # A bare preset is one press away, but the way back to a branch that it had is not.
        had_more = bool(self._stack) and self._stack[-1].branch is not None
        has_work = _is_work(before) or had_more or _loses_results(before, after)
        if has_work and not _holds(after, before):
            self._stack.append(Loss(_replaced(before, after), before, after, timelines))

    def latest(self, now: SavedExperiment) -> Loss | None:
        """Forgets any that can no longer be undone."""
        while self._stack and self._stack[-1].undone(now) is None:
            if self._stack.pop().branch is None:
                self._stack.clear()  # The rest were of the experiment that it replaced.
        return self._stack[-1] if self._stack else None

    def forget_latest(self) -> None:
        self._stack.pop()


def _setting(experiment: SavedExperiment) -> tuple[object, ...]:
    """What its branches have in common."""
    asked = experiment.exercise, experiment.challenge, experiment.prediction
    return experiment.text_digest, *asked, experiment.answer


def _question(experiment: SavedExperiment) -> object:
    return experiment.sweep and experiment.sweep.question


def _loses_results(before: SavedExperiment, after: SavedExperiment) -> bool:
    """Whether its sweep had finished a run that it now lacks."""
    old, new = (set(each.sweep.by_plan if each.sweep else ()) for each in (before, after))
    return not old <= new


def _plans(experiment: SavedExperiment) -> dict[str, Plan]:
    return {name: branch.plan for name, branch in experiment.branches.items()}


def _is_work(experiment: SavedExperiment) -> bool:
    first, *others = experiment.branches.values()
    return bool(others or any(_setting(experiment)) or not preset_of(first.plan))


def _has_past_of(new: SavedBranch, old: SavedBranch) -> bool:
    return min(new.step, first_difference(old.plan, new.plan)) >= old.step


def _events_gone(old: Plan, new: Plan) -> list[Event]:
    return list((Counter(old.events) - Counter(new.events)).elements())


def _holds(new: SavedExperiment, old: SavedExperiment) -> bool:
    """Whether `new` has all that `old` had."""

    def is_kept(name: str, was: SavedBranch) -> bool:
        now = new.branches.get(name)
        if now is None or now.plan.settings != was.plan.settings:
            return False
        return _has_past_of(now, was) and not _events_gone(was.plan, now.plan)

    alike = _setting(new) == _setting(old) and not _loses_results(old, new)
    return alike and all(is_kept(*each) for each in old.branches.items())


def _lost_from(name: str, old: SavedBranch, new: SavedBranch | None) -> str:
    """In words, what an edit took from a branch. To retype a setting takes nothing."""
    if new is None:
        return f"Branch {name} is removed."
    if not _has_past_of(new, old):
        return f"Branch {name} is back at step {new.step:,}, from step {old.step:,}."
    added = _events_gone(new.plan, old.plan)
    retyped = {(each.step, each.name) for each in added if isinstance(each, Change)}
    gone = [
        labels.event(each, old.plan)
        for each in _events_gone(old.plan, new.plan)
        if not (isinstance(each, Change) and (each.step, each.name) in retyped)
    ]
    return f"Removed from branch {name}: {', '.join(labels.shortened(gone))}." if gone else ""


def _replaced(before: SavedExperiment, after: SavedExperiment) -> str:
    branches, exercise = len(before.branches), exercise_of(before)
    what = "the run you had" if branches == 1 else f"your {plural(branches, 'branch', 'es')}"
    lost = [what] * (before.branches != after.branches)
    lost += ["your sweep"] * _loses_results(before, after)
    lost += ["your answer"] * (before.answer not in (None, after.answer))
    if exercise and exercise != exercise_of(after):
        return f"That closed “{exercise.title}”{f', and replaced {listed(lost)}' if lost else ''}."
    return f"That replaced {listed(lost or [what])}."


def _with_branch_back(
    now: SavedExperiment, name: str, before: SavedExperiment, after: SavedExperiment
) -> SavedExperiment | None:
    """In its own place; or, if newer work stands there, beside it."""
    old, left, present = (each.branches.get(name) for each in (before, after, now))
    assert old
    place: str | None = name
    if left and present and present.plan == old.plan and present.step >= old.step:
        return None
    if left and present and present.plan == left.plan and _leads_to(old.plan, present):
        old = SavedBranch(old.plan, max(old.step, present.step))
    elif present:
        place = next((each for each in BRANCH_NAMES if each not in now.branches), None)
    if place is None:
        return None
    branches = dict(sorted((now.branches | {place: old}).items()))
    if name != before.active or (now.active, now.cursor) != (after.active, after.cursor):
        return replace(now, branches=branches)
    return replace(now, branches=branches, active=place, cursor=before.cursor)


def _leads_to(plan: Plan, branch: SavedBranch) -> bool:
    """Whether `plan` would have trained all that `branch` has."""
    return first_difference(plan, branch.plan) >= branch.step
