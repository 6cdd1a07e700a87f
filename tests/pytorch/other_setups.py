"""The watch in setups that are slow to install or to start: `make test-setups`."""

import json
import os

import pytest
import torch
import transformers
import trl
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from torch import distributed
from torch._dynamo.testing import CompileCounterWithBackend
from torch.distributed.fsdp import fully_shard

from benchmarks.causes.make import new_model as new_llama
from benchmarks.causes.make import tokenizer
from stability.diagnosis.report import BEGAN
from stability.pytorch.instruments import Instruments
from stability.training.corpus import alice
from tests.pytorch.watching import FAULTS, new_model, origins, report, train

both_phases = pytest.mark.parametrize("phase", ["forward", "backward"])
TEXTS = [alice().text[at : at + 30] for at in range(0, 3000, 30)]


def rows(path):
    return [row for row in map(json.loads, path.read_text().splitlines()) if "watch" not in row]


def plant(module, fault):
    """In the module's own code, for as long as `fault()` names one."""
    plain = module.forward
    module.forward = lambda x: FAULTS.get(fault(), lambda x: x)(plain(x))


def own_loss(model):
    ids = torch.randint(2, 20, (4, 16))
    return model(input_ids=ids, labels=ids).loss


@both_phases
def test_lora(tmp_path, phase):
    model = get_peft_model(new_llama(), LoraConfig(target_modules=["q_proj", "v_proj"]))
    mlp = model.base_model.model.model.layers[1].mlp
    plant(mlp, lambda: mlp.fault)
    train(model, tmp_path / "run", faults={(3, 1): phase}, loss_of=own_loss, mlp=mlp)
    assert origins(tmp_path / "run") == [(3, phase, "base_model.model.model.layers.1.mlp")]


def test_gemmas_log_z_is_taken_after_its_cap(tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "head_dim": 8}
    model = transformers.Gemma2ForCausalLM(transformers.Gemma2Config(vocab_size=64, **sizes))
    model.model.norm.weight.data.fill_(1000)
    train(model, tmp_path / "run", 1, loss_of=own_loss, mlp=model)
    assert 29 < rows(tmp_path / "run")[0]["log_z"] < 30 + torch.tensor(64).log()


@both_phases
@pytest.mark.parametrize("kind", ["SFT", "DPO", "GRPO"])
def test_trl(tmp_path, kind, phase):
    data = {
        "SFT": {"text": TEXTS},
        "DPO": {"prompt": TEXTS, "chosen": TEXTS[::-1], "rejected": ["qqqq"] * len(TEXTS)},
        "GRPO": {"prompt": TEXTS},
    }[kind]
    settings = {"max_steps": 3, "logging_steps": 1, "use_cpu": True, "bf16": False}
    settings |= {"gradient_accumulation_steps": 2, "save_strategy": "no", "report_to": []}
    settings |= {"max_completion_length": 8} if kind == "GRPO" else {}
    own = {
        "DPO": {"ref_model": new_llama()},
        "GRPO": {
            "reward_funcs": lambda completions, **_: [float(hash(c) % 5) for c in completions]
        },
    }.get(kind, {})
    model = new_llama()
    trainer = getattr(trl, f"{kind}Trainer")(
        model=model,
        args=getattr(trl, f"{kind}Config")(str(tmp_path), **settings),
        train_dataset=Dataset.from_dict(data),
        processing_class=tokenizer(),
        callbacks=[Instruments()],
        **own,
    )
    mlp = model.model.layers[1].mlp
    plant(mlp, lambda: trainer.state.global_step == 2 and torch.is_grad_enabled() and phase)
    trainer.train()
    assert origins(tmp_path / "watch.jsonl") == [(3, phase, "model.layers.1.mlp")]
    assert {"update_norm", "max_score", "log_z"} <= trainer.state.log_history[0].keys()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile_keeps_its_one_graph_and_its_bits(tmp_path, backend):
    def trained(path):
        torch.compiler.reset()
        counter = CompileCounterWithBackend(backend)
        model = train(torch.compile(new_model(), backend=counter), path, batches=2)
        return list(model.parameters()), counter.frame_count

    (watched, graphs), (plain, plain_graphs) = map(trained, (tmp_path / "run", None))
    assert graphs == plain_graphs == 1
    assert all(map(torch.equal, watched, plain))


@both_phases
@pytest.mark.parametrize("how", ["whole", "blocks"])
def test_compile_says_that_it_cannot_see(tmp_path, how, phase):
    torch.compiler.reset()
    model = new_model()
    for block in model.layers if how == "blocks" else ():
        block.compile(backend="aot_eager")
    model = model if how == "blocks" else torch.compile(model, backend="aot_eager")
    train(model, tmp_path / "run", faults={(3, 1): phase})
    assert origins(tmp_path / "run") in ([], [(3, phase, "")])
    assert "`torch.compile` hides the modules" in report(tmp_path / "run").sections[BEGAN][0]


def on_a_rank(rank, folder, how, phase):
    distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    mlp = (model := new_model()).layers[1].mlp
    if how == "ddp":
        model = torch.nn.parallel.DistributedDataParallel(model)
    else:
        for part in (*model.layers, model):
            fully_shard(part)
    train(model, folder / "run", 5, {(4, 1): phase} if rank else {}, mlp=mlp)
    distributed.barrier()
    # Gloo's threads can hang or abort as it is torn down, and the watch has closed its file.
    os._exit(0)


@both_phases
@pytest.mark.parametrize("how", ["ddp", "fsdp2"])
def test_two_ranks_with_a_fault_on_one(tmp_path, how, phase):
    torch.multiprocessing.spawn(on_a_rank, (tmp_path, how, phase), nprocs=2)
    assert origins(tmp_path / "run") == [(4, phase, "layers.1.mlp")]
    assert "on rank 1" in report(tmp_path / "run").sections[BEGAN][0]
    # Both ranks draw the same batches, so until the fault they match one process.
    train(new_model(), tmp_path / "alone", 3)
    for shared, alone in zip(rows(tmp_path / "run"), rows(tmp_path / "alone"), strict=False):
        assert shared == pytest.approx(alone, rel=1e-3)
