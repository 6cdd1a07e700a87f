"""The field guide's file for Transformers' `Trainer`. It imports nothing of this package."""

import math
from typing import Any

import torch
from transformers import TrainerCallback
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

SAMPLE = 65_536  # Weights watched in each tensor, so that no copy of the model is needed.
TOKENS = 512  # Of one sequence, so that forming every score is cheap.


class Instruments(TrainerCallback):
    """Adds update_norm, max_score and log_z to each line of the training log."""

    def __init__(self) -> None:
        self.watching = False
        self.seen: dict[str, float] = {}

    def on_step_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self.unhook()  # In case an error cut the last step short.
        step = state.global_step + 1
        if step % state.logging_steps and not (step == 1 and args.logging_first_step):
            return
        self.watching, self.seen = True, {}
        weights = [w.detach().flatten() for w in given["model"].parameters() if w.requires_grad]
        # An odd stride, so that it does not keep to a few columns.
        self.samples = [(w[:: len(w) // SAMPLE | 1], len(w)) for w in weights if len(w)]
        self.before = [sample.clone() for sample, _ in self.samples]
        head = given["model"].get_output_embeddings()
        self.hook = head.register_forward_hook(self.note_logits) if head else None
        look_up = ALL_ATTENTION_FUNCTIONS.get_interface
        vars(ALL_ATTENTION_FUNCTIONS)["get_interface"] = lambda *names: self.watched(
            look_up(*names)
        )

    def on_step_end(self, *_: Any, **given: Any) -> None:
        if self.watching:
            squares = (
                (now - old).float().square().mean().item() * size
                for (now, size), old in zip(self.samples, self.before, strict=True)
            )
            self.seen["update_norm"] = math.sqrt(sum(squares))
        self.unhook()

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if "loss" in given["logs"]:
            given["logs"].update(self.seen)
            state.log_history[-1].update(self.seen)
            self.seen = {}

    def unhook(self) -> None:
        if self.watching:
            del vars(ALL_ATTENTION_FUNCTIONS)["get_interface"]
            if self.hook:
                self.hook.remove()
        self.watching = False

    def note_logits(self, head: Any, inputs: Any, logits: torch.Tensor) -> None:
        log_z = logits.detach().flatten(0, -2)[:TOKENS].float().logsumexp(-1)
        self.seen["log_z"] = log_z.mean().item()

    def watched(self, attend: Any) -> Any:
        """Queries and keys arrive as (batch, heads, length, width), after RoPE and QK-norm."""

        def attend_and_note(layer: Any, query: Any, key: Any, *rest: Any, **named: Any) -> Any:
            q, k = (each.detach()[0, :, :TOKENS].float() for each in (query, key))
            k = k.repeat_interleave(len(q) // len(k), 0)
            scores = q @ k.mT * (named.get("scaling") or q.size(-1) ** -0.5)
            scores = scores.tril() if getattr(layer, "is_causal", True) else scores
            self.seen["max_score"] = max(scores.abs().max().item(), self.seen.get("max_score", 0))
            return attend(layer, query, key, *rest, **named)

        return attend_and_note
