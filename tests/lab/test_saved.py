"""Links and files. What is in `released/` was written by a release, and must open for ever."""

import base64
import contextlib
import json
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.errors import InputError
from stability.lab import saved
from stability.lab.saved import SavedBranch, SavedExperiment
from stability.training.plan import BadBatch, Change, Drop, Plan
from stability.training.settings import Settings
from tests.training.strategies import plans

RELEASED = Path(__file__).with_name("released")

experiments = st.builds(
    lambda branches, cursor: SavedExperiment(branches, next(reversed(branches)), cursor),
    st.dictionaries(
        st.sampled_from("ABCD"), st.builds(SavedBranch, plans(60), st.integers(0, 60)), min_size=1
    ),
    st.none() | st.integers(0, 60),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=5,
)


def packed(data):
    return "experiment=" + base64.urlsafe_b64encode(zlib.compress(data)).decode()


def test_version_1_opens_whole():
    from_file = saved.from_file((RELEASED / "version-1.json").read_bytes())
    # The file lists every setting and the link only some, so this also pins the defaults.
    assert saved.from_link((RELEASED / "version-1.link").read_text().strip()) == from_file
    events = BadBatch(1000, "@!"), Change(990, "clip", 0.5), Drop(1200, 200)
    second = SavedBranch(Plan(Settings(optimizer="momentum", lr=0.5), events), 1300)
    assert from_file == SavedExperiment(
        {"A": SavedBranch(Plan(), 5), "C": second}, "C", 7, "survive", 1, "0" * 64
    )


def test_version_4_opens_with_its_sweep_and_its_answer():
    opened = saved.from_file((RELEASED / "version-4.json").read_bytes())
    assert saved.from_link((RELEASED / "version-4.link").read_text().strip()) == opened
    assert (opened.student, opened.answer) == ("Zoë", "Because.\nSo.")
    sweep = opened.sweep
    assert (list(sweep.branches), sweep.size, sweep.measure) == (["A", "B"], 8, "max_score")
    second = Plan(Settings(steps=5), (Change(2, "lr", 0.3),))
    assert (list(sweep.trials), sweep.runs[1].plan) == ([0, 1], second)
    assert sweep.by_plan[second].max_score == 0.6585159505734935


@given(experiments)
def test_round_trips(experiment):
    assert saved.from_link(saved.to_link(experiment)) == experiment
    file = saved.to_file(experiment)
    assert saved.from_file(file.encode()) == experiment
    assert saved.from_file(file.replace("\n", "\r\n").encode("utf-8-sig")) == experiment


@given(experiments, st.data())
def test_a_damaged_link_is_refused_or_means_the_same(experiment, data):
    link = saved.to_link(experiment)
    place = data.draw(st.integers(0, len(link) - 1))
    for damaged in (
        link[:place],
        link[:place] + data.draw(st.text(max_size=2)) + link[place + 1 :],
    ):
        with contextlib.suppress(InputError):
            assert saved.from_link(damaged) == experiment


def test_brackets_and_quotes_in_a_text_are_not_nesting():
    experiment = SavedExperiment({"A": SavedBranch(Plan())}, text='\\" [{' * 100)
    assert saved.from_file(saved.to_file(experiment).encode()) == experiment


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@given(any_json)
def test_any_value_in_any_place_is_refused_or_can_be_saved_again(value):
    document = json.loads((RELEASED / "version-1.json").read_text())
    for parent, key in list(places(document)):
        original, parent[key] = parent[key], value
        with contextlib.suppress(InputError):
            opened = saved.from_file(json.dumps(document).encode())
            assert saved.from_link(saved.to_link(opened)) == opened
        parent[key] = original


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (packed(b'{"version": 5}'), "later release"),
        (packed(b'{"version": 1, "branches": {"E": {}}}'), "cannot have 'E'"),
        (packed(b'{"version": 1, "branches": {"A": {"settings": {"lr": 1e9}}}}'), "lr must be"),
        (packed(b'{"version": 1, "branches": {"A": {"settings": {"rl": 1}}}}'), "no setting"),
        (packed(b'{"version": 1, "branches": {"A": {"step": 2001}}}'), "0 to 2,000"),
        (packed(b"[" * 200_000), "nested over 20 deep"),
        (packed(b'{"version": 1,\n"branches": {"A": {},}}'), "not JSON at line 2"),
        (packed(b" " * 5_000_000), "larger than"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_their_cause(link, cause):
    with pytest.raises(InputError, match=cause):
        saved.from_link(link)
