"""The commands that set, take and hand in an exercise."""

import unicodedata
from dataclasses import replace

from stability.errors import InputError
from stability.lab import saved
from stability.lab.bench import Bench
from stability.lab.challenges import CHALLENGES, exercise_of, predicted_plan
from stability.lab.commands.declaring import Drawing, Kind, Result, command
from stability.lab.commands.runs import link
from stability.lab.exercises import from_form
from stability.lab.judging import RESULTS, judge
from stability.lab.saved import MAX_ANSWER, MAX_STUDENT, SavedBranch, SavedExperiment
from stability.training.corpus import alice


@command(Kind.REPLACE)
async def exercise(bench: Bench, form: dict[str, str]) -> None:
    """Students start from the selected branch, at the clock's step."""
    if bench.unopened:
        raise InputError(bench.why_unopened)
    lab = bench.lab
    made = from_form(form, lab.timeline.plan, bench.experiment.text_digest)
    start = {"A": SavedBranch(made.plan, lab.step_to_change)}
    await bench.install(SavedExperiment(start, exercise=made), lab.corpus)


@command(Kind.REPLACE)
async def challenge(bench: Bench, choice: list[str]) -> None:
    name, prediction = choice
    if not prediction:
        raise InputError("Make a prediction first.")
    lab = bench.lab
    await bench.start(CHALLENGES[name].preset, alice())
    lab.revise(predicted_plan(CHALLENGES[name], int(prediction)))
    lab.challenge, lab.prediction, lab.running = name, int(prediction), True


@command(Kind.REPLACE)
async def leave(bench: Bench, _: None) -> None:
    """The runs stay, with every control free again."""
    closed = dict.fromkeys(("exercise", "challenge", "prediction", "student", "answer"))
    await bench.open(replace(bench.experiment, **closed))  # type: ignore[arg-type]


@command(Kind.REPLACE)
async def revisit(bench: Bench, address: str) -> None:
    """Where Back or Forward led. They go through edits, and leave a student's words alone."""
    now = bench.experiment
    await link(bench, address)
    if not bench.unopened and exercise_of(now) == exercise_of(bench.experiment):
        bench.lab.student, bench.lab.answer = now.student or "", now.answer or ""


@command(Kind.MOVE, Drawing.IF_BUSY)
async def write(bench: Bench, words: list[str]) -> None:
    student, answer = words
    if len(student) > MAX_STUDENT or len(answer) > MAX_ANSWER:
        raise InputError(f"A name can have {MAX_STUDENT} characters, and an answer {MAX_ANSWER:,}.")
    if exercise_of(bench.experiment):
        bench.lab.student, bench.lab.answer = student, answer


@command(Kind.MOVE)
async def hand_in(bench: Bench, words: list[str]) -> Result:
    lab, asked = bench.lab, exercise_of(bench.experiment)
    if not asked:
        raise InputError("There is no exercise to hand in.")
    await write(bench, words)
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in lab.student)
    name = "-".join(["answer", *letters.split()]) + ".json"
    passed = None if lab.catching_up else judge(asked, lab.timeline).passed
    written = "your answer" if lab.answer.strip() else "no written answer"
    return {
        "download": (name, saved.to_file(bench.experiment)),
        "notice": f"Saved {name}: send it to your lecturer. It has {written}, "
        f"and branch {lab.active}, which {RESULTS[passed]}.",
    }
