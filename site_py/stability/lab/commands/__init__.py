"""What the lab's page can ask for. Every command leaves the lab as it was if it is refused.

Each declares its kind, and `answers.py` and the page derive all else from that.
"""

from stability.lab.commands import homework, runs, sweeping
from stability.lab.commands.declaring import COMMANDS, Drawing, Kind, Result

__all__ = ["COMMANDS", "Drawing", "Kind", "Result", "homework", "runs", "sweeping"]
