import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.errors import InputError
from stability.training.corpus import MAX_BYTES, Corpus, alice
from stability.training.text import ALPHABET, decode, encode, spell

CLEAN = '"it\'s a naive cafe," she said -- twice...\nthe end of the strasse\n' * 30
FANCY = "“It’s a naïve CAFÉ,” she\u00a0said — twice…\nThe end of the Straße\n" * 30


def test_the_alphabet_and_the_corpus():
    assert len(set(ALPHABET)) == 64
    assert encode(" \n@").tolist() == [36, 48, 60]
    assert alice().digest == "34b9cc1954e261a5e83f91e7a930b683a3f8611f3398d9302f99254da77d8611"
    assert "@" not in alice().text


@pytest.mark.parametrize(
    "saved",
    [
        FANCY.encode(),
        FANCY.encode("utf-8-sig"),
        FANCY.replace("\n", "\r\n").encode(),
        FANCY.replace("\n", "\r").encode(),
        FANCY.replace("\n", " \t\n\n").encode(),
        FANCY.rstrip().encode(),
        unicodedata.normalize("NFD", FANCY).encode(),
    ],
    ids=["accents", "mark", "windows", "old mac", "loose", "unended", "decomposed"],
)
def test_text_as_people_save_it_equals_clean_text(saved):
    corpus = Corpus.from_bytes(saved)
    assert (corpus.text, corpus.dropped) == (CLEAN, 0)


def test_what_is_dropped_is_counted():
    assert "; 3 (0.2%) dropped" in Corpus(CLEAN + "日本語").describe()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "too short"),
        (b"hello " * 100, "too short"),
        ("привет, мир ".encode() * 900, "mostly outside"),
        (FANCY.encode("utf-16"), "not UTF-8"),
        (b"a" * (MAX_BYTES + 1), "over the limit of 20 MB"),
    ],
    ids=["empty", "short", "russian", "utf-16", "huge"],
)
def test_unusable_text_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.from_bytes(data)


@given(st.text())
def test_any_text_is_spelled_in_the_alphabet_once_and_for_all(text):
    spelled = spell(text).text
    assert decode(encode(spelled)) == spelled
    assert spell(spelled) == (spelled, 0)


@given(st.text(max_size=200))
def test_preparing_prepared_text_changes_nothing(text):
    once = Corpus(text + CLEAN * 2 + text)
    assert Corpus(once.text).digest == once.digest
