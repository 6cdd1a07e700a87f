"""Experiments stored with a release must repeat their curves, to the bit, in the browser.

`released/version-1-curves.json` was written by commit 7b71310, version 2's by e39d280 and version
3's by 34bdf74. None is ever written again. The first leaves out the soft-capped run's largest
score, which that release measured after the cap.
"""

import json
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("released")
VERSION_1, VERSION_2, VERSION_3 = (
    json.loads((RELEASED / f"version-{n}-curves.json").read_text()) for n in (1, 2, 3)
)


@pytest.fixture
def digests(pyodide):
    def call(function, stored):
        script = (RELEASED / "digests.py").read_text()
        expression = f"exec(script, globals()) or {function}(stored)"
        return list(pyodide.stream(eval, expression, {"script": script, "stored": stored}))[-1]

    return call


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_repeats_its_curves(name, digests):
    example = VERSION_1[name]
    assert example["curves"].items() <= digests("version_1", example["stored"]).items()


@pytest.mark.parametrize("name", [*VERSION_2, *VERSION_3])
def test_versions_2_and_3_repeat_their_curves(name, digests):
    example = (VERSION_2 | VERSION_3)[name]
    found = digests("version_2", example["stored"])
    assert found.pop("exercise") == example["exercise"]
    for way, branches in found.items():
        assert branches == example["branches"], way
