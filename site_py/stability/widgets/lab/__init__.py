"""The lab. Unlike other widgets it keeps state; as a `Widget` it only shows presets' recordings."""

from typing import Any

from stability.experiments.presets import PRESETS, recording
from stability.widgets.lab.bench import Bench, Branch
from stability.widgets.lab.fields import inputs
from stability.widgets.lab.view import frame
from stability.widgets.widget import Controls, Frame, Widget


def recorded_frame(controls: Controls) -> Frame:
    bench = Bench()
    bench.branches = {bench.active: Branch(recording(controls["preset"]))}
    return frame(bench)


def recorded_inputs(preset: str) -> dict[str, Any]:
    """What the inputs hold beside that preset's recorded frame."""
    return inputs(PRESETS[preset].plan, recording(preset).step)


WIDGET = Widget(recorded_frame, {"preset": "healthy"}, recorded={"preset": list(PRESETS)})
