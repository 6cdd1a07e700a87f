"""The field guide's snippet: a PyTorch step that logs the warning signs, clips, and skips."""

import math

import torch
from torch import Tensor, nn


def guarded_step(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    logits: Tensor,  # (batch, length, vocabulary)
    targets: Tensor,  # (batch, length); -100 pads
    recent: list[float],  # Start with [], and keep it in checkpoints.
    *,
    shift: bool,  # True for Transformers' labels; False for next tokens.
    z_loss: float = 0.0,  # PaLM's was 1e-4.
    part: tuple[int, int] = (1, 1),  # To accumulate: (1, 4) up to (4, 4).
) -> dict[str, float]:
    if shift:
        logits, targets = logits[:, :-1], targets[:, 1:]
    real = targets != -100
    logits = logits[real].float()
    log_z = logits.logsumexp(-1)
    loss = nn.functional.cross_entropy(logits, targets[real])
    penalty = z_loss * log_z.square().mean() if z_loss else 0
    torch.autograd.backward((loss + penalty) / part[1])
    logged = {"loss": loss.item(), "log_z": log_z.mean().item()}
    if part[0] < part[1]:
        return logged

    # This gives the norm before clipping: the one to log and to judge.
    norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
    limit = 4 * sum(recent) / 50 if len(recent) == 50 else math.inf
    # A batch with no targets has a norm of 0, but a loss of NaN.
    finite = math.isfinite(norm) and math.isfinite(logged["loss"])
    skip = not finite or norm > limit
    # To skip, do not step: on a zero gradient, momentum still moves.
    if not skip:
        optimizer.step()
    optimizer.zero_grad()
    # Outliers count as the limit, which raises it until steps resume.
    # Zeros do not count: a limit of 0 could never rise.
    if finite and norm > 0:
        recent[:] = [*recent[-49:], min(norm, limit)]
    return logged | {"grad_norm": norm, "skipped": skip}


@torch.no_grad()
def largest_score(queries: Tensor, keys: Tensor) -> float:
    """Both are (batch, heads, length, width), after RoPE and QK-norm.

    It forms every score, so give it one short sequence, now and then.
    """
    keys = keys.repeat_interleave(queries.size(1) // keys.size(1), 1)
    with torch.autocast(keys.device.type, enabled=False):
        products = queries.float() @ keys.float().mT
    return products.tril().abs().max().item() / math.sqrt(keys.size(-1))
