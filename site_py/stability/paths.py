"""Where the pages and the recordings are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the top of the checkout inside the package.
INSTALLED = (PACKAGE / "project").is_dir()
PROJECT = PACKAGE / "project" if INSTALLED else PACKAGE.parents[1]
ANIMATIONS = PROJECT / "animations"
