"""Writing an answer, handing it in, and the lecturer's sheet of marks."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.cli import main
from stability.cli.marks import Mark, in_lines, sheet
from stability.errors import InputError
from stability.lab import saved
from stability.training.plan import BadBatch
from tests.lab.reader import FORM, Reader

WORDS = ["Zoë O'Neil/..", "=HYPERLINK(1)\nb.json passes: \x1b[2Jbecause, “so”"]


@pytest.fixture
def student():
    do = Reader(BadBatch(2), steps=5)
    do("exercise", FORM)
    return do


def cells(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_an_exercise_opens_on_its_question_with_only_what_it_allows(student):
    reply = student("look")
    assert "=Fix &lt;img" in reply["frame"]["question"]
    assert ("lr" in reply["locked"], "clip" in reply["locked"]) == (False, True)
    assert "Remove" not in reply["frame"]["events"]
    assert student("leave")["locked"] is None
    with pytest.raises(InputError, match="no exercise"):
        student("hand_in", WORDS)


def test_an_answer_is_in_the_link_and_is_never_lost_unannounced(student):
    blank = student("look")["link"]
    assert list(Reader()("link", student("write", WORDS)["link"])["words"].values()) == WORDS
    for command, value in (("link", blank), ("leave", None), ("preset", "bad-batch")):
        assert "your answer" in student.ask(command, value)["undo"][1]
        assert list(student("undo")["words"].values()) == WORDS
    assert list(student("revisit", blank)["words"].values()) == WORDS
    assert saved.from_link(student("exercise", FORM)["link"]).answer is None


def test_check_prints_each_answer_beside_its_verdict(student, tmp_path, capsysbinary):
    assert "no written answer" in student("hand_in", ["", " "])["notice"]
    assert student("hand_in", ["प्रिया शर्मा", ""])["download"][0] == "answer-प्रिया-शर्मा.json"
    student("write", ["", ""])
    link = student("run")["link"]
    reply = student("hand_in", WORDS)
    name, content = reply["download"]
    assert name == "answer-Zoë-O-Neil.json"
    assert "branch A, which does not pass" in reply["notice"]
    (tmp_path / name).write_text(content)
    command = ["check", link, str(tmp_path / name)]
    assert main(command) == 0
    verdict, *answer = capsysbinary.readouterr().out.decode().splitlines()
    assert f"{name} does not pass: " in verdict
    assert answer.pop(0) == "  > Name: Zoë O'Neil/.."
    assert answer == ["  > =HYPERLINK(1)", "  > b.json passes: \\x1b[2Jbecause, “so”"]
    assert main([*command, str(tmp_path / "absent"), "--csv"]) == 2
    handed, absent = cells(capsysbinary.readouterr().out)
    assert (handed["student"], handed["verdict"]) == (WORDS[0], "does not pass")
    assert handed["answer"].startswith("'=HYPERLINK(1)\nb.json")
    assert absent["verdict"] == "was not judged"
    assert main(["check", command[-1], command[-1]]) == 2
    assert b"is a student's answer" in capsysbinary.readouterr().err


def test_the_caption_names_no_cure_in_an_exercise():
    do = Reader(optimizer="momentum", lr=100, clip=0)
    assert "turn on clipping" in do("run")["frame"]["caption"]
    do("exercise", FORM | {"allow_clip": "on"})
    said = do("run")["frame"]["caption"]
    assert ("diverged" in said, "clipping" in said, "rate" in said) == (True, False, False)


@given(st.text('=+-@\t\r\n \x1b\u2028\ud800",;1/eé', max_size=6))
def test_a_students_words_stay_text(words):
    mark = Mark(words, True, "so", words, words)
    (row,) = cells(sheet([mark]))
    for cell in (row["file"], row["student"], row["answer"]):
        assert not cell.lstrip().startswith(tuple("=+-@"))
        assert not cell.strip().replace("/", "").isdigit()
    assert all(line.startswith("  > ") for line in in_lines(mark).splitlines()[1:])
    assert "\x1b" not in in_lines(mark)


def test_plain_words_are_left_as_they_are():
    words = "Clipping\u00a0: 1 step, not 2.\n- می\u200cشود"
    assert cells(sheet([Mark("a.json", True, "so", "Li", words)]))[0]["answer"] == words
