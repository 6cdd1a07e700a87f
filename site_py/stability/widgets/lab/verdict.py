"""What the lab says of a challenge: of the selected branch, and of the reader's prediction."""

from stability.experiments.presets import PRESETS, recording, start_of
from stability.training.plan import Plan
from stability.widgets.lab.bench import Bench
from stability.widgets.lab.challenges import CHALLENGES, Challenge, judge
from stability.widgets.markup import Html, join, tag

RESULTS = {True: "passes", False: "does not pass", None: "is not judged yet"}


def predicted_plan(challenge: Challenge, prediction: int) -> Plan:
    start = start_of(recording(challenge.preset))
    return challenge.ideas[prediction].applied(PRESETS[challenge.preset].plan, start)


def verdict(bench: Bench) -> Html:
    if bench.challenge is None or bench.prediction is None:
        return join()
    challenge = CHALLENGES[bench.challenge]
    title = tag("b", f"{challenge.title}. ")
    if bench.catching_up:
        return join(title, "It is judged once every branch has caught up.")
    passed, why = judge(challenge, bench.timeline)
    return join(
        title,
        _prediction(bench, challenge, bench.prediction),
        tag("b", "✓ ") if passed else "",
        f"Branch {bench.active} {RESULTS[passed]}: {why}.",
        " Try something else." if passed is False else "",
    )


def _prediction(bench: Bench, challenge: Challenge, prediction: int) -> str:
    """Only a branch that is just the prediction can prove it right or wrong."""
    words, plan = challenge.ideas[prediction].words, predicted_plan(challenge, prediction)
    trials = [b.timeline for b in bench.branches.values() if b.timeline.plan == plan]
    results = {judge(challenge, trial).passed for trial in trials} - {None}
    if results:
        said = f"Your prediction, “{words}”, was {'right' if True in results else 'wrong'}. "
    else:
        said = f"You predicted “{words}”. "
    if bench.timeline.plan == plan:
        return said
    return f"{said}Branch {bench.active} tries something else. "
