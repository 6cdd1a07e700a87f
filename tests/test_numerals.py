import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.errors import InputError
from stability.numerals import read_number


@pytest.mark.parametrize(
    ("typed", "whole", "value"),
    [
        ("0,05", False, 0.05),
        ("0,001", False, 0.001),
        (" ,5 ", False, 0.5),
        ("1.500", False, 1.5),
        ("−1,5E-3", False, -0.0015),
        ("1,000.5", False, 1000.5),
        ("1.000,5", False, 1000.5),
        ("1,000,000", False, 1e6),
        ("3,000", True, 3000),
        ("2.000", True, 2000),
        ("10\u202f000", True, 10_000),
        ("2.5", True, 2.5),
    ],
)
def test_what_is_plain_is_read(typed, whole, value):
    assert read_number(typed, whole) == value


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("1,500", "1.5 or 1500"), ("", "empty"), ("nan", "not a number"), ("1,2,3", "not a number")],
)
def test_what_is_not_is_named(typed, cause):
    with pytest.raises(InputError, match=cause):
        read_number(typed)


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 10**12))
def test_numbers_as_the_site_writes_them_read_back(real, count):
    assert read_number(repr(real)) == real
    assert read_number(f"{count:,}", whole=True) == count
