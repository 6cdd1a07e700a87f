"""The watch, with faults planted in known places, through to the reader's report."""

import ast
import copy
import json
import pickle
import sys
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.checkpoint import checkpoint

from stability.diagnosis.output import as_markdown, as_text
from stability.diagnosis.report import BEGAN, ROOM, report_on
from stability.errors import InputError
from stability.paths import PACKAGE
from stability.pytorch import watch as watching
from stability.pytorch.watch import Watch
from stability.widgets.reader import view
from stability.widgets.widget import serialise, to_json
from tests.logs.curves import runs
from tests.pytorch.watching import loss_of, new_model, origins, report, train

pytestmark = pytest.mark.xdist_group("optimisers")

SETUPS = {
    "plain": ({}, {}),
    "bfloat16": ({}, {"loss_of": partial(loss_of, dtype=torch.bfloat16)}),
    "checkpoint": ({"run_block": partial(checkpoint, use_reentrant=False)}, {}),
    "reentrant": ({"run_block": partial(checkpoint, use_reentrant=True)}, {}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def records(path, kind=None):
    lines = (json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines())
    return [each for each in lines if each.get("watch") == kind]


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("phase", ["forward", "backward"])
def test_it_names_the_step_the_phase_the_module_and_the_batch(path, capsys, setup, phase):
    made, trained = SETUPS[setup]
    train(new_model(**made), path, faults={(5, 2): phase}, batches=3, **trained)
    assert origins(path) == [(5, phase, "layers.1.mlp")]
    (said,) = capsys.readouterr().err.splitlines()
    assert f"step 5, in module layers.1.mlp ({phase}, batch 2 of 3)" in said
    assert report(path).resume_from == 4


@pytest.mark.parametrize("setup", SETUPS)
def test_it_never_changes_a_run_and_a_mask_is_no_alarm(path, capsys, setup):
    made, trained = SETUPS[setup]
    watched, plain = (train(new_model(**made), p, batches=2, **trained) for p in (path, None))
    assert all(map(torch.equal, watched.parameters(), plain.parameters()))
    assert (origins(path), capsys.readouterr().err) == ([], "")
    assert not any(each._forward_hooks for each in watched.modules())


def test_an_overflow_in_a_cast_is_stated_with_its_number(path):
    train(new_model(), path, faults={(3, 1): "large"}, loss_of=partial(loss_of, dtype=torch.half))
    found = report(path)
    (began,) = found.sections[BEGAN]
    assert began.startswith("It began in `layers.1.mlp.down`, in the forward pass of step 3: 71,0")
    assert began.endswith(" is more than float16 holds.")
    assert (found.causes[0], found.precision.value) == ("overflow", "float16")
    assert found.sections["The cause"][0].startswith("An overflow in float16")


@pytest.mark.parametrize(
    ("spoil", "phase"),
    [(lambda loss: loss + (0 * loss).sqrt(), "backward"), (lambda loss: loss / 0, "loss")],
)
def test_the_loss_is_no_module(path, spoil, phase):
    train(new_model(), path, loss_of=lambda model: spoil(loss_of(model)))
    assert origins(path) == [(1, phase, None)]


def test_an_update_that_spoils_float16_weights(path):
    train(new_model().half(), path, steps=3)
    ((step, phase, _),) = origins(path)
    assert (step, phase, report(path).causes[0]) == (1, "update", "float16-weights")


def test_a_nan_in_the_data_is_not_blamed_on_a_module(path):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    nan = torch.tensor([1, torch.nan])
    train(model, path, loss_of=lambda model: model(nan).sum(), mlp=model)
    assert "the input itself was not finite" in report(path).sections[BEGAN][0]


@pytest.mark.parametrize("fused", [False, True])
def test_a_scalers_skips_are_no_alarm_and_its_scale_is_taken_out(path, capsys, fused):
    model, norms = new_model(), {}
    optimizer = torch.optim.AdamW(model.parameters(), 0.003, fused=fused)
    watch, scaler = Watch(model, optimizer, path), torch.GradScaler("cpu", 2.0**29)
    for step in range(1, 41):
        optimizer.zero_grad()
        scaler.scale(loss := loss_of(model, torch.half)).backward()
        gradients = [each.grad for each in model.parameters()]
        norms[step] = torch.nn.utils.get_total_norm(gradients).item() / scaler.get_scale()
        watch(loss)
        scaler.step(optimizer)
        scaler.update()
    watch.close()
    rows = records(path)
    assert [bool(row["skipped"]) for row in rows] == [not np.isfinite(n) for n in norms.values()]
    assert 5 < sum(row["skipped"] for row in rows) < 20
    for row in (row for row in rows if not row["skipped"]):
        assert row["grad_norm"] == pytest.approx(norms[row["step"]], rel=1e-4)
    assert (report(path).verdict, capsys.readouterr().err) == ("calm", "")


@pytest.mark.parametrize("phase", ["forward", "backward"])
def test_the_file_is_whole_if_the_process_dies_there(path, phase):
    model = new_model()
    watch = Watch(model, torch.optim.SGD(model.parameters()), path)
    model.layers[1].mlp.fault = phase
    (loss := loss_of(model)).backward()
    watch(loss)
    assert origins(path) == [(1, phase, "layers.1.mlp")]
    watch.close()


@pytest.mark.parametrize("is_shown", [False, True])
def test_the_loss_is_called_finite_only_if_it_was_seen(path, is_shown):
    model = new_model()
    optimizer = torch.optim.SGD(model.parameters())
    watch = Watch(model, optimizer, path)
    for model.layers[1].mlp.fault in (None, None, "backward", None):
        (loss := loss_of(model)).backward()
        watch(loss if is_shown else None)
        optimizer.step()
    watch.close()
    assert origins(path) == [(3, "backward", "layers.1.mlp")]
    assert ("the loss was finite" in as_text(report(path)).lower()) == is_shown


def test_its_numbers_and_its_one_read_a_step(path, monkeypatch):
    before = torch.nn.utils.parameters_to_vector(new_model().parameters())
    model = train(new_model(), path, steps=1)
    (row,) = records(path)
    moved = torch.nn.utils.parameters_to_vector(model.parameters()) - before
    norm = torch.nn.utils.get_total_norm([each.grad for each in model.parameters()])
    assert (row["update_norm"], row["grad_norm"]) == pytest.approx(
        (moved.norm().item(), norm.item()), rel=1e-4
    )

    optimizer, reads = torch.optim.SGD(model.parameters()), []
    watch = Watch(model, optimizer, None)
    for name in ("item", "tolist", "__bool__", "__float__", "__int__", "numpy", "cpu"):
        plain = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda t, f=plain: reads.append(1) or f(t))
    for _ in range(3):
        (loss := loss_of(model)).backward()
        watch(loss)
        optimizer.step()
    assert len(reads) == 3


def test_numbers_on_the_host_are_not_sent_to_the_device_to_be_read(monkeypatch):
    """Each such copy would wait for a GPU. Here, all that is read from the device is 7."""
    plain, reads = torch.Tensor.tolist, []

    def tolist(tensor):
        reads.append(tensor.device.type)
        return [7.0] * len(tensor) if tensor.is_meta else plain(tensor)

    monkeypatch.setattr(torch.Tensor, "tolist", tolist)
    wide, narrow = (torch.zeros((), dtype=t, device="meta") for t in (torch.float, torch.half))
    parts = [[wide, torch.tensor(1.0)], [], [torch.tensor([2]), narrow]]
    assert watching._read(parts) == [[7, 1], [], [2, 7]]
    assert reads.count("meta") == 1


def test_the_scores_leave_out_what_is_masked(path):
    class Attention(torch.nn.Linear):
        def forward(self, q, k):
            attend = torch.nn.functional.scaled_dot_product_attention
            return attend(q, k, super().forward(k), is_causal=True)

    model, q, k = Attention(1, 1), torch.tensor([10.0, 1]), torch.tensor([-2.0, 7])
    train(
        model, path, 1, loss_of=lambda m: m(*(x.view(1, 1, 2, 1) for x in (q, k))).sum(), mlp=model
    )
    (detail,) = records(path, "detail")
    assert (detail["score"], detail["spread"]) == ([20], [9])


def test_an_overflow_in_attention_is_stated_with_its_product(path):
    class Attention(torch.nn.Linear):
        def forward(self, x):
            torch.nn.functional.scaled_dot_product_attention(x, x, x)
            return super().forward((x @ x.mT).softmax(-1))

    model, x = Attention(1, 1).half(), torch.full((1, 1, 1, 4), 150.0).half()
    train(model, path, 1, loss_of=lambda model: model(x).sum(), mlp=model)
    assert "a q·k of 90,000 is more than float16 holds" in report(path).sections[BEGAN][0]


def test_a_spike_is_kept_in_detail_and_a_healthy_run_is_told_its_room(path):
    train(new_model(), path, steps=300, faults={(270, 1): "spike"}, lr=0.0003)
    inside = report(path).run.inside
    assert set(range(250, 291)) <= set(inside.steps)
    assert len(inside.steps) < 200
    at = inside.by_block["activation"][inside.steps.tolist().index(270)]
    leapt = at > 10 * inside.by_block["activation"][inside.steps.tolist().index(269)]
    assert inside.blocks[leapt.argmax()] == "layers.1"
    (room,) = report(path).sections[ROOM]
    assert f"at step {inside.peak.step}: " in room
    assert inside.peak.step == 270

    rows = [line for line in path.read_bytes().splitlines(True) if line.startswith(b'{"step"')]
    with_log_z = len(',"log_z":12.3456') + max(map(len, rows)) + 3
    assert 100_000 * (with_log_z + watching.DETAIL_A_STEP) + watching.DETAIL_AT_FIRST < 20e6


def test_each_run_has_its_own_file_and_a_resumed_one_goes_on_from_its_optimisers_step(path):
    train(new_model(), path, faults={(5, 1): "forward"})
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        watch = Watch(model, optimizer, path)
        for _ in range(4):
            (loss := loss_of(model)).backward()
            watch(loss)
            optimizer.step()
        watch.close()
    files = [path.with_stem("run.1"), path.with_stem("run.2"), path]
    assert [row["step"] for file in files[1:] for row in records(file)] == list(range(1, 9))
    assert list(map(origins, files)) == [[(5, "forward", "layers.1.mlp")], [], []]
    path.write_bytes(b"".join(file.read_bytes() for file in files))
    assert "A later restart left that behind" in report(path).headline


def test_a_fault_that_no_loss_scale_cures_is_dated_from_its_first_skip(path, capsys):
    model = new_model()
    optimizer = torch.optim.SGD(model.parameters())
    watch, scaler = Watch(model, optimizer, path), torch.GradScaler("cpu", 8)
    for step in range(1, 41):
        model.layers[1].mlp.fault = "backward" if step >= 5 else None
        optimizer.zero_grad()
        scaler.scale(loss := loss_of(model, torch.half)).backward()
        watch(loss)
        scaler.step(optimizer)
        scaler.update()
    watch.close()
    (said,) = capsys.readouterr().err.splitlines()
    assert "step 5," in said
    assert origins(path) == [(5, "backward", "layers.1.mlp")]
    assert (report(path).causes[0], report(path).resume_from) == ("own-maths", 4)


def test_a_trial_that_float16_would_not_hold_says_so_in_its_headline(path):
    train(new_model(), path, 12, {(step, 1): "large" for step in range(13)}, lr=0)
    assert report(path).precision.value == "float32"
    assert report(path).headline.endswith("too large for float16.")


def test_evaluation_and_copies_of_the_model_are_not_watched(path):
    model = torch.nn.Linear(2, 2)
    watch = Watch(model, torch.optim.SGD(model.parameters()), path)
    nan = torch.full((2,), torch.nan)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        other(nan)
    with torch.no_grad():
        model(nan)
    assert watch._seen == []
    watch.close()


def test_it_needs_only_torch():
    tree = ast.parse((PACKAGE / "pytorch/watch.py").read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    roots = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert roots - sys.stdlib_module_names == {"torch"}


EXAMPLE = (PACKAGE / "charts/examples/watched.jsonl").read_text().splitlines()
JUNK = st.sampled_from([None, "nan", "`<b>[x](y)`", -1, 0, 1e300, [], [[]], {}, True])


@given(st.sampled_from(["start", "first", "origin", "detail", "peak"]), st.data(), JUNK)
def test_a_damaged_record_gives_a_report_or_a_refusal_and_its_words_stay_text(kind, data, junk):
    lines = [json.loads(line) for line in EXAMPLE]
    record = [each for each in lines if each.get("watch") == kind][-1]
    record[data.draw(st.sampled_from(sorted(record)))] = junk
    try:
        found = report_on(runs("\n".join(map(json.dumps, lines)))[0])
    except InputError as error:
        assert "newer watch" in str(error)  # noqa: PT017
        return
    entry = view.Entry("0", "run", found)
    shown = as_text(found) + as_markdown(found) + to_json(serialise(view.frame([entry], entry)))
    assert "<b>[" not in shown
