"""The lab. Unlike other widgets it keeps state; as a `Widget` it only shows presets' recordings."""

from stability.experiments.presets import PRESETS, recording
from stability.widgets.lab.bench import Bench, Branch
from stability.widgets.lab.view import frame
from stability.widgets.widget import Controls, Frame, Widget


def recorded_frame(controls: Controls) -> Frame:
    bench = Bench()
    bench.branches = {bench.active: Branch(recording(controls["preset"]))}
    return frame(bench)


WIDGET = Widget(recorded_frame, {"preset": "healthy"}, recorded={"preset": list(PRESETS)})
