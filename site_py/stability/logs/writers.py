"""Which trainer wrote a log, by its columns; and the NaNs that two of them hide."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from stability.logs.table import Column, Floats, Table

_NAN_COUNT, _SKIP_COUNT = "number of nan iterations", "number of skipped iterations"
_SIGNS = (
    ("Megatron-LM", {_NAN_COUNT}),
    ("Megatron-LM", {"lm loss"}),
    ("fairseq", {"num_updates"}),
    ("torchtitan", {"tps", "memory"}),
    ("torchtitan", {"loss_metrics/global_avg_loss"}),
    ("OLMo", {"train/CrossEntropyLoss"}),
    ("OLMo-core", {"train/CE loss"}),
    ("llm.c", {"trl"}),
    ("llm.c", {"step", "loss", "norm", "lr"}),
    ("nanoGPT", {"iter", "loss", "mfu"}),
    ("Stability", {"train_loss", "bad_batch"}),
    ("Transformers", {"current_steps"}),
    ("Transformers", {"loss", "learning_rate", "epoch", "grad_norm"}),
    ("Transformers", {"loss", "learning_rate", "epoch", "step"}),
    ("Transformers", {"loss", "train_runtime"}),
    ("Transformers", {"train/loss", "train/epoch"}),
    ("Keras", {"epoch", "loss", "val_loss"}),
    ("Lightning", {"hp_metric"}),
    ("Lightning", {"train_loss_step"}),
)
PLAINLY_ABOVE_ZERO = 0.01


def writer_of(columns: Collection[str]) -> str:
    """Empty if the columns do not tell."""
    return next((name for name, signs in _SIGNS if signs <= set(columns)), "")


def with_omitted(table: Table, loss: Column) -> Column:
    """Megatron-LM prints no loss where it is NaN; nor after an overflow that it skipped, which is
    routine.
    """
    if not {_NAN_COUNT, _SKIP_COUNT} <= table.columns.keys():
        return loss
    nans, skips = table.columns[_NAN_COUNT], table.columns[_SKIP_COUNT]
    unskipped = skips.values[skips.latest(nans.rows)] == 0
    counted = (nans.values > 0) & (nans.rows > loss.rows[0])
    omitted = nans.rows[~loss.has(nans.rows) & (unskipped | counted)]
    places = np.searchsorted(loss.rows, omitted)
    return Column(np.insert(loss.rows, places, omitted), np.insert(loss.values, places, np.nan))


def false_zeros(loss: Floats, norm: Floats | None) -> NDArray[np.bool_]:
    """Where 0.0 stands for NaN, as in Transformers. A loss that sinks to zero, or crosses it, is
    real.
    """
    zero = loss == 0
    if not zero.any():
        return np.asarray(zero)
    last_real = loss[np.maximum.accumulate(np.where(zero, 0, np.arange(len(loss))))]
    sudden = (last_real >= PLAINLY_ABOVE_ZERO) & (not (loss < PLAINLY_ABOVE_ZERO)[~zero].any())
    return np.asarray(zero & (sudden | (False if norm is None else np.isinf(norm))))
