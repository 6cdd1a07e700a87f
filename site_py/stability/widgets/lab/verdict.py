"""What the lab says of a challenge: of the selected branch, and of the reader's prediction."""

from stability.lab.challenges import CHALLENGES, Challenge, judge, predicted_plan
from stability.lab.state import LabState
from stability.markup import Html, join, tag

RESULTS = {True: "passes", False: "does not pass", None: "is not judged yet"}


def verdict(lab: LabState) -> Html:
    if lab.challenge is None or lab.prediction is None:
        return join()
    challenge = CHALLENGES[lab.challenge]
    title = tag("b", f"{challenge.title}. ")
    if lab.catching_up:
        return join(title, "It is judged once every branch has caught up.")
    passed, why = judge(challenge, lab.timeline)
    predicted = lab.timeline.plan == predicted_plan(challenge, lab.prediction)
    whose = "" if predicted else ", an idea of your own,"
    return join(
        title,
        _prediction(lab, challenge, lab.prediction),
        tag("b", "✓ ") if passed else "",
        f"Branch {lab.active}{whose} {RESULTS[passed]}: {why}.",
        " Try something else." if passed is False else "",
    )


def _prediction(lab: LabState, challenge: Challenge, prediction: int) -> str:
    """Only a branch that is just the prediction can prove it right or wrong."""
    words, plan = challenge.ideas[prediction].words, predicted_plan(challenge, prediction)
    trials = [b.timeline for b in lab.branches.values() if b.timeline.plan == plan]
    results = {judge(challenge, trial).passed for trial in trials} - {None}
    if results:
        return f"Your prediction, “{words}”, was {'right' if True in results else 'wrong'}. "
    return f"You predicted “{words}”. " if trials else ""
