"""A training text, and the windows cut from it."""

import hashlib
import re
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stability.errors import InputError
from stability.model.arrays import Ids
from stability.model.parameters import CONTEXT, VOCABULARY
from stability.model.random import uniforms
from stability.training.text import decode_file, encode, encode_compactly, spell
from stability.wording import plural

WINDOW = CONTEXT + 1
BATCH = 16
PROBE_WINDOWS = 64
MIN_CHARACTERS = 1_000
MAX_BYTES = 20_000_000


class Corpus:
    """A text, spelled in the alphabet and split: its last tenth validates, the rest trains.

    Every window is 9 ids: the first 8 are the input, and the last 8 the targets.
    """

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(
                f"text must be a string, not {type(text).__name__}. "
                "For a file, pass its content: path.read_text(encoding='utf-8')."
            )
        refuse_if_large(len(text))
        spelled, self.dropped = spell(text)
        # Layout is no part of the language, and differs between copies of one text.
        self.text = re.sub(r" ?\n[ \n]*", "\n", re.sub("  +", " ", spelled)).strip() + "\n"
        _refuse_if_unusable(self.text.strip(), self.dropped)
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()
        ids = np.frombuffer(encode_compactly(self.text), dtype=np.uint8)
        split = len(ids) - len(ids) // 10
        self._train = sliding_window_view(ids[:split], WINDOW)
        self._validation = sliding_window_view(ids[split:], WINDOW)

    def __reduce__(self) -> tuple[type["Corpus"], tuple[str]]:
        """Pickled as its text: the windows are views, and would be copied nine times over."""
        return Corpus, (self.text,)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Corpus":
        refuse_if_large(len(data))
        return cls(decode_file(data))

    @property
    def is_alice(self) -> bool:
        return self.digest == alice().digest

    def batch(self, seed: int, number: int) -> Ids:
        """(16, 9): the training batch at place `number` in the stream that `seed` decides."""
        draws = uniforms(seed, BATCH * number, BATCH)
        return self._train[(draws * (len(self._train) - 1)).astype(np.intp)].astype(np.intp)

    def probe_windows(self) -> Ids:
        """(64, 9): a quick, evenly spaced sample of the validation split."""
        last = len(self._validation) - 1
        starts = [k * last // PROBE_WINDOWS for k in range(PROBE_WINDOWS)]
        return self._validation[starts].astype(np.intp)

    def validation_windows(self) -> Ids:
        """(count, 9): the whole validation split."""
        return self._validation[::CONTEXT].astype(np.intp)

    @cached_property
    def trivial_loss(self) -> float:
        """The loss on the probe windows of knowing only how common each character is."""
        # A million characters settle the counts, and counting copies them at eight bytes each.
        sample = self._train[:: len(self._train) // 10**6 + 1, 0]
        counts = np.bincount(sample, minlength=VOCABULARY) + 0.5
        return float(-np.log(counts / counts.sum())[self.probe_windows()[:, 1:]].mean())

    def describe(self) -> str:
        kept = len(self.text.strip())
        share = self.dropped / (kept + self.dropped)
        lost = f"{self.dropped:,} ({share:.1%})" if self.dropped else "none"
        return f"{kept:,} characters kept; {lost} dropped as outside the alphabet."


@cache
def alice() -> Corpus:
    return Corpus.from_bytes((Path(__file__).parent / "data" / "alice.txt").read_bytes())


def repeated_batch(text: str) -> Ids:
    """(16, 9): a batch filled with `text`, over and over."""
    return np.resize(encode(text), (BATCH, WINDOW))


def refuse_if_large(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The text is over the limit of {MAX_BYTES // 10**6} MB.")


def _refuse_if_unusable(text: str, dropped: int) -> None:
    # Spaces survive in any script, so they are no sign that the text suits the alphabet.
    visible = len(text) - text.count(" ") - text.count("\n")
    if dropped > visible:
        raise InputError(
            f"The text is mostly outside the model's alphabet ({dropped / (dropped + visible):.0%}"
            " of it), which has only a–z, digits and punctuation."
        )
    if len(text) < MIN_CHARACTERS:
        raise InputError(
            f"The text is too short: {plural(len(text), 'usable character')},"
            f" and training needs {MIN_CHARACTERS:,}."
        )
