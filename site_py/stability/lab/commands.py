"""What the lab's page can ask for. Every command leaves the lab as it was if it is refused."""

import base64
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from stability.errors import InputError, naming
from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording import presets
from stability.lab import fields, labels, saved, studies
from stability.lab.challenges import CHALLENGES, exercise_of, predicted_plan
from stability.lab.exercises import from_form, to_form
from stability.lab.export import to_csv
from stability.lab.saved import SavedExperiment
from stability.lab.state import LabState, check
from stability.numerals import read_number
from stability.training.corpus import Corpus, alice
from stability.training.examine import safe_step
from stability.training.plan import BadBatch, Drop, Plan, first_difference
from stability.training.timeline import Timeline
from stability.wording import plural

Reply = dict[str, Any]
Fetch = Callable[[Iterable[Path]], Awaitable[None]]

PROMPT_WORK_SECONDS = 0.08
UNDO_DEPTH = 4
LINK_LACKS_TEXT = "The link cannot carry your text: send that too, or save a file, which holds it."
NEEDS_TEXT = (
    "This experiment was made with its author's own text, which a link cannot carry. "
    "Give the same text under “Train on your own text” to open it."
)
NEEDS_CONSENT = "This experiment holds Python code. It runs only if you agree: read it, below."

# These change the experiment. The others only move through it, or copy it out.
EDITS = ("set", "feed", "drop", "forget", "fork", "remove", "reset", "guard")
REPLACEMENTS = ("preset", "challenge", "link", "open", "text", "undo", "without_code")
VIEWS = ("look", "view", "edge")
WHILE_WAITING = (*REPLACEMENTS, *VIEWS, "trust", "guard", "pause", "save")


class Discard(NamedTuple):
    """What a command returns when it has thrown work away, so that Undo is offered."""

    words: str
    reply: Reply | None = None


class Snapshot(NamedTuple):
    experiment: SavedExperiment
    corpus: Corpus
    timelines: list[Timeline]
    """Kept so that Undo has nothing to train again."""


class Commands:
    """Each `do_…` method is a command. It may return a notice, a `Discard`, or reply fields."""

    def __init__(self, fetch: Fetch) -> None:
        self.lab = LabState()
        self._fetch = fetch
        self.close = False
        self._strengths = fields.USUAL
        self._waiting: SavedExperiment | None = None
        """One that cannot open yet, for want of its text or of consent to its code."""
        self._trusted: set[str] = set()
        self._exporting = False
        self._joining = ""
        """A guard that cannot be tried until its branch has caught up."""
        self._undoable: deque[tuple[str, Snapshot]] = deque(maxlen=UNDO_DEPTH)

    @property
    def experiment(self) -> SavedExperiment:
        return self._waiting or self.lab.experiment()

    async def answer(self, command: str, value: Any) -> Reply:
        if self._waiting and command not in WHILE_WAITING:
            raise InputError(self._why_waiting())
        lab = self.lab
        if command not in VIEWS:
            self._joining = ""
        elif command == "look" and self._joining and not lab.branch.behind:
            command, value, self._joining = "guard", self._joining, ""
        names = set(lab.branches)
        before = Snapshot(self.experiment, lab.corpus, list(lab.timelines.values()))
        outcome = await getattr(self, f"do_{command}")(value)
        if isinstance(outcome, Discard):
            self._undoable.append((outcome.words, before))
            outcome = outcome.reply
        elif command in (*EDITS, "link"):
            self._undoable.clear()  # Undoing an older step now would discard this one.
        reply: Reply = outcome if isinstance(outcome, dict) else {"notice": outcome}
        if command in EDITS and lab.active not in names:
            reply["notice"] = f"Branch {lab.active} forks off at step {lab.step:,}."
        if not lab.running and command != "look":
            lab.work(PROMPT_WORK_SECONDS)
        return reply | self._export() | self._state()

    def _untrusted(self, experiment: SavedExperiment) -> list[str]:
        return [code for code in experiment.codes if code not in self._trusted]

    def _why_waiting(self) -> str:
        if not self._waiting:
            return ""
        return NEEDS_CONSENT if self._untrusted(self._waiting) else NEEDS_TEXT

    def _export(self) -> Reply:
        """The CSV, once it would be whole."""
        if not self._exporting or self.lab.catching_up:
            return {}
        self._exporting = False
        return {"download": ["curves.csv", to_csv(self.lab.timelines)]}

    def _pending(self) -> str:
        if self._joining:
            return f"Your guard joins once the run has caught up: {self.lab.progress:.0%}."
        if self._exporting:
            return f"The CSV follows once every branch has caught up: {self.lab.progress:.0%}."
        return ""

    def _state(self) -> Reply:
        lab = self.lab
        plan = lab.timeline.plan
        self._strengths = fields.remembered(self._strengths, [plan.settings_at(lab.step)])
        exercise, fault, lab.fault = exercise_of(self.experiment), lab.fault, None
        return {
            **fields.inputs(plan, lab.step, self._strengths, self.close, lab.shows_edge),
            "preset": "" if self._waiting else _preset_of(plan),
            "running": lab.running,
            "over": lab.at_end,
            "busy": lab.busy or bool(self._joining),
            "link": saved.to_link(self.experiment),
            "unopened": self._why_waiting(),
            "consent": self._untrusted(self.experiment),
            "code": plan.guard_at(lab.step),
            "locked": exercise.locked if exercise else [],
            "form": to_form(self.experiment.exercise) if self.experiment.exercise else {},
            "plans": str(hash((lab.corpus.digest, *(t.plan for t in lab.timelines.values())))),
            "mistake": fault and [str(fault), fault.line],
            "caveat": LINK_LACKS_TEXT if self.experiment.text_digest else "",
            "pending": self._pending(),
            "undo": self._undoable[-1][0] if self._undoable else "",
        }

    async def do_look(self, _: None) -> None:
        """Only fetches a frame."""

    async def do_view(self, span: str) -> None:
        self.close = span == "close"

    async def do_edge(self, shown: str) -> None:
        self.lab.shows_edge = bool(shown)

    async def do_run(self, _: None) -> None:
        if self.lab.at_end:
            self.lab.seek(safe_step(self.lab.timeline))
        self.lab.running = not self.lab.at_end

    async def do_pause(self, _: None) -> None:
        self.lab.running = False

    async def do_step(self, _: None) -> None:
        self.lab.running = False
        self.lab.tick()

    async def do_seek(self, step: str) -> None:
        self.lab.running = False
        self.lab.seek(round(float(step)))

    async def do_select(self, name: str) -> None:
        if name in self.lab.branches:
            self.lab.select(name)

    async def do_reset(self, _: None) -> Discard | None:
        steps = self.lab.branch.step
        self.lab.reset()
        words = f"Branch {self.lab.active} is back at step 0, from step {steps:,}."
        return Discard(words) if steps else None

    async def do_remove(self, name: str) -> Discard:
        self.lab.remove(name)
        return Discard(f"Branch {name} is removed.")

    async def do_fork(self, _: None) -> None:
        self.lab.fork(self.lab.timeline.plan, self.lab.step)

    async def do_set(self, control: list[str]) -> Discard | None:
        """A change to a run that is over goes back to a step where it can do something."""
        name, value = fields.setting(control[0], control[1], self._strengths)
        lab, step = self.lab, self.lab.step
        extends = name == "steps" and int(value) > step and lab.timeline.diverged_at is None
        if lab.at_end and not extends:
            step = safe_step(lab.timeline)
        if name == "steps" and int(value) < step:
            raise InputError(f"The run is past step {value:,} already. Go back, or press Reset.")
        plan = lab.timeline.plan
        overridden = [labels.event(each, plan) for each in plan.changes(name, step)]
        forked = lab.revise(plan.changed(step, name, value))
        words = f"That replaced a later change: {', '.join(overridden)}."
        return Discard(words) if overridden and not forked else None

    async def do_feed(self, typed: list[str]) -> None:
        plan, step = self._plan_in_progress()
        with naming("The number of bad batches"):
            count = read_number(typed[1], whole=True)
        event = BadBatch(plan.batch_at(step), typed[0], count)  # type: ignore[arg-type]
        self.lab.revise(plan.with_events(event))
        self.lab.running = True

    async def do_drop(self, text: str) -> None:
        plan, step = self._plan_in_progress()
        with naming("The number of batches"):
            count = read_number(text, whole=True)
        self.lab.revise(plan.with_events(Drop(step, count)))  # type: ignore[arg-type]

    async def do_forget(self, place: str) -> Discard | None:
        plan, index = self.lab.timeline.plan, int(place)
        if index >= len(plan.events):
            raise InputError("That event is gone already.")
        kept = plan.events[:index] + plan.events[index + 1 :]
        forked = self.lab.revise(replace(plan, events=kept))
        return None if forked else Discard(f"Removed: {labels.event(plan.events[index], plan)}.")

    async def do_trust(self, codes: list[str]) -> None:
        """The page sends this only once the reader has agreed, and only to a confined worker."""
        self._trusted.update(codes)

    async def do_guard(self, code: str) -> None:
        """It is tried for one step first, so that a plain mistake changes nothing."""
        if self._why_waiting() == NEEDS_CONSENT:
            await self.do_without_code(None)  # The reader's own takes its place.
        if self._waiting:
            raise InputError(NEEDS_TEXT)
        lab = self.lab
        step = safe_step(lab.timeline) if lab.at_end else lab.step
        plan = lab.timeline.plan.guarded(step, code)
        if not plan.guard_at(step):
            raise InputError("Write a guard first, or start from an example.")
        self._trusted.add(plan.guard_at(step))
        if lab.branch.behind:
            self._joining = code
            return
        lab.timeline.rewound(plan, step).train(step + 1)
        lab.revise(plan)
        lab.running = True

    async def do_without_code(self, _: None) -> Discard | Reply:
        def stripped(branch: saved.SavedBranch) -> saved.SavedBranch:
            return replace(branch, plan=branch.plan.guarded(0, ""))

        branches = {name: stripped(each) for name, each in self.experiment.branches.items()}
        reply = await self._open(replace(self.experiment, branches=branches))
        return Discard("The code is left out, so the runs may differ from their author's.", reply)

    async def do_exercise(self, form: dict[str, str]) -> Discard:
        """Students start from the selected branch, at the clock's step."""
        lab, experiment = self.lab, self.experiment
        step = safe_step(lab.timeline) if lab.at_end else lab.step
        exercise = from_form(form, lab.timeline.plan, experiment.text_digest)
        start = {"A": saved.SavedBranch(exercise.plan, step)}
        await self._install(SavedExperiment(start, exercise=exercise), lab.corpus)
        return Discard("This is now what your students will see.")

    async def do_seeds(self, beside: str) -> Reply:
        self.lab.running = False
        return {"study": studies.of_branches(self.lab, beside)}

    async def do_compare(self, choice: list[str]) -> Reply:
        self.lab.running = False
        return {"study": studies.against(*choice)}

    async def do_preset(self, name: str) -> Discard | Reply:
        first, *others = self.experiment.branches.values()
        untouched = _preset_of(first.plan) and not others and not self._waiting
        words = "" if untouched else self._replaced()
        await self._start(name, self.lab.corpus)
        self.lab.running = True
        caveat = "Presets are tuned for Alice; on your text this one may go another way."
        return _noting(words, {"notice": caveat if self.lab.has_own_text else ""})

    async def do_challenge(self, choice: list[str]) -> Discard | Reply:
        name, prediction = choice
        if not prediction:
            raise InputError("Make a prediction first.")
        words, challenge, lab = self._replaced(), CHALLENGES[name], self.lab
        await self._start(challenge.preset, alice())
        lab.revise(predicted_plan(challenge, int(prediction)))
        lab.challenge, lab.prediction, lab.running = name, int(prediction), True
        return _noting(words, {})

    async def do_link(self, link: str) -> Reply:
        """The address has changed, so what was here is one press of Back or Forward away."""
        if link.startswith("preset="):
            await self._start(link.removeprefix("preset="), alice())
            return {}
        return await self._open(saved.from_link(link))

    async def do_open(self, file: str) -> Discard | Reply:
        words = self._replaced()
        return _noting(words, await self._open(saved.from_file(base64.b64decode(file))))

    async def do_text(self, file: str | None) -> Discard | Reply:
        """Start the active plan on this text, or open the experiment that was waiting for it."""
        corpus = alice() if file is None else Corpus.from_bytes(base64.b64decode(file))
        waiting, words = self._waiting, self._replaced()
        reply = {"notice": corpus.describe(), "digest": corpus.digest}
        if waiting and self._untrusted(waiting):
            raise InputError(NEEDS_CONSENT)
        if waiting and waiting.text_digest == corpus.digest:
            await self._install(waiting, corpus)
            return reply
        plan = self.experiment.branches[self.experiment.active].plan
        await self._install(SavedExperiment({"A": saved.SavedBranch(plan)}), corpus)
        self.lab.running = True
        reply["notice"] += (
            " This is not the link's text, so its run starts afresh."
            if waiting
            else " Training with the selected branch's settings."
        )
        return _noting(words, reply)

    async def do_undo(self, _: None) -> Reply:
        if not self._undoable:
            raise InputError("There is nothing to undo.")
        experiment, corpus, timelines = self._undoable[-1][1]
        reply = await self._open(replace(experiment, text=None), [corpus], timelines)
        self._undoable.pop()
        return reply

    async def do_save(self, _: None) -> Reply:
        return {"download": ["experiment.json", saved.to_file(self.experiment)]}

    async def do_csv(self, _: None) -> None:
        self._exporting = True

    def _replaced(self) -> str:
        """What to say once the experiment has been replaced; nothing if it holds no work."""
        branches = self.experiment.branches
        if self.experiment == SavedExperiment({"A": saved.SavedBranch(Plan())}):
            return ""
        if len(branches) == 1:
            return "That replaced the run you had."
        return f"That replaced your {plural(len(branches), 'branch', 'es')}."

    def _plan_in_progress(self) -> tuple[Plan, int]:
        if self.lab.at_end:
            raise InputError("This run is over. Go back to an earlier step first.")
        return self.lab.timeline.plan, self.lab.step

    async def _start(self, name: str, corpus: Corpus) -> None:
        if name not in PRESETS:
            raise InputError(f"There is no preset called {name!r:.40}.")
        await self._fetch([presets.preset_path(name)])
        step = presets.start_of(presets.recording(name)) if corpus.digest == alice().digest else 0
        await self._install(
            SavedExperiment({"A": saved.SavedBranch(PRESETS[name].plan, step)}), corpus
        )

    async def _open(
        self,
        experiment: SavedExperiment,
        texts: Iterable[Corpus] = (),
        known: Iterable[Timeline] = (),
    ) -> Reply:
        check(experiment)
        if experiment.challenge is not None:
            challenge = CHALLENGES.get(experiment.challenge)
            if not challenge or experiment.prediction not in range(len(challenge.ideas)):
                raise InputError("This experiment names a challenge that the lab does not have.")
            await self._fetch([presets.preset_path(challenge.preset)])
        corpus = saved.corpus_of(experiment, [*texts, self.lab.corpus])
        kept = (
            {"digest": corpus.digest, "text": experiment.text} if corpus and experiment.text else {}
        )
        if corpus and not self._untrusted(experiment):
            await self._install(experiment, corpus, known)
            return kept
        self._waiting, self._exporting, self.lab.running = experiment, False, False
        return kept if self._untrusted(experiment) else {"needs": experiment.text_digest}

    async def _install(
        self, experiment: SavedExperiment, corpus: Corpus, known: Iterable[Timeline] = ()
    ) -> None:
        plans = [branch.plan for branch in experiment.branches.values()]
        related = [
            name
            for name, preset in PRESETS.items()
            if corpus.digest == alice().digest
            and any(first_difference(p, preset.plan) for p in plans)
        ]
        await self._fetch(map(presets.preset_path, related))
        recordings = [presets.recording(name) for name in related]
        self.lab.open(experiment, corpus, [*known, *recordings])
        self.lab.preview = next(iter(recordings), None)
        self._strengths = fields.remembered(fields.USUAL, self.lab.timeline.plan.all_settings)
        self._waiting, self._exporting = None, False


def _preset_of(plan: Plan) -> str:
    return next((name for name, each in PRESETS.items() if each.plan == plan), "")


def _noting(discarded: str, reply: Reply) -> Discard | Reply:
    return Discard(discarded, reply) if discarded else reply
