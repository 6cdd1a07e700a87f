"""Experiments stored with a release must repeat their curves, to the bit, in the browser.

`released/version-1-curves.json` was written by commit 7b71310, and is never written again. It
leaves out the soft-capped run's largest score, which that release measured after the cap.
"""

import json
from pathlib import Path

from stability.site.pyodide import run_in_pyodide

RELEASED = Path(__file__).with_name("released")
PINNED = json.loads((RELEASED / "version-1-curves.json").read_text())


def test_version_1_repeats_its_curves(tmp_path):
    stored = {name: example["stored"] for name, example in PINNED.items()}
    script = f"""
import json
with open("found.json", "w") as file:
    json.dump({{name: digests(each) for name, each in {stored!r}.items()}}, file)
"""
    run_in_pyodide((RELEASED / "digests.py").read_text() + script, tmp_path)
    found = json.loads((tmp_path / "found.json").read_text())
    for name, example in PINNED.items():
        assert example["curves"].items() <= found[name].items(), name
