"""The alphabet, and turning anyone's text into it."""

import re
import string
import unicodedata
from typing import NamedTuple

import numpy as np

from stability.errors import InputError
from stability.model.arrays import Ids

ALPHABET = string.ascii_lowercase + string.digits + " .,!?;:'\"()&\n+-*/=<>[]{}@#$%"

_IDS = bytes.maketrans(ALPHABET.encode(), bytes(range(len(ALPHABET))))
_OUTSIDE = re.compile(f"[^{re.escape(ALPHABET)}]+")
# What Unicode's own decomposition leaves as it is.
_PLAIN = {
    **dict.fromkeys("‘’‚‛′‹›ʼ`´", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–―−", "-"),
    **{"—": "--", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "\t": " "},
}
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]+")


class Spelling(NamedTuple):
    text: str
    dropped: int
    """How many characters had no spelling in the alphabet."""


def decode_file(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"The file is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8."
        ) from None


def spell(text: str) -> Spelling:
    """`text` in the alphabet: lower case, with no accents and with plain quotes and dashes."""
    text = text.casefold()
    for fancy, plain in _PLAIN.items():
        text = text.replace(fancy, plain)
    text = _ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text)).lower()
    text = re.sub("\r\n?|[\v\f\x85\u2028\u2029]", "\n", text)
    kept = _OUTSIDE.sub("", text)
    return Spelling(kept, len(text) - len(kept))


def encode(text: str) -> Ids:
    """The ids of `text`, which must be in the alphabet already."""
    return np.frombuffer(encode_compactly(text), dtype=np.uint8).astype(np.intp)


def encode_compactly(text: str) -> bytes:
    """The same ids, one byte each."""
    if outside := _OUTSIDE.search(text):
        raise InputError(f"{outside[0][0]!r} is not in the model's alphabet.")
    return text.encode().translate(_IDS)


def decode(ids: Ids) -> str:
    return "".join(ALPHABET[i] for i in ids)
