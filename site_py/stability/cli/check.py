"""`stability check`: judging the files that students hand in, as the lab would."""

import argparse
import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from stability.cli.common import Commands, add_consent, read_experiment, require_consent
from stability.cli.marks import Mark, in_lines, sheet
from stability.errors import InputError
from stability.lab import saved, state
from stability.lab.challenges import CHALLENGES, exercise_of
from stability.lab.exercises import Exercise
from stability.lab.judging import Verdict, train_and_judge
from stability.site.pyodide import CORES, Pyodide


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("check", help="judge answers to an exercise")
    parser.set_defaults(command=_check)
    parser.add_argument(
        "exercise",
        metavar="EXERCISE",
        help=f"its file or its link, or one of {', '.join(CHALLENGES)}",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="saved by the lab")
    add_consent(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one JSON object")
    output.add_argument("--csv", action="store_true", help="print a sheet of marks")


def _exercise(given: str) -> Exercise:
    if given in CHALLENGES:
        return CHALLENGES[given].exercise
    is_link = saved.LINK_PREFIX in given
    experiment = saved.from_text(given) if is_link else read_experiment(Path(given))
    if experiment.student or experiment.answer:
        raise InputError("The first one is a student's answer. Give your own exercise first.")
    found = exercise_of(experiment)
    if found is None:
        raise InputError("That experiment has no exercise. Make one in the lab, and save it.")
    return found


def _marks(exercise: Exercise, arguments: argparse.Namespace) -> Iterator[Mark]:
    """By the lecturer's rules: a file's own copy of them could have been edited."""

    def judged(file: str) -> Mark:
        written = "", ""
        try:
            answer = read_experiment(Path(file))
            written = (answer.student or "").strip(), (answer.answer or "").strip()
            state.check(answer)
            plan, corpus = answer.branches[answer.active].plan, saved.corpus_of(answer)
            require_consent(plan, arguments)
            if corpus is None:
                raise InputError("It does not hold the text that it was made with.")
            # One student's code must not be there when another's file is judged.
            with Pyodide() if plan.codes else nullcontext(shared) as pyodide:
                verdict: Verdict = list(pyodide.stream(train_and_judge, exercise, plan, corpus))[-1]
                return Mark(file, *verdict, *written)
        except (InputError, OSError) as error:
            return Mark(file, None, str(error).removesuffix("."), *written)

    threads = ThreadPoolExecutor(CORES)
    with Pyodide() as shared:
        try:
            yield from threads.map(judged, arguments.files)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _check(arguments: argparse.Namespace) -> None:
    exercise = _exercise(arguments.exercise)
    marks = []
    for mark in _marks(exercise, arguments):
        marks.append(mark)
        if not (arguments.json or arguments.csv):
            print(in_lines(mark), flush=True)
    if arguments.json:
        print(json.dumps({"exercise": exercise.title, "files": [m._asdict() for m in marks]}))
    if arguments.csv:
        sys.stdout.buffer.write(sheet(marks))
    if unjudged := sum(mark.passed is None for mark in marks):
        raise InputError(f"{unjudged} of {len(marks)} could not be judged.")
