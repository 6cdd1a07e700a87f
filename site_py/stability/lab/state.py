"""The lab's state: up to four branches, one clock, and the work still to do on them."""

import time
from collections.abc import Container, Iterable
from dataclasses import dataclass

from stability.errors import InputError
from stability.lab import saved
from stability.lab.decoding import BRANCH_NAMES, MAX_EVENTS
from stability.lab.exercises import Exercise
from stability.lab.saved import SavedExperiment
from stability.training.corpus import Corpus
from stability.training.examine import safe_step
from stability.training.own_guard import GuardError
from stability.training.plan import Plan, first_difference
from stability.training.runner import Runner
from stability.training.sharpness import SharpnessTrace
from stability.training.timeline import Timeline

LAB_STEPS = 50_000
NO_FREE_BRANCH = "That needs a new branch, and there are four already. Remove one."


@dataclass
class Branch:
    timeline: Timeline
    goal: int = 0
    """A rewound or reopened branch trains, unasked, until it has attempted this many steps."""

    @property
    def behind(self) -> bool:
        return self.timeline.step < self.goal and not self.timeline.run.finished

    @property
    def step(self) -> int:
        """Where it stands, or will once it has caught up."""
        return self.goal if self.behind else self.timeline.step

    @property
    def attempted(self) -> int:
        """Its steps, counting one that diverged."""
        return self.step + (self.timeline.diverged_at is not None)


class LabState:
    """No edit destroys a past: one that reaches back into a branch's history forks it."""

    def __init__(self) -> None:
        self.branches = {BRANCH_NAMES[0]: Branch(Timeline(Plan()))}
        self.active = BRANCH_NAMES[0]
        self.cursor: int | None = None
        self.running = False
        self.challenge: str | None = None
        self.prediction: int | None = None
        self.exercise: Exercise | None = None
        self.student = self.answer = ""
        self.fault: GuardError | None = None
        """What the reader's guard last did wrong, until the page has been told."""
        self.preview: Timeline | None = None
        """A preset's recording, drawn faintly ahead of the run that repeats it."""
        self.shows_edge = False
        self.traces = {name: SharpnessTrace() for name in BRANCH_NAMES}
        """While the edge is shown, the active branch's is kept up with its training."""
        self._replay: tuple[Timeline, Runner] | None = None

    @property
    def branch(self) -> Branch:
        return self.branches[self.active]

    @property
    def timeline(self) -> Timeline:
        return self.branch.timeline

    @property
    def timelines(self) -> dict[str, Timeline]:
        return {name: branch.timeline for name, branch in self.branches.items()}

    @property
    def plans(self) -> dict[str, Plan]:
        return {name: timeline.plan for name, timeline in self.timelines.items()}

    @property
    def corpus(self) -> Corpus:
        return self.timeline.run.corpus

    @property
    def has_own_text(self) -> bool:
        return not self.corpus.is_alice

    @property
    def step(self) -> int:
        """The step on the clock."""
        return self.branch.step if self.cursor is None else self.cursor

    @property
    def at_end(self) -> bool:
        return self.cursor is None and self.timeline.run.finished

    @property
    def is_over(self) -> bool:
        """The clock is at the run's end, even if training has yet to catch up with it."""
        return self.at_end or self.step >= self.timeline.plan.steps

    @property
    def can_extend(self) -> bool:
        """The run is over only for want of steps, so more would carry it on."""
        return self.is_over and self.timeline.diverged_at is None

    @property
    def step_to_change(self) -> int:
        """The clock's. A run that is over goes back to where a change can do something."""
        return safe_step(self.timeline) if self.is_over else self.step

    @property
    def catching_up(self) -> bool:
        """Until this is over, nothing may be exported or judged."""
        return any(branch.behind for branch in self.branches.values())

    @property
    def progress(self) -> float:
        """The share of all the branches' steps that has been trained."""
        wanted = sum(branch.step for branch in self.branches.values())
        return sum(timeline.step for timeline in self.timelines.values()) / (wanted or 1)

    @property
    def measuring(self) -> bool:
        return self.shows_edge and self.traces[self.active].is_behind(self.timeline)

    @property
    def busy(self) -> bool:
        return self.running or self.catching_up or self.shown() is None or self.measuring

    def shown(self) -> Runner | None:
        """The active branch's run as it was at the clock's step; None until it is replayed."""
        run = self.timeline.run if self.cursor is None else self._replayed()
        return run if run.state.step == self.step else None

    def work(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while self.busy and time.perf_counter() < deadline:
            try:
                self._work_one_step()
            except GuardError as error:
                self._halt(error)

    def _halt(self, error: GuardError) -> None:
        """Every run stays where it had got to."""
        self.fault, self.running, self.cursor, self.shows_edge = error, False, None, False
        stuck = next((b for b in (self.branch, *self.branches.values()) if b.behind), self.branch)
        stuck.goal = stuck.timeline.step

    def tick(self) -> None:
        """Move the clock on by one step: through the past if it is there, else by training."""
        if self.cursor is not None or self.branch.behind:
            self.branch.goal = max(self.branch.goal, min(self.step + 1, self.timeline.plan.steps))
            self.seek(self.step + 1)
        elif not self.timeline.run.finished:
            self.timeline.advance()

    def seek(self, step: int) -> None:
        self.cursor = max(0, step) if step < self.branch.step else None

    def select(self, name: str) -> None:
        self.active, self.cursor, self.running = name, None, False

    def revise(self, plan: Plan) -> None:
        """Make `plan` the active one: in a new branch, if it changes the past."""
        check_plan(plan)
        differs_at = first_difference(self.timeline.plan, plan)
        attempted = self.branch.attempted
        if differs_at < attempted:
            self.fork(plan, min(differs_at, self.step))
        else:
            step = self.branch.step
            self.branches[self.active] = Branch(self.timeline.rewound(plan, step), attempted)

    def fork(self, plan: Plan, step: int) -> None:
        check_plan(plan)
        name = self.free_name
        if not name:
            raise InputError(NO_FREE_BRANCH)
        self.branches[name] = Branch(self.timeline.rewound(plan, step), step)
        self.active, self.cursor = name, None

    @property
    def free_name(self) -> str | None:
        return next((name for name in BRANCH_NAMES if name not in self.branches), None)

    def visit(self, plan: Plan, spare: Container[Plan]) -> None:
        """Show `plan` run to its end: in a free branch, or in place of one that is `spare`."""
        check_plan(plan)
        plans = self.plans
        twin = next((name for name in plans if plans[name] == plan), None)
        taken = next((name for name in sorted(plans, reverse=True) if plans[name] in spare), None)
        name = twin or self.free_name or taken
        if not name:
            raise InputError(NO_FREE_BRANCH)
        whole = saved.SavedBranch(plan, plan.steps)
        self.branches[name] = Branch(_furthest(list(self.timelines.values()), whole), plan.steps)
        self.select(name)

    def remove(self, name: str) -> None:
        if name not in self.branches:
            raise InputError("That branch is gone already.")
        if len(self.branches) == 1:
            raise InputError("The last branch cannot be removed.")
        del self.branches[name]
        if self.active not in self.branches:
            self.select(next(reversed(self.branches)))

    def reset(self) -> None:
        self.branches[self.active] = Branch(Timeline(self.timeline.plan, self.corpus))
        self.select(self.active)

    def open(
        self, experiment: SavedExperiment, corpus: Corpus, known: Iterable[Timeline] = ()
    ) -> None:
        """Any past that a present branch or a `known` run shares with it is not trained again."""
        sources = [*known, *self.timelines.values()]
        sources = [each for each in sources if each.run.corpus.digest == corpus.digest]
        sources.append(Timeline(Plan(), corpus))
        self.branches = {
            name: Branch(_furthest(sources, branch), branch.step)
            for name, branch in experiment.branches.items()
        }
        self.select(experiment.active)
        if experiment.cursor is not None:
            self.seek(experiment.cursor)
        self.challenge, self.prediction = experiment.challenge, experiment.prediction
        self.exercise = experiment.exercise
        self.student, self.answer = experiment.student or "", experiment.answer or ""

    def experiment(self) -> SavedExperiment:
        branches = {
            name: saved.SavedBranch(each.timeline.plan, each.attempted)
            for name, each in self.branches.items()
        }
        digest, text = (self.corpus.digest, self.corpus.text) if self.has_own_text else (None, None)
        place = self.active, self.cursor, self.challenge, self.prediction
        written = self.student or None, self.answer or None
        return SavedExperiment(branches, *place, digest, text, self.exercise, *written)

    def _work_one_step(self) -> None:
        behind = [b for b in (self.branch, *self.branches.values()) if b.behind]
        if behind:
            behind[0].timeline.advance()
            if self.cursor is not None:
                self.seek(self.cursor)  # The branch may have diverged short of the cursor.
        elif self.shown() is None:
            replay = self._replayed()
            replay.step()
            self.timeline.keep(replay.state)
        elif self.measuring:
            self.traces[self.active].advance(self.timeline)
        else:
            self.tick()
            self.running = not self.at_end

    def _replayed(self) -> Runner:
        """A run on its way to the cursor, from the nearest checkpoint."""
        timeline, nearest = self.timeline, self.timeline.state_before(self.step)
        if self._replay and self._replay[0] is timeline:
            run = self._replay[1]
            if nearest.step <= run.state.step <= self.step:
                return run
        self._replay = timeline, Runner(timeline.plan, self.corpus, nearest)
        return self._replay[1]


def _furthest(sources: list[Timeline], branch: saved.SavedBranch) -> Timeline:
    def reach(source: Timeline) -> int:
        shared = min(branch.step, first_difference(source.plan, branch.plan))
        return source.state_before(shared).step

    return max(sources, key=reach).rewound(branch.plan, branch.step)


def check(experiment: SavedExperiment) -> None:
    """Refuses one that is past the lab's limits."""
    for plan in experiment.plans:
        check_plan(plan)


def check_plan(plan: Plan) -> None:
    lengths = [change.value for change in plan.changes("steps")]
    if max(map(int, [plan.settings.steps, *lengths])) > LAB_STEPS:
        raise InputError(f"The lab runs {LAB_STEPS:,} steps at most; stability train can do more.")
    if len(plan.events) > MAX_EVENTS:
        raise InputError(f"A branch can have {MAX_EVENTS} events at most. Remove one.")
