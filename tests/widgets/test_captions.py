"""No caption contradicts the numbers of its own frame."""

import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stability.experiments.definitions.variant import PLAYER_STEPS
from stability.widgets import collapse, softmax

# Ties and near ties are where the wording goes wrong, and plain floats seldom give them.
scores = st.floats(-10, 10) | st.sampled_from([-10, 0.5, 0.5, 0.5000001, 0.505, 10])


@settings(max_examples=400)
@given(
    st.lists(scores, min_size=8, max_size=8),
    st.sampled_from(softmax.WIDGET.recorded["scale"]),
    st.booleans(),
)
@example([0.5] * 7 + [0.505], "-1", False)
@example([0.5] * 7 + [0.505], "3", False)
@example([1, 1.001, 1.002, 1.003, 1.004, -10, -10, -10], "0", False)
@example([0, 0, 0, 5, 0, 0, 0, 5.01], "1", False)
def test_softmax(values, log_scale, qk_norm):
    typed = {f"score{i}": repr(value) for i, value in enumerate(values, start=1)}
    frame = softmax.frame({**typed, "scale": log_scale, "qk_norm": "on" if qk_norm else ""})
    caption = frame["caption"]
    row = softmax.attend(np.array(values), 10 ** float(log_scale), qk_norm)
    curve = softmax.gradient_size(
        softmax.attend(np.array(values), 10 ** softmax.LOG_SCALES[::2], qk_norm)
    )
    gradient, top = frame["gradient"].value, row.weights.max()
    share = gradient / max(gradient, curve.max())
    sizes, leaders = np.abs(row.gradients), row.weights > 1 / 8
    winners = values.count(max(values))
    claims = {
        "tie exactly": winners > 1 and f"{winners} keys tie" in caption,
        "They share the attention": winners * top > 0.9,
        "One key": winners == 1 and top > 0.5 and f"{top:.0%} of the attention" in caption,
        "largest weight": f" {top:.0%}" in caption,
        "stopped learning": gradient < 0.01,
        "of its peak": f"{share:.0%} of its peak" in caption,
        "still compete": top < 0.75,
        "gradient is strong": share >= 0.5,
        "mostly to the leaders": sizes[leaders].sum() > sizes[~leaders].sum(),
        "pull ahead": top > 1 / 8,
        "Every score still matters": row.weights.min() >= 0.005,
        "the gradient flows": gradient > 0.01,
        "scale no longer matters": curve.max() - curve.min() < 0.01,
    }
    made = {words: holds for words, holds in claims.items() if words in caption}
    assert made, caption
    assert all(made.values()), (caption, made)


@settings(max_examples=200)
@given(
    st.fixed_dictionaries({k: st.sampled_from(v) for k, v in collapse.WIDGET.recorded.items()}),
    st.text("aeht @.z", min_size=2, max_size=8).filter(lambda text: len(text.strip()) > 1),
)
def test_collapse(controls, typed):
    frame = collapse.frame({**controls, "text": typed})
    assert f"{PLAYER_STEPS[int(controls['checkpoint'])]:,}" in frame["step"].text
    verdicts = re.findall(r"(?:by|is) ([\d.,]+)(×10\S+)?: the head ([^.]+)\.", frame["caption"])
    for side, (lead, power, state) in zip(("left", "right"), verdicts, strict=True):
        rows = [re.findall(r"--weight:([\d.]+)", row) for row in frame[side].split("<tr>")]
        pairs = np.array([sorted(map(float, row))[-2:] for row in rows if len(row) > 1])
        second, best = pairs.T
        # A lead of n makes the runner-up's weight e⁻ⁿ of the best one's.
        ratio = 0 if power else np.exp(-float(lead.replace(",", "")))
        assert np.abs(second - ratio * best).min() == pytest.approx(0, abs=0.015)
        typical = {
            "has collapsed": best == 1,
            "has all but collapsed": best == 1,
            "is focused": best > 0.5,
            "mixes several": best < 0.83,
        }
        holds = next(rows for words, rows in typical.items() if state.startswith(words))
        assert holds.mean() >= 0.5, frame["caption"]
