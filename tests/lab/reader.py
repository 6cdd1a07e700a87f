"""A reader of the lab, without a browser."""

import base64
import json
import math
from functools import partial

import pytest

from stability.lab import saved
from stability.lab.answers import answer
from stability.lab.sweeps.sweeper import work
from stability.training.corpus import alice
from stability.training.plan import Plan
from stability.training.settings import Settings
from stability.widgets.lab.session import Session
from stability.widgets.widget import to_json

OWN_TEXT = base64.b64encode(alice().text[:5000][::-1].encode()).decode()


FORM = {
    "exercise_title": "<b>Mine</b>",
    "exercise_question": "=Fix <img src=x>",
    "exercise_loss": "3,2",
    "exercise_score": "",
    "exercise_calm": "",
    "exercise_near": "",
    "allow_lr": "on",
}


SWEEP = {
    "sweep_setting": "lr",
    "sweep_values": "0.01, 0.3",
    "sweep_step": "0",
    "sweep_seeds": "2",
    "sweep_measure": "val_loss",
    "sweep_beside": "",
}


class Reader:
    """Unless `framed`, nothing is drawn."""

    def __init__(self, *events, framed=True, **options):
        async def nothing_to_fetch(paths):
            pass

        session = Session(nothing_to_fetch)
        self.answer = session.answer if framed else partial(answer, session.bench)
        self.lab = session.lab
        plan = Plan(Settings(**{"steps": 80} | options), events)
        self("link", saved.to_link(saved.SavedExperiment({"A": saved.SavedBranch(plan)})))

    def __call__(self, command, value=None):
        """The reply, once all the work that the command set off is done."""
        first = self.ask(command, value)
        self.lab.work(math.inf)
        last = self.ask("look", None)
        frame = first.get("frame", {}) | last.get("frame", {})
        return first | last | {"notice": first.get("notice"), "frame": frame}

    def train(self, order, jobs=math.inf):
        """As the page's crew would, but no more than so many `jobs`. Gives the last reply."""
        ready, results = [(job, None) for job in order["jobs"]], []
        while ready and len(results) < jobs:
            job, checkpoint = ready.pop(0)
            done = work(**job["task"], checkpoint=checkpoint, text=order["text"])
            ready[:0] = [(each, done["checkpoint"]) for each in job["next"]]
            results.append(done | {"places": job["places"]})
        self.steps_trained = sum(result["steps"] for result in results)
        return self("deliver", [order["serial"], results])

    def ask(self, command, value):
        # Nothing here really waits, and Playwright's event loop may be running in this thread.
        with pytest.raises(StopIteration) as done:
            self.answer(command, value).send(None)
        return json.loads(to_json(done.value.value))

    def weights(self, name):
        return self.lab.branches[name].timeline.run.state.weights.tobytes()
