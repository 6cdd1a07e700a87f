"""The decoder in PyTorch. At the tiny size it is the tests' reference for the NumPy model."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from stability.model.decoder import positions
from stability.model.options import ModelOptions
from stability.model.parameters import INITIAL_DEVIATION
from stability.pytorch.sizes import Shape


class Output(NamedTuple):
    logits: Tensor
    """(windows, length, vocabulary)"""
    scores: list[Tensor]
    """If asked for, each block's (windows, heads, query, key), before any cap and unmasked."""
    weights: list[Tensor]
    """And the attention weights that they give."""


class Block(nn.Module):
    def __init__(self, shape: Shape, options: ModelOptions) -> None:
        super().__init__()
        self.heads, self.cap = shape.heads, options.soft_cap
        head_norm = nn.LayerNorm if options.qk_norm else nn.Identity
        self.attention = nn.LayerNorm(shape.width)
        self.qkv = nn.Linear(shape.width, 3 * shape.width, bias=False)
        self.query = head_norm(shape.width // shape.heads)
        self.key = head_norm(shape.width // shape.heads)
        self.out = nn.Linear(shape.width, shape.width, bias=False)
        self.feed = nn.LayerNorm(shape.width)
        self.up = nn.Linear(shape.width, shape.hidden)
        self.down = nn.Linear(shape.hidden, shape.width)

    def forward(self, x: Tensor, seen: list[tuple[Tensor, Tensor]] | None) -> Tensor:
        """Attention is fused, unless its scores must be capped or appended to `seen`."""
        projected = self.qkv(self.attention(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        queries, keys = self.query(queries), self.key(keys)
        if seen is None and not self.cap:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        else:
            scores = queries @ keys.mT / math.sqrt(queries.shape[-1])
            weights = self._weights(scores)
            mixed = weights @ values
            if seen is not None:
                seen.append((scores, weights))
        h = x + self.out(mixed.transpose(1, 2).flatten(2))
        y: Tensor = h + self.down(functional.gelu(self.up(self.feed(h)), approximate="tanh"))
        return y

    def _weights(self, scores: Tensor) -> Tensor:
        if self.cap:
            scores = self.cap * torch.tanh(scores / self.cap)
        later = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
        return scores.masked_fill(later, -math.inf).softmax(-1)


class Decoder(nn.Module):
    def __init__(self, shape: Shape, options: ModelOptions) -> None:
        super().__init__()
        self.embed_scale = options.embed_scale
        self.embedding = nn.Parameter(torch.empty(shape.vocabulary, shape.width))
        self.positions: Tensor = (
            nn.Parameter(torch.empty(shape.context, shape.width))
            if shape.learned_positions
            else nn.Buffer(torch.tensor(positions(shape.context)))
        )
        self.blocks = nn.ModuleList(Block(shape, options) for _ in range(shape.blocks))
        self.final = nn.LayerNorm(shape.width)
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:
                nn.init.normal_(parameter, std=INITIAL_DEVIATION)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, ids: Tensor, with_scores: bool = False) -> Output:
        """`ids` is (windows, length)."""
        x = self.embed_scale * functional.embedding(ids, self.embedding)
        x = x + self.positions[: ids.shape[1]]
        seen: list[tuple[Tensor, Tensor]] = []
        for block in self.blocks:
            x = block(x, seen if with_scores else None)
        logits = self.final(x) @ self.embedding.T
        return Output(logits, [scores for scores, _ in seen], [weights for _, weights in seen])


def losses(logits: Tensor, targets: Tensor, z_loss: float) -> tuple[Tensor, Tensor]:
    """The cross-entropy, and what training minimises."""
    cross_entropy = functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
    if not z_loss:
        return cross_entropy, cross_entropy
    return cross_entropy, cross_entropy + z_loss * logits.logsumexp(-1).square().mean()


def adamw(model: nn.Module, beta2: float, weight_decay: float) -> torch.optim.AdamW:
    """Only matrices decay."""
    groups = [
        {"params": [p for p in model.parameters() if p.ndim == 2], "weight_decay": weight_decay},
        {"params": [p for p in model.parameters() if p.ndim != 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, beta2))
