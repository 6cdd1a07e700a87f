import json

import pytest

from stability.cli import main
from stability.training.corpus import alice


@pytest.fixture
def train(capsys):
    def run(*flags):
        assert main(["train", *map(str, flags), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


def test_json(train):
    flags = "--optimizer momentum --lr 0.5 --schedule constant --clip 0 --skip --bad-batch-at 60"
    result = train("--steps", 64, *flags.split())
    assert len(result["train_loss"]) == len(result["grad_norm"]) == 64
    assert (result["skipped"], result["diverged_at"]) == ([60], None)
    assert list(result["final"]) == ["val_loss", "max_score", "entropy", "log_z"]
    assert result["final"]["val_loss"] == pytest.approx(3.008866098896905, rel=1e-7)


def test_divergence_is_a_result(train, capsys):
    flags = ["--optimizer", "momentum", "--lr", "100", "--clip", "0"]
    step = train(*flags)["diverged_at"]
    assert main(["train", *flags]) == 0
    assert capsys.readouterr().out.startswith(f"Diverged at step {step}")


def test_summary(capsys):
    assert main(["train", "--steps", "3", "--qk-norm"]) == 0
    assert capsys.readouterr().out.startswith("Trained 5,440 parameters for 3 steps.")


def test_own_text(train, tmp_path):
    path = tmp_path / "book.txt"
    path.write_bytes(alice().text.upper().replace("\n", "\r\n").encode("utf-8-sig"))
    assert train("--steps", 3, "--text", path) == train("--steps", 3)
    path.write_text(alice().text[::-1])
    assert train("--steps", 3, "--text", path) != train("--steps", 3)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --lr -1", "lr must be"),
        ("train --lr fast", "--lr"),
        ("train --steps 0", "steps must be"),
        ("train --optimizer sgd", "adamw or momentum"),
        ("train --bad-batch-at 2000", "0 to 1,999"),
        ("train --text nowhere.txt", "Cannot read nowhere.txt"),
        ("train --colour", "--colour"),
        ("record nothing", "no experiment 'nothing'"),
    ],
)
def test_bad_input_gets_one_line(command, cause, capsys):
    assert main(command.split()) == 2
    out, error = capsys.readouterr()
    assert not out
    assert cause in error
    assert error.count("\n") == 1
