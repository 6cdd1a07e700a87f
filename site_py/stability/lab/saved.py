"""A lab experiment as a file or as a link. Both hold the same JSON; `docs/lab-guide.md` has it.

Whatever a release has written must open in every later one. So a link, which leaves default
settings out, relies on the defaults of its version: changing one needs a new version.
"""

import base64
import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import Any

from stability.errors import InputError
from stability.lab.decoding import BRANCH_NAMES, object_with, optional_text, plan_from
from stability.lab.exercises import DROPS, FEEDS, OWN_GUARD, Exercise, freedoms
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.stored import encode_sweep, sweep_from
from stability.training.corpus import Corpus, alice
from stability.training.plan import Plan, encode_plan
from stability.training.settings import (
    MAX_STEPS,
    whole_number,
)
from stability.training.text import decode_file

VERSION = 4
"""2 added guards' code and exercises; 3, what an exercise allows; and 4, sweeps and answers."""
LOCKABLE_IN_VERSION_2 = (
    *("optimizer", "lr", "schedule", "warmup", "steps", "seed", "cycle", "beta1", "beta2"),
    *("epsilon", "weight_decay", "embed_scale", "update_clip", "qk_norm", "z_loss", "soft_cap"),
    *("skip", "adaptive_skip", "zclip", "clip", "qk_clip", "bfloat16_weights", DROPS, OWN_GUARD),
)
MAX_ANSWER, MAX_STUDENT = 10_000, 100
MAX_LINK_CHARACTERS = 100_000
MAX_LINK_BYTES = 1_000_000
MAX_FILE_BYTES = 50_000_000
MAX_DEPTH = 20
LINK_PREFIX = "experiment="
_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]++|\\.)*+"?|[][{}]""")
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}


@dataclass(frozen=True)
class SavedBranch:
    plan: Plan
    step: int = 0
    """How many steps it has attempted, counting one that diverged."""


@dataclass(frozen=True)
class SavedExperiment:
    branches: dict[str, SavedBranch]
    active: str = BRANCH_NAMES[0]
    cursor: int | None = None
    """The step on show, if it is not the active branch's latest."""
    challenge: str | None = None
    prediction: int | None = None
    text_digest: str | None = None
    """The SHA-256 of the reader's own text, as prepared. None stands for Alice."""
    text: str | None = None
    """That text. A file carries it; a link cannot."""
    exercise: Exercise | None = None
    student: str | None = None
    answer: str | None = None
    sweep: Sweep | None = None

    @property
    def plans(self) -> list[Plan]:
        swept = map(self.sweep.plan_of, self.sweep.cells) if self.sweep else ()
        return [*(branch.plan for branch in self.branches.values()), *swept]

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(code for plan in self.plans for code in plan.codes))


def to_file(experiment: SavedExperiment) -> str:
    return json.dumps(_encode(experiment, defaults=True), indent=2) + "\n"


def from_file(data: bytes) -> SavedExperiment:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"The file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return from_text(decode_file(data))


def from_text(text: str) -> SavedExperiment:
    """A file's JSON; or a link, as a student may hand one in."""
    link = re.fullmatch(rf"\s*(\S*#)?({LINK_PREFIX}\S*)\s*", text[: MAX_LINK_CHARACTERS + 1000])
    return from_link(link[2]) if link else _read(text, "file")


def to_link(experiment: SavedExperiment) -> str:
    """The part of the lab's address after the #. zlib's checksum gives away a damaged link."""
    encoded = _encode(replace(experiment, text=None), defaults=False)
    packed = zlib.compress(json.dumps(encoded, separators=(",", ":")).encode(), 9)
    return LINK_PREFIX + base64.urlsafe_b64encode(packed).decode().rstrip("=")


def from_link(link: str) -> SavedExperiment:
    damaged = InputError("This link is damaged: part of it may have been cut off in copying.")
    too_large = InputError("This link is larger than any that the lab writes.")
    if len(link) > MAX_LINK_CHARACTERS:
        raise too_large
    unpacker = zlib.decompressobj()
    try:
        packed = base64.urlsafe_b64decode(link.removeprefix(LINK_PREFIX) + "==")
        text = unpacker.decompress(packed, MAX_LINK_BYTES).decode()
    except (ValueError, zlib.error):
        raise damaged from None
    if not unpacker.eof:
        raise too_large if unpacker.unconsumed_tail else damaged
    return _read(text, "link")


def _encode(experiment: SavedExperiment, defaults: bool) -> dict[str, Any]:
    branches = {
        name: encode_plan(branch.plan, defaults) | {"step": branch.step}
        for name, branch in experiment.branches.items()
    }
    present = {name: value for name, value in vars(experiment).items() if value is not None}
    if exercise := experiment.exercise:
        present["exercise"] = vars(exercise) | {"plan": encode_plan(exercise.plan, defaults)}
    if experiment.sweep:
        present["sweep"] = encode_sweep(experiment.sweep, defaults)
    return {"version": VERSION, **present, "branches": branches}


def _read(text: str, source: str) -> SavedExperiment:
    try:
        value = _parse(text)
    except ValueError as error:
        raise InputError(f"This {source} is not a saved experiment: {error}.") from None
    try:
        return _decode(value)
    except InputError as error:
        raise InputError(f"This {source} cannot be opened. {error}") from None


def _parse(text: str) -> Any:
    # In a browser, deep nesting overflows the stack and ends Python, with no RecursionError.
    depths = accumulate(_NESTING.get(token[0], 0) for token in _STRING_OR_BRACKET.finditer(text))
    if any(depth > MAX_DEPTH for depth in depths):
        raise ValueError(f"its brackets are nested over {MAX_DEPTH} deep")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno:,}, column {error.colno:,}"
        raise ValueError(f"it is not JSON at {place} ({error.msg})") from None


def _decode(value: Any) -> SavedExperiment:
    if not isinstance(value, dict) or "version" not in value:
        raise InputError("It has no version, so it is not a saved experiment.")
    version = whole_number("version", value["version"], 1, 10**6)
    if version > VERSION:
        raise InputError("A later release of Stability made it.")
    given = object_with(
        value, "The experiment", {"version", *(f.name for f in fields(SavedExperiment))}
    )
    listed = object_with(given.get("branches"), "branches", set(BRANCH_NAMES))
    branches = {name: _branch(branch) for name, branch in listed.items()}
    if not branches:
        raise InputError("It has no branches.")
    active = given.get("active", next(iter(branches)))
    if active not in list(branches):
        raise InputError("active must name one of its branches.")
    digest = optional_text(given, "text_digest")
    if digest is not None and not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError("text_digest must be a SHA-256.")
    cursor, prediction = (
        None if given.get(name) is None else whole_number(name, given[name], 0, MAX_STEPS)
        for name in ("cursor", "prediction")
    )
    challenge, text = optional_text(given, "challenge"), optional_text(given, "text")
    exercise = _exercise(given["exercise"], version) if "exercise" in given else None
    written = _words(given, "student", MAX_STUDENT), _words(given, "answer", MAX_ANSWER)
    sweep = sweep_from(given["sweep"]) if "sweep" in given else None
    place = active, cursor, challenge, prediction
    return SavedExperiment(branches, *place, digest, text, exercise, *written, sweep)


def _exercise(value: Any, version: int) -> Exercise:
    if version < 3 and isinstance(value, dict):
        value = _with_its_old_freedoms(value)
    given = object_with(value, "The exercise", {field.name for field in fields(Exercise)})
    plan, digest = _branch(given.get("plan", {})).plan, optional_text(given, "text_digest")
    present: dict[str, Any] = {"title": "", "question": "", **given}
    present.update(plan=plan, text_digest=digest)
    return Exercise(**present)


def _with_its_old_freedoms(exercise: dict[str, Any]) -> dict[str, Any]:
    """It listed what was locked, and so allowed all else that its release could do."""
    locked = freedoms(exercise.get("locked", ()))
    allowed = [name for name in (*LOCKABLE_IN_VERSION_2, FEEDS) if name not in locked]
    rest = {key: value for key, value in exercise.items() if key != "locked"}
    return rest | {"allowed": allowed, "any_strength": True}


def _branch(value: Any) -> SavedBranch:
    plan = plan_from(value)
    return SavedBranch(plan, whole_number("step", value.get("step", 0), 0, plan.steps))


def _words(given: dict[str, Any], name: str, most: int) -> str | None:
    words = optional_text(given, name)
    if words and len(words) > most:
        raise InputError(f"The {name} can have {most:,} characters at most.")
    return words


def corpus_of(experiment: SavedExperiment, at_hand: Iterable[Corpus] = ()) -> Corpus | None:
    """The text that `experiment` trains on; None if it neither carries it nor is given it."""
    if experiment.text is None and experiment.text_digest is None:
        return alice()
    prepared = next((c for c in at_hand if c.digest == experiment.text_digest), None)
    if prepared or experiment.text is None:
        return prepared
    corpus = Corpus(experiment.text)
    if experiment.text_digest not in (None, corpus.digest):
        raise InputError("The text in this file is not the one that it was saved with.")
    return corpus
