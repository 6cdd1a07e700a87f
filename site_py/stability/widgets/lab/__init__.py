"""The lab. Unlike other widgets it keeps state; as a `Widget` it only shows presets' recordings."""

from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording.presets import recording
from stability.lab.bench import View
from stability.lab.fields import Inputs, inputs
from stability.lab.state import Branch, LabState
from stability.widgets.lab.charts import MEASURES
from stability.widgets.lab.view import frame
from stability.widgets.widget import Controls, Frame, Widget


def recorded_frame(controls: Controls) -> Frame:
    lab = LabState()
    lab.branches = {lab.active: Branch(recording(controls["preset"]))}
    # It would vanish as Python took over, and move all that is under it.
    return frame(lab, View(controls["large"])) | {"result": ""}


def recorded_inputs(preset: str) -> Inputs:
    """What the inputs hold beside that preset's recorded frame."""
    return inputs(PRESETS[preset].plan, recording(preset).step)


WIDGET = Widget(
    recorded_frame,
    {"preset": "healthy", "large": View.large},
    recorded={"preset": list(PRESETS), "large": list(MEASURES)},
    script="lab/lab.js",
    heights=(1600, 1900),
)
