"""All that the lab's commands act on, and opening an experiment on it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from stability.errors import InputError
from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording import presets
from stability.lab import fields, saved
from stability.lab.challenges import CHALLENGES
from stability.lab.saved import SavedBranch, SavedExperiment
from stability.lab.state import LabState, check
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.form import from_form
from stability.lab.sweeps.sweeper import Recorded, Sweeper
from stability.lab.undo import Losses
from stability.training.corpus import Corpus, alice
from stability.training.plan import first_difference
from stability.training.timeline import Timeline

Fetch = Callable[[Iterable[Path]], Awaitable[None]]

NEEDS_TEXT = (
    "This experiment was made with its author's own text, which a link cannot carry. "
    "Give the same text under “Train on your own text” to open it."
)
NEEDS_CONSENT = (
    "This experiment holds Python code, which runs only if you agree. "
    "Read it, then choose “Run this code” or “Open without it”."
)


@dataclass
class View:
    """How the reader looks at the lab. It is no part of the experiment."""

    large: str = "loss"
    """The measure that has the large chart."""
    close: bool = False
    afresh: bool = False
    """A changed setting holds from step 0, wherever the clock is."""


class Bench:
    def __init__(self, fetch: Fetch, recorded: Recorded) -> None:
        self._fetch = fetch
        self.lab = LabState()
        self.unopened: SavedExperiment | None = None
        """One that waits for its text, or for consent to its code. It stands in for `lab`."""
        self.trusted: set[str] = set()
        self.losses = Losses()
        self.strengths = fields.USUAL
        self.view = View()
        self.sweeper = Sweeper(recorded)
        self.draft: Mapping[str, str] = {}
        """The sweep's form, once the reader has opened it."""
        self.wants_csv = False

    @property
    def experiment(self) -> SavedExperiment:
        return self.unopened or replace(self.lab.experiment(), sweep=self.sweeper.sweep)

    def drafted(self) -> Sweep | None:
        if not self.draft:
            return None
        lab = self.lab
        return self.sweeper.filled(from_form(self.draft, lab.plans, lab.active), lab.corpus)

    def untrusted(self, experiment: SavedExperiment) -> list[str]:
        return [code for code in experiment.codes if code not in self.trusted]

    @property
    def why_unopened(self) -> str:
        if not self.unopened:
            return ""
        return NEEDS_CONSENT if self.untrusted(self.unopened) else NEEDS_TEXT

    async def start(self, preset: str, corpus: Corpus, sweep: Sweep | None = None) -> None:
        if preset not in PRESETS:
            raise InputError(f"There is no preset called {preset!r:.40}.")
        await self._fetch([presets.preset_path(preset)])
        step = presets.start_of(presets.recording(preset)) if corpus.is_alice else 0
        branches = {"A": SavedBranch(PRESETS[preset].plan, step)}
        await self.install(SavedExperiment(branches, sweep=sweep), corpus)

    async def open(self, experiment: SavedExperiment, known: Iterable[Timeline] = ()) -> None:
        """Or holds it back, if it cannot open yet. `known` runs lend it their text and past."""
        check(experiment)
        if experiment.challenge is not None:
            challenge = CHALLENGES.get(experiment.challenge)
            if not challenge or experiment.prediction not in range(len(challenge.ideas)):
                raise InputError("This experiment names a challenge that the lab does not have.")
            await self._fetch([presets.preset_path(challenge.preset)])
        at_hand = [*known, self.lab.timeline]
        corpus = saved.corpus_of(experiment, [each.run.corpus for each in at_hand])
        if corpus and not self.untrusted(experiment):
            await self.install(experiment, corpus, at_hand)
            return
        if corpus and experiment.text:  # A file need not name its text, but its link must.
            experiment = replace(experiment, text_digest=corpus.digest)
        self.unopened, self.wants_csv, self.lab.running = experiment, False, False
        self.sweeper.open(None, alice())

    async def install(
        self, experiment: SavedExperiment, corpus: Corpus, known: Iterable[Timeline] = ()
    ) -> None:
        plans = [branch.plan for branch in experiment.branches.values()]
        related = [
            name
            for name, preset in PRESETS.items()
            if corpus.is_alice and any(first_difference(p, preset.plan) for p in plans)
        ]
        await self._fetch(map(presets.preset_path, related))
        recordings = [presets.recording(name) for name in related]
        self.lab.open(experiment, corpus, [*known, *recordings])
        self.sweeper.open(experiment.sweep, corpus)
        self.lab.preview = next(iter(recordings), None)
        self.strengths = fields.remembered(fields.USUAL, self.lab.timeline.plan.all_settings)
        self.unopened, self.wants_csv = None, False
