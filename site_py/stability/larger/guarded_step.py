"""The field guide's snippet: a PyTorch step that logs the warning signs, clips, and skips."""

import math
from collections import deque

import torch


def guarded_step(
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    logits: torch.Tensor,  # (batch, length, vocabulary)
    targets: torch.Tensor,  # (batch, length)
    recent: deque[float],  # Start with deque(maxlen=50), and save it with your checkpoints.
) -> dict[str, float]:
    logits = logits.float()
    log_z = logits.logsumexp(-1)
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
    optimizer.zero_grad()
    torch.autograd.backward(loss + 1e-4 * log_z.square().mean())

    # This returns the norm from before clipping, which is the one to log and to judge.
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
    outlier = len(recent) == recent.maxlen and norm > 4 * sum(recent) / len(recent)
    skip = outlier or not math.isfinite(norm)
    # To skip, do not step. A zeroed gradient would still let momentum move the weights.
    if not skip:
        optimizer.step()
        recent.append(norm)
    return {"loss": loss.item(), "grad_norm": norm, "log_z": log_z.mean().item(), "skipped": skip}


@torch.no_grad()
def largest_score(queries: torch.Tensor, keys: torch.Tensor) -> float:
    """Both are (batch, heads, length, width). Fused attention hides its scores, so call this."""
    scores = queries.float() @ keys.float().mT / math.sqrt(queries.shape[-1])
    return scores.tril().abs().max().item()
