"""What the lab says of an exercise: its question, the selected branch, and any prediction."""

from stability.lab.challenges import CHALLENGES, Challenge, exercise_of, predicted_plan
from stability.lab.exercises import SURVIVING
from stability.lab.judging import RESULTS, judge
from stability.lab.state import LabState
from stability.markup import Html, join, tag
from stability.training.plan import Plan


def question(lab: LabState) -> Html:
    """A lecturer's title and question are their text."""
    if not (exercise := exercise_of(lab)):
        return join()
    return join(
        tag("h3", exercise.title),
        tag("p", exercise.question),
        tag("p", f"{exercise.goal} {SURVIVING}", class_="rules"),
    )


def rules(lab: LabState) -> str:
    """They stand beside the settings, so as not to push the charts off a phone."""
    exercise = exercise_of(lab)
    return exercise.rules if exercise else ""


def verdict(lab: LabState) -> Html:
    if not (exercise := exercise_of(lab)):
        return join()
    if lab.catching_up:
        return join("It is judged once every branch has caught up.")
    passed, why = judge(exercise, lab.timeline)
    guess = whose = ""
    if lab.challenge is not None and lab.prediction is not None:
        challenge = CHALLENGES[lab.challenge]
        predicted = predicted_plan(challenge, lab.prediction)
        guess = _prediction(lab, challenge, challenge.ideas[lab.prediction].words, predicted)
        whose = "" if lab.timeline.plan == predicted else ", an idea of your own,"
    return join(
        guess,
        tag("b", "✓ " * bool(passed), f"Branch {lab.active}{whose} {RESULTS[passed]}: {why}."),
        " Try something else." if passed is False else "",
    )


def _prediction(lab: LabState, challenge: Challenge, words: str, plan: Plan) -> str:
    """Only a branch that is just the prediction can prove it right or wrong."""
    trials = [b.timeline for b in lab.branches.values() if b.timeline.plan == plan]
    results = {judge(challenge.exercise, trial).passed for trial in trials} - {None}
    if results:
        return f"Your prediction, “{words}”, was {'right' if True in results else 'wrong'}. "
    return f"You predicted “{words}”. " if trials else ""
