"""Where the pages and the recordings are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
PROJECT = PACKAGE.parents[1]
ANIMATIONS = PROJECT / "animations"
