"""One run, written in many ways, is read as one run."""

import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.advice.output import as_json, as_markdown, as_text
from stability.advice.report import report_on
from stability.errors import InputError
from tests.logs.curves import as_csv, healthy, kinds, runs

STEPS = list(range(100, 3100, 100))
LOSS = healthy(30).round(4).tolist()
NORM = (healthy(30, seed=1) / 4).round(4).tolist()
ROWS = list(zip(STEPS, LOSS, NORM, strict=True))


def lines(pattern, head=""):
    return head + "".join(
        pattern.format(s=s, l=loss, g=g, e=s / 1000) + "\n" for s, loss, g in ROWS
    )


def assert_whole(run, norm=True, steps=STEPS):
    assert run.log.steps.tolist() == steps
    assert run.points == len(steps)
    assert run.log.loss == pytest.approx(LOSS)
    assert not norm or run.log.signals["grad_norm"] == pytest.approx(NORM)


CLEAN = lines("{s},{l},{g}", "step,loss,grad_norm\n")
WRITTEN = {
    "csv": CLEAN,
    "tabs, BOM and CRLF": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "spreadsheet": "Run 7;;\n;;\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;\n",
    "notes above": "Seed,3\nBatch,16\n\n" + CLEAN,
    "thousands": lines('"{s:,}",{l},{g}', "Step,Train Loss,Gradient norm\n"),
    "German thousands": lines("{s:_};{l};{g}", "step;loss;gnorm\n")
    .replace(".", ",")
    .replace("_", "."),
    "an empty second row": CLEAN.replace("\n200,", "\n,,\n200,"),
    "nearly json": lines('{{"step": {s}, "loss": {l}, "grad_norm": {g}}}').replace("}", ",}", 1),
    "names with spaces": lines(
        "{s}\t{l}\t9\t{g}", "Step\tTraining Loss\tValidation Loss\tGrad Norm\n"
    ),
    "markdown": lines(
        "| {l} | {s} | {g} |", "| Training Loss | Step | Grad Norm |\n|:--:|:--:|:--:|\n"
    ),
    "pandas": lines("{s} {s} {l} {g}", "   step  loss  grad_norm\n"),
    "repeated header": CLEAN.replace("\n1500", "\nstep,loss,grad_norm\n1500"),
    "aligned": lines("{s:8} {l:10} {g:10}", "    step       loss  grad_norm\n"),
    "long": lines("loss,{l},{s}\ngrad_norm,{g},{s}", "key,value,step\n"),
    "with a split": lines("train,{s},{l},{g}\nval,{s},9,", "split,step,loss,grad_norm\n"),
    "wandb": lines(
        '"{s}","{l}","0","99","{g}"',
        '"Step","a - b - loss","a - b - loss__MIN","a - b - loss__MAX","a - b - grad_norm"\n',
    ),
    "json lines, cut short": lines('{{"step": {s}, "train": {{"loss": {l}, "grad_norm": {g}}}}}')
    + '{"step": 31',
    "json of lists": json.dumps({"step": STEPS, "loss": LOSS, "grad_norm": NORM}),
    "state, cut short": '{"log_history": ['
    + lines('{{"step": {s}, "loss": {l}, "grad_norm": {g}}},')
    + '{"st',
    "megatron": lines(
        " [2026-01-01 10:00:00] iteration {s:8}/    9000 | elapsed time per iteration (ms): "
        "5.1 | lm loss: {l:.6E} | loss scale: 1.0 | grad norm: {g} |\n validation loss at "
        "iteration {s} | lm loss value: 9.0 |"
    ),
    "torchtitan": lines(
        "[rank0]:[titan] 2026-06-12 00:39:19,960 - root - INFO - \x1b[31mstep: {s:2}  "
        "\x1b[32mloss: {l:8}  \x1b[38;2;180;60;0mgrad_norm: {g:7}  tps: 4,477\nvalidate "
        "step: {s}  loss: 9.0"
    ),
    "llm.c": lines("step {s:4}/9000 | loss {l} (+nanz)| norm {g} (+nanz)| lr 6.00e-04 | 45.1 ms"),
    "llm.c main.log": lines("s:{s} tel:9.0\ns:{s} trl:{l} lr:0.000600 norm:{g}"),
    "olmo": lines(
        "2026-01-01 INFO\t[step={s}/9000,epoch=0]\n    optim/total_grad_norm={g}\n    "
        "train/CrossEntropyLoss={l}\n    train/ZLoss=0.01\n    throughput/total_tokens=1.2B"
    ),
    "fairseq": lines(
        '[2022-08-02 00:36:25,967][train_inner][INFO] - {{"epoch": 1, "update": {e}, "loss": '
        '"{l}", "num_updates": "{s}", "gnorm": "{g}", "loss_scale": "4"}}'
    ),
    "fairseq, simple": lines("epoch 001:  {s} / 9000 loss={l}, ppl=9, num_updates={s}, gnorm={g}")
    + "epoch 001 | loss 8.5 | num_updates 3000\n",
    "after its source": "loss = 0.0\nfor step in range(10):\n"
    + lines("step:{s}/9000 train_loss:{l} grad_norm:{g} step_avg:nanms"),
    "trainer": lines(
        "\r 1%|▏  | {s}/9000 [00:01<00:09]\r{{'loss': '{l}', 'grad_norm': '{g}', 'epoch': "
        "'{e}'}}\n\r 1%|▏  | {s}/9000 [00:01<00:09]"
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_every_way_of_writing_it(name):
    (run,) = runs(WRITTEN[name])
    assert_whole(run)


def test_nanogpts_evaluations_are_not_its_curve():
    text = lines(
        "iter {s}: loss {l}, time 36.83ms, mfu 10.12%", "step 0: train loss 9.9, val loss 9.9\n"
    )
    (run,) = runs(text)
    assert_whole(run, norm=False)
    assert run.writer == "nanoGPT"


@pytest.mark.parametrize(
    "line",
    [
        "Epoch [{}/3], Step [{}/1000], Loss: {}",
        "Epoch: [{}]  [{:4}/1000]  eta: 0:10:02  lr: 0.001  loss: {} (9.1)  time: 0.3",
        "10:00:00 - mmengine - INFO - Epoch(train)  [{}][{:4}/1000]  lr: 1e-04  loss: {}",
        "Train: {} [{:4}/1000 ( 4%)]  Loss: {} (9.1)  Time: 0.5s, 2000.1/s",
    ],
)
def test_a_count_that_starts_again_each_epoch_is_no_restart(line):
    text = "\n".join(line.format(n // 10 + 1, (n % 10 + 1) * 100, LOSS[n]) for n in range(30))
    assert_whole(runs(text)[0], norm=False)


@pytest.mark.parametrize("new_style", [False, True])
def test_tensorboards_own_files(tmp_path, new_style):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(tmp_path) as writer:
        writer.add_text("notes", "no number")
        writer.add_histogram("weights", np.arange(9))
        for step, *values in ROWS:
            for tag, value in zip(
                ("val/loss", "train/loss", "train/grad_norm"), (9, *values), strict=True
            ):
                writer.add_scalar(tag, value, step, new_style=new_style, double_precision=new_style)
    data = next(tmp_path.iterdir()).read_bytes()
    assert_whole(runs(data)[0])
    assert runs(data[: data.rindex(b"train/loss")])[0].points == len(STEPS) - 1


def test_lightnings_own_file(tmp_path):
    from lightning_fabric.loggers import CSVLogger

    logger = CSVLogger(tmp_path, flush_logs_every_n_steps=3)
    for step, loss, norm in ROWS:
        logger.log_metrics({"grad_2.0_norm_total": norm}, step)
        logger.log_metrics({"train_loss_step": loss, "epoch": 0}, step)
        if step % 1000 == 0:
            logger.log_metrics({"val_loss": 9, "train_loss_epoch": 9}, step)
    logger.finalize("success")
    assert_whole(runs(next(tmp_path.rglob("metrics.csv")).read_bytes())[0])


def test_kerass_own_file(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "KERAS_BACKEND", "torch")
    monkeypatch.setitem(os.environ, "KERAS_HOME", str(tmp_path))
    from keras.callbacks import CSVLogger

    logger = CSVLogger(tmp_path / "log", separator=";")
    logger.on_train_begin()
    for epoch, loss in enumerate(LOSS):
        logger.on_epoch_end(epoch, {"loss": loss, "accuracy": 0.5})
    logger.on_train_end()
    assert_whole(runs((tmp_path / "log").read_bytes())[0], norm=False, steps=list(range(30)))


@pytest.mark.parametrize(
    "pattern",
    [
        ("1767225600000 {v} {s}\n", "", ""),
        ("1767225600.5,{s},{v}\n", "Wall time,Step,Value\n", ""),
        ("[1767225600.5, {s}, {v}],", "[", "]"),
    ],
    ids=["MLflow", "TensorBoard's CSV", "TensorBoard's JSON"],
)
def test_files_of_one_series_are_put_together(pattern):
    row, head, tail = pattern
    loss, norm = (
        head
        + "".join(row.format(s=s, v=v) for s, v in zip(STEPS, each, strict=True)).rstrip(",")
        + tail
        for each in (LOSS, NORM)
    )
    (run,) = runs(("grad_norm", norm), ("run-a-tag-train_loss.csv", loss))
    assert_whole(run)
    assert report_on(run).verdict == "calm"
    assert report_on(runs(("download", loss))[0]).verdict == "unsure"


def test_runs_keep_their_order_and_a_resumed_file_joins_its_run():
    assert [run.name for run in runs(lines("b,{s},{l}\na,{s},{g}", "run,step,loss\n"))] == [
        "b",
        "a",
    ]
    assert len(runs(CLEAN, CLEAN)) == 2
    (run,) = runs(as_csv(LOSS[15:], STEPS[15:]), as_csv(LOSS[:20], STEPS[:20]))
    assert run.log.steps.tolist() == STEPS[:20] + STEPS[15:]
    assert kinds(report_on(run)) == ["restart"]


def test_the_nan_that_megatron_omits():
    counts = "number of skipped iterations: {} | number of nan iterations: 0 |"
    text = (
        " iteration 1/ 9000 | "
        + counts.format(1)
        + "\n"
        + lines(" iteration {s}/ 9000 | lm loss: {l} | " + counts.format(0))
    )
    assert kinds(report_on(runs(text)[0])) == []
    found = as_json(report_on(runs(f"{text} iteration 3100/ 9000 | {counts.format(0)}")[0]))
    assert [(each["kind"], each["step"]) for each in found["findings"]] == [("non-finite", 3100)]
    assert found["points"] == len(STEPS)


def test_columns_can_be_chosen():
    (run,) = runs(CLEAN, loss="grad_norm", step="", grad_norm="")
    assert (run.log.loss.tolist(), run.log.step(-1), run.log.signals) == (NORM, 30, {})
    with pytest.raises(InputError, match=r"no column “los”.*“loss”"):
        runs(CLEAN, loss="los")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (lines("{s},{l}", "step,accuracy\n"), "No training loss.*“accuracy”"),
        (lines("step:{s}/9 val_loss:{l}"), "“val_loss” is on held-out data"),
        ("Dear diary,\nnothing trained today.", "no named numbers"),
    ],
)
def test_what_is_not_understood_is_refused(content, words):
    with pytest.raises(InputError, match=words):
        runs(content)


@given(
    st.sampled_from(list(WRITTEN.values())),
    st.integers(0, 400),
    st.integers(0, 400),
    st.text('0,;.e-"{[\n:naif ', max_size=8),
)
def test_a_damaged_file_is_read_or_refused(text, start, length, noise):
    try:
        found = [report_on(run) for run in runs(text[:start] + noise + text[start + length :])]
    except InputError as error:
        assert str(error)  # noqa: PT017
        return
    for each in found:
        assert as_text(each)
        assert as_markdown(each)
        json.dumps(as_json(each), allow_nan=False)
