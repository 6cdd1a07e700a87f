"""What the lab's page can ask for. Every command leaves the bench as it was if it is refused."""

import base64
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from stability.errors import InputError
from stability.experiments import presets
from stability.experiments.presets import PRESETS
from stability.training import saved
from stability.training.corpus import Corpus, alice
from stability.training.plan import BadBatch, Drop, Plan, first_difference
from stability.training.saved import Experiment
from stability.training.settings import KINDS, SPECS, Value, allowed, checked
from stability.training.trouble import safe_step
from stability.widgets.lab import view
from stability.widgets.lab.bench import Bench
from stability.widgets.lab.challenges import CHALLENGES
from stability.widgets.lab.export import to_csv
from stability.widgets.widget import serialise

Reply = dict[str, Any]
Fetch = Callable[[Iterable[Path]], Awaitable[None]]

PROMPT_WORK_SECONDS = 0.08
SAMPLE_EVERY_SECONDS = 2
UNDO = "The browser's Back button undoes this."


class Lab:
    """Each `do_…` method is a command. It may return a notice, or extra fields for the reply."""

    def __init__(self, fetch: Fetch) -> None:
        self.bench = Bench()
        self._fetch = fetch
        self._close = False
        self._sampled_at = 0.0
        self._awaiting_text: Experiment | None = None

    async def answer(self, command: str, value: Any) -> Reply:
        bench = self.bench
        names = list(bench.branches)
        outcome = await getattr(self, f"do_{command}")(value)
        reply: Reply = outcome if isinstance(outcome, dict) else {"notice": outcome}
        if command in _EDITS and list(bench.branches) != names:
            reply["notice"] = f"Branch {bench.active} forks off at step {bench.step:,}."
        if not bench.running and command != "look":
            bench.work(PROMPT_WORK_SECONDS)
        return reply | self._state(hurried=command in ("pause", "seek"))

    def _state(self, hurried: bool) -> Reply:
        bench, now = self.bench, time.perf_counter()
        # Writing a sample costs as much as ten steps, so a hurried reply leaves it to the next.
        due = not bench.running or now - self._sampled_at > SAMPLE_EVERY_SECONDS
        with_sample = due and not hurried
        self._sampled_at = now if with_sample else self._sampled_at
        plan = bench.timeline.plan
        settings = plan.settings_at(bench.step)
        return {
            "frame": serialise(view.frame(bench, self._close, with_sample)),
            "controls": view.controls(settings),
            "idle": view.idle_controls(settings),
            "preset": next((name for name, each in PRESETS.items() if each.plan == plan), ""),
            "clock": [bench.step, plan.steps],
            "running": bench.running,
            "over": bench.at_end,
            "busy": bench.busy or hurried,
            "link": saved.to_link(bench.experiment()),
        }

    async def do_look(self, _: None) -> None:
        """Only fetches a frame."""

    async def do_view(self, span: str) -> None:
        self._close = span == "close"

    async def do_run(self, _: None) -> None:
        if self.bench.at_end:
            timeline = self.bench.timeline
            self.bench.seek(0 if timeline.diverged_at is None else safe_step(timeline))
        self.bench.running = not self.bench.at_end

    async def do_pause(self, _: None) -> None:
        self.bench.running = False

    async def do_step(self, _: None) -> None:
        self.bench.running = False
        self.bench.tick()

    async def do_seek(self, step: str) -> None:
        self.bench.running = False
        self.bench.seek(round(float(step)))

    async def do_reset(self, _: None) -> str:
        self.bench.reset()
        return f"Branch {self.bench.active} is back at step 0. {UNDO}"

    async def do_select(self, name: str) -> None:
        if name in self.bench.branches:
            self.bench.select(name)

    async def do_remove(self, name: str) -> None:
        self.bench.remove(name)

    async def do_fork(self, _: None) -> None:
        self.bench.fork(self.bench.timeline.plan, self.bench.step)

    async def do_set(self, control: list[str]) -> None:
        """A change to a run that is over goes back to a step where it can do something."""
        name, value = _setting(*control)
        bench, step = self.bench, self.bench.step
        if bench.at_end and bench.timeline.diverged_at is not None:
            step = safe_step(bench.timeline)
        elif bench.at_end and not (name == "steps" and int(value) > step):
            step = 0
        if name == "steps" and int(value) < step:
            raise InputError(f"The run is past step {value:,} already. Go back, or press Reset.")
        bench.revise(bench.timeline.plan.changed(step, name, value))

    async def do_feed(self, text: str) -> None:
        plan, step = self._plan_in_progress()
        self.bench.revise(plan.with_events(BadBatch(plan.batch_at(step), text)))
        self.bench.running = True

    async def do_drop(self, count: str) -> None:
        plan, step = self._plan_in_progress()
        self.bench.revise(plan.with_events(Drop(step, _number(count))))  # type: ignore[arg-type]

    async def do_forget(self, place: str) -> None:
        plan = self.bench.timeline.plan
        kept = tuple(event for i, event in enumerate(plan.events) if i != int(place))
        self.bench.revise(replace(plan, events=kept))

    async def do_preset(self, name: str) -> str:
        count = len(self.bench.branches)
        await self._start(name, self.bench.corpus)
        self.bench.running = True
        own = self.bench.corpus.digest != alice().digest
        notice = "Presets are tuned for Alice; on your text this one may go another way. " * own
        return notice + f"That replaced your {count} branches. {UNDO}" * (count > 1)

    async def do_challenge(self, choice: list[str]) -> None:
        name, prediction = choice
        if not prediction:
            raise InputError("Make a prediction first.")
        challenge = CHALLENGES[name]
        await self._start(challenge.preset, alice())
        bench = self.bench
        bench.revise(
            list(challenge.ideas.values())[int(prediction)](bench.timeline.plan, bench.step)
        )
        bench.challenge, bench.prediction, bench.running = name, int(prediction), True

    async def do_link(self, link: str) -> Reply | None:
        if link.startswith("preset="):
            return await self._start(link.removeprefix("preset="), alice())
        return await self._open(saved.from_link(link))

    async def do_open(self, file: str) -> Reply | None:
        return await self._open(saved.from_file(base64.b64decode(file)))

    async def do_text(self, file: str | None) -> Reply:
        """Start the active plan on this text, or open the link that was waiting for it."""
        corpus = alice() if file is None else Corpus.from_bytes(base64.b64decode(file))
        waiting = self._awaiting_text
        notice = corpus.describe()
        if waiting and waiting.text_digest == corpus.digest:
            await self._install(waiting, corpus)
        else:
            plan = waiting.branches[waiting.active].plan if waiting else self.bench.timeline.plan
            await self._install(Experiment({"A": saved.Branch(plan)}), corpus)
            self.bench.running = True
            notice += " Training with the selected branch's settings." * (not waiting)
            notice += " This is not the link's text, so its run starts afresh." * bool(waiting)
        return {"notice": notice, "digest": corpus.digest}

    async def do_save(self, _: None) -> Reply:
        return {"download": ["experiment.json", saved.to_file(self.bench.experiment())]}

    async def do_csv(self, _: None) -> Reply:
        timelines = {name: branch.timeline for name, branch in self.bench.branches.items()}
        return {"download": ["curves.csv", to_csv(timelines)]}

    async def do_share(self, _: None) -> str:
        if self.bench.experiment().text_digest:
            return "The link cannot carry your text: send that too, or save a file, which holds it."
        return ""

    def _plan_in_progress(self) -> tuple[Plan, int]:
        if self.bench.at_end:
            raise InputError("This run is over. Go back to an earlier step first.")
        return self.bench.timeline.plan, self.bench.step

    async def _start(self, name: str, corpus: Corpus) -> Reply | None:
        if name not in PRESETS:
            raise InputError(f"There is no preset called {name!r:.40}.")
        await self._fetch([presets.preset_path(name)])
        step = presets.start_of(presets.recording(name)) if corpus.digest == alice().digest else 0
        await self._install(Experiment({"A": saved.Branch(PRESETS[name].plan, step)}), corpus)
        return None

    async def _open(self, experiment: Experiment) -> Reply | None:
        challenge = CHALLENGES.get(experiment.challenge or "")
        ideas = range(len(challenge.ideas)) if challenge else ()
        if experiment.challenge is not None and experiment.prediction not in ideas:
            raise InputError("This experiment names a challenge that the lab does not have.")
        corpus = saved.corpus_of(experiment, [self.bench.corpus])
        if corpus is None:
            self._awaiting_text = experiment
            return {"needs": experiment.text_digest}
        await self._install(experiment, corpus)
        return {"digest": corpus.digest, "text": experiment.text} if experiment.text else None

    async def _install(self, experiment: Experiment, corpus: Corpus) -> None:
        plans = [branch.plan for branch in experiment.branches.values()]
        related = [
            name
            for name, preset in PRESETS.items()
            if corpus.digest == alice().digest
            and any(first_difference(p, preset.plan) for p in plans)
        ]
        await self._fetch(map(presets.preset_path, related))
        recordings = [presets.recording(name) for name in related]
        self.bench.open(experiment, corpus, recordings)
        self.bench.preview = next(iter(recordings), None)
        self._awaiting_text = None


_EDITS = ("set", "feed", "drop", "forget", "fork")


def _number(text: str) -> float | str:
    """What is not a number stays text, for the setting's own check to refuse."""
    try:
        return float(text)
    except ValueError:
        return text


def _setting(control: str, text: str) -> tuple[str, Value]:
    name = control.removesuffix("_on")
    if name != control:
        return name, SPECS[name].usual if text else 0.0
    if KINDS[name] is bool:
        return name, bool(text)
    try:
        return name, checked(name, text if KINDS[name] is str else _number(text))
    except InputError:
        label = SPECS[name].title
        raise InputError(f"{label} must be {allowed(name)}, not {text[:20] or 'empty'}.") from None
