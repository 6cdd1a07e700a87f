"""Whether a longer run, or a larger text, costs more than in proportion."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.common import Row
from stability.training.corpus import alice


def cost(*flags: object) -> tuple[float, float]:
    """The seconds and the peak memory of one `stability train`."""
    # A fresh, small parent: a child's peak memory starts from that of whoever forked it.
    measured = subprocess.run(
        [sys.executable, "-c", _TIMER, f"{sys.prefix}/bin/stability", "train", *map(str, flags)],
        check=True,
        capture_output=True,
    )
    seconds, memory = map(float, measured.stdout.split()[-2:])
    return seconds, memory


_TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def growth(small: list[object], large: list[object]) -> str:
    rounds = [(cost(*small), cost(*large)) for _ in range(3)]
    seconds, memory = (median(big[i] / little[i] for little, big in rounds) for i in (0, 1))
    return f"{seconds:.1f} times the time, {memory:.1f} times the memory"


def measure() -> Iterator[Row]:
    yield "20,000 steps against 2,000", growth(["--steps", 2000], ["--steps", 20_000]), "10 or less"
    with tempfile.TemporaryDirectory() as folder:
        flags: list[list[object]] = []
        for copies in (14, 140):
            path = Path(folder, f"{copies}.txt")
            path.write_text(alice().text * copies)
            flags.append(["--steps", 100, "--text", path])
        yield "A 20 MB text against 2 MB", growth(*flags), "10 or less"
