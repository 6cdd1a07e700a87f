"""TensorBoard's event files: the scalars in them, read straight from the protocol buffers."""

import struct
from collections.abc import Iterator

from stability.errors import InputError
from stability.logs.table import Table, from_records

# A record is its length (8 bytes), a checksum (4), the message, and another checksum (4).
_HEAD, _TAIL = 12, 4
_EVENT_STEP, _EVENT_SUMMARY = 2, 5
_VALUE_TAG, _VALUE_SIMPLE, _VALUE_TENSOR = 1, 2, 8
_TENSOR_TYPE, _TENSOR_NUMBERS = 1, (4, 5, 6)
_LAYOUTS = {1: "<f", 2: "<d"}
_VARINT, _FIXED_WIDTHS, _SIZED = 0, {1: 8, 5: 4}, 2


def read(data: bytes) -> Table | None:
    """The first message is short, and starts with a time."""
    if data[2:8] != bytes(6) or data[_HEAD : _HEAD + 1] != b"\x09":
        return None
    try:
        return from_records(filter(None, map(_scalars, _messages(data))))
    except (IndexError, KeyError, struct.error):
        raise InputError("It begins as a TensorBoard event file, but is damaged.") from None


def _messages(data: bytes) -> Iterator[bytes]:
    """A file that is still being written may end in the middle of one."""
    start = 0
    while start + _HEAD <= len(data):
        end = start + _HEAD + int.from_bytes(data[start : start + 8], "little")
        if end > len(data) or end == start + _HEAD:
            return
        yield data[start + _HEAD : end]
        start = end + _TAIL


def _scalars(message: bytes) -> dict[str, float]:
    event, found = dict(_fields(message)), {}
    for _, encoded in _fields(event.get(_EVENT_SUMMARY, b"")):
        value = dict(_fields(encoded))
        number = _number(value)
        if number is not None:
            found[value[_VALUE_TAG].decode(errors="replace")] = number
    return found and {**found, "step": _varint(event.get(_EVENT_STEP, b"\0"), 0)[0]}


def _number(value: dict[int, bytes]) -> float | None:
    if _VALUE_SIMPLE in value:
        return float(struct.unpack("<f", value[_VALUE_SIMPLE])[0])
    tensor = dict(_fields(value.get(_VALUE_TENSOR, b"")))
    layout = _LAYOUTS.get(tensor.get(_TENSOR_TYPE, b"\0")[0])
    content = next((tensor[number] for number in _TENSOR_NUMBERS if number in tensor), b"")
    if layout and len(content) == struct.calcsize(layout):
        return float(struct.unpack(layout, content)[0])
    return None


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and bytes."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if key & 7 == _SIZED:
            size, at = _varint(message, at)
        else:
            size = _varint(message, at)[1] - at if key & 7 == _VARINT else _FIXED_WIDTHS[key & 7]
        yield key >> 3, message[at : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where it ends."""
    number = 0
    for place in range(10):
        number |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            break
    return number, at + place + 1
