"""Says where a NaN or a spike began. It needs only torch: copy it, or import it.

watch = Watch(model, optimizer, "run.jsonl")
loss.backward()
watch(loss)  # Once for each optimiser step, before it and before any clipping.
optimizer.step()
watch.close()
"""

import json
import math
import os
import re
import statistics
import sys
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial, wraps
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

SAMPLE = 2048  # Weights followed in each tensor, so that no copy of the model is needed.
TOKENS = 64  # Of one sequence, so that forming every score is cheap.
AROUND = 20  # Steps kept in detail, on each side of a spike.
MOST_SKIPS = 30  # In a row. A loss scaler has reached a scale of 1 well before.
MOST_ORIGINS = 100
DETAIL_AT_FIRST, DETAIL_A_STEP = 1_000_000, 30  # In bytes: all that may be spent on detail.
Record = dict[str, Any]
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_WHY_NOT = {
    "compiled": "torch.compile hides the modules",
    "elsewhere": "it came from another rank",
    "unseen": "no module was seen to run",
}


@dataclass(eq=False, slots=True)
class Seen:
    """A tensor that passed into or out of a module in this step."""

    maker: str | None  # None if it came from outside the model.
    user: str | None  # The innermost module that holds all its uses; None for the loss.
    batch: int
    dtype: torch.dtype
    source: "Seen | None"  # Its maker's first input.
    is_scalar: bool
    is_activation: bool  # A mask is not, and its huge values are no danger.
    takers: list[str] = field(default_factory=list)
    low: float = 0.0
    high: float = 0.0

    @property
    def size(self) -> float:
        masked = self.low <= 0.99 * torch.finfo(self.dtype).min and math.isfinite(self.high)
        return abs(self.high) if masked else max(-self.low, self.high)


class Watch:
    def __init__(self, model: nn.Module, optimizer: Any, path: str | Path | None) -> None:
        """A file that is there already is kept, as run.1.jsonl, run.2.jsonl and so on."""
        self.step: int | None = None  # Unless you set it, it goes on from the optimiser's count.
        self.latest: Record = {}
        self._optimizer = optimizer
        self._rank = torch.distributed.get_rank() if _ranks() > 1 else 0
        self._path = Path(path or os.devnull).absolute()
        if not self._rank and self._path.is_file() and self._path.stat().st_size:
            names = (self._path.with_stem(f"{self._path.stem}.{n}") for n in count(1))
            self._path.rename(next(name for name in names if not name.exists()))
        is_wrapped = isinstance(model, nn.parallel.DistributedDataParallel)
        model = model.get_submodule("module") if is_wrapped else model
        modules = {module: _plain(name) for name, module in model.named_modules()}
        self._owners = {p: name for m, name in modules.items() for p in m.parameters(False)}
        leaves = (name for m, name in modules.items() if m._parameters or not m._modules)
        self._blocks = list(dict.fromkeys(map(_block, leaves)))
        self._is_transformers = any(
            hasattr(getattr(module, "config", None), "_attn_implementation") for module in modules
        )
        self._hooks = [
            optimizer.register_step_pre_hook(lambda *_: self._before_update()),
            optimizer.register_step_post_hook(lambda *_: self._after_update()),
        ]
        for module, name in modules.items():
            enter, leave = _Hook(self, Watch._enter, name), _Hook(self, Watch._leave, name)
            self._hooks += [
                module.register_forward_pre_hook(enter, with_kwargs=True),
                module.register_forward_hook(leave, always_call=True),
            ]
        self._is_compiled = any(m._compiled_call_impl or "_orig_mod" in m._modules for m in modules)
        self._is_broken = False
        self._restore: Callable[[], object] = lambda: None
        self._last: tuple[Record, Record] | None = None  # Its update is known only a step later.
        self._suspect: Record | None = None
        self._harmless: set[tuple[str | None, str | None]] | None = None
        self._recent: deque[tuple[float, float]] = deque(maxlen=50)
        self._unwritten: deque[Record] = deque(maxlen=AROUND)
        self._skips: list[Record] = []  # The origins of the last steps, while each is skipped.
        self._detail_until = self._origins = 0
        self._allowance, self._peak = DETAIL_AT_FIRST, 0.0
        self._update: list[Tensor] = []
        self._probe: tuple[Tensor, float] | None = None
        self._begin_step()
        self._write({"watch": "start", "version": 1, "blocks": self._blocks})

    def __call__(self, loss: Tensor | float | None) -> None:
        has_gradient = [w for w in self._weights() if w.grad is not None]
        gradients = _norms([_local(w.grad) for w in has_gradient])
        scores = [each for _, _, pair in self._scores for each in pair]
        parts = [
            [torch.as_tensor(0 if loss is None else loss).detach().float().mean()],
            self._ranges,
            self._sums,
            scores,
        ]
        parts += [self._log_z, _whole(gradients, has_gradient), self._update]
        parts += [[torch.as_tensor(self._optimizer.param_groups[0].get("lr") or 0.0)]]
        (value,), ranges, sums, sizes, log_z, norms, update, (rate,) = _read(parts)
        self._finish_last(update)
        if self.step is None:
            counts = (int(each.get("step", 0)) for each in self._optimizer.state.values())
            self.step = next(counts, 0)
        self.step += 1
        if not self.latest:
            types = {each.dtype for each in self._seen}
            narrowest = next((each for each in _FLOATS if each in types), torch.float64)
            self._write({"watch": "first", "step": self.step, "dtype": _type(narrowest)})
        for seen, low, high in zip(self._seen, ranges[::2], ranges[1::2], strict=True):
            seen.low, seen.high = low, high

        when: Record = {"step": self.step} | ({} if loss is None else {"loss": value})
        row = when | {"grad_norm": _length(norms), "lr": rate}
        row |= {"max_score": _largest(sizes[::2])} if sizes else {}
        row |= {"log_z": log_z[0]} if log_z else {}
        owners = [self._owners.get(w, "") for w in has_gradient]
        active = [each for each in self._seen if each.is_activation and each.maker is not None]
        heads = [name for name, _, _ in self._scores]
        detail = {
            "watch": "detail",
            "step": self.step,
            "activation": self._by_block([(s.maker or "", s.size) for s in active], _largest),
            "gradient": self._by_block(list(zip(owners, norms, strict=True)), _length),
            "score": self._by_block(list(zip(heads, sizes[::2], strict=True)), _largest),
            "spread": self._by_block(list(zip(heads, sizes[1::2], strict=True)), _largest),
        }
        self._last, self.latest = (row, detail), row
        scaled = zip(self._scores, sizes[::2], strict=True)
        products = {name: size / scale for (name, scale, _), size in scaled}
        if _finite(value) and _finite(row["grad_norm"]):
            self._is_broken = False
            self._harmless = {(s.maker, s.user) for s in self._seen if not _finite(s.low + s.high)}
            self._note_peak(active, products)
        elif not self._is_broken:
            spoiled = [name for name, norm in zip(owners, norms, strict=True) if not _finite(norm)]
            origin = self._origin(value, sums, spoiled) | when
            if origin.get("phase") == "forward" and _finite(
                products.get(origin["module"], math.nan)
            ):
                origin["product"] = products[origin["module"]]
            self._found(origin)
        # From one small gradient, now and after the step, we learn whether it was still scaled.
        self._probe = min(zip(has_gradient, norms, strict=True), key=_smallest, default=None)
        self._begin_step()

    def close(self) -> None:
        if self._suspect and sys.exc_info()[1]:  # An error came before the step could.
            self._say(self._suspect)
        self._finish_last(_read([self._update])[0])
        for hook in self._hooks:
            hook.remove()
        self._restore()

    # During the step: nothing here waits for the device.

    def _begin_step(self) -> None:
        self._restore()
        self._stack: list[tuple[str, Seen | None]] = []
        self._known: dict[int, tuple[weakref.ref[Tensor], int, Seen]] = {}
        self._seen: list[Seen] = []
        self._ranges: list[Tensor] = []
        self._returned: list[Seen] = []
        self._sums: list[Tensor] = []
        self._scores: list[tuple[str, float, tuple[Tensor, Tensor]]] = []
        self._log_z: list[Tensor] = []
        self._calls: list[str] = []
        self._batch, self._is_training = 0, False

    def _enter(self, name: str, *inputs: Any) -> None:
        if not self._stack:
            self._is_training = torch.is_grad_enabled()
            if self._is_training and not _in_backward():
                self._calls.append(name)
                self._batch += name == self._calls[0]
                if self._batch == 1:
                    self._spy_on_attention()
        maker, source = self._stack[-1] if self._stack else (None, None)
        taken = [self._note(each, maker, source) for each in _tensors(inputs, self._is_training)]
        for seen in taken:
            # Only a module that gradients flow through can spoil one.
            if torch.is_grad_enabled():
                seen.takers = [each for each in seen.takers if not _holds(each, name)] + [name]
        self._stack.append((name, taken[0] if taken else None))

    def _leave(self, name: str, _: Any, output: Any) -> None:
        if not self._stack:
            return
        source = self._stack.pop()[1]
        for tensor in _tensors([output], self._is_training):
            seen = self._note(tensor, name, source)
            seen.is_activation |= seen.maker == name and not seen.is_scalar
            seen.user = self._stack[-1][0] if self._stack else None
            # A module that hands on its input, as an idle dropout does, has not used it.
            seen.takers = [each for each in seen.takers if each != name]
        if not self._stack:
            self._restore()
            logits = getattr(output, "logits", None)
            if self._is_training and isinstance(logits, Tensor) and logits.ndim == 3:
                self._log_z = self._log_z or [logits.detach()[0, :32].float().logsumexp(-1).mean()]

    def _note(self, tensor: Tensor, maker: str | None, source: Seen | None) -> Seen:
        known = self._known.get(id(tensor))
        if known and known[0]() is tensor and known[1] == tensor._version:
            return known[2]
        needs_gradient, is_scalar = tensor.grad_fn is not None, tensor.ndim == 0
        is_activation = needs_gradient and not is_scalar
        seen = Seen(maker, maker, self._batch, tensor.dtype, source, is_scalar, is_activation)
        self._known[id(tensor)] = weakref.ref(tensor), tensor._version, seen
        if not _in_backward():  # There, a checkpoint is only repeating itself.
            self._seen.append(seen)
            self._ranges += _local(tensor).aminmax()
        if needs_gradient:
            tensor.register_hook(partial(self._note_gradient, seen))  # type: ignore[no-untyped-call]
        return seen

    def _note_gradient(self, seen: Seen, gradient: Tensor | None) -> None:
        if gradient is not None:
            wide = torch.float32 if gradient.dtype == torch.float16 else None
            self._returned.append(seen)
            self._sums.append(_local(gradient).sum(dtype=wide))

    def _spy_on_attention(self) -> None:
        """For one forward pass, it stands in the way of the function that is given q and k."""

        def spy(attend: Any, skipped: int, *given: Any, **named: Any) -> Any:
            if not torch.compiler.is_compiling() and self._stack and len(given) > skipped + 1:
                is_causal = getattr(given[0], "is_causal", True) if skipped else None
                self._note_scores(given[skipped], given[skipped + 1], named, is_causal)
            return attend(*given, **named)

        if self._is_compiled:
            return
        if self._is_transformers:
            owner = sys.modules["transformers.modeling_utils"].ALL_ATTENTION_FUNCTIONS
            name, plain = "get_interface", getattr(owner, "get_interface", None)
            spying: Any = plain and (lambda *names: partial(spy, plain(*names), 1))
        else:
            owner, name = nn.functional, "scaled_dot_product_attention"
            plain = getattr(owner, name)
            spying = wraps(plain)(lambda *given, **named: spy(plain, 0, *given, **named))
        setattr(owner, name, spying)
        self._restore = lambda: (
            setattr(owner, name, plain) if getattr(owner, name) is spying else None
        )

    def _note_scores(self, query: Tensor, key: Tensor, named: Record, is_causal: Any) -> None:
        """Both are (batch, heads, length, width), after RoPE and QK-norm."""
        if query.ndim != 4 or query.size(1) % key.size(1) or query.is_nested:
            return
        scale = named.get("scaling") or named.get("scale") or query.size(-1) ** -0.5
        q, k = (_local(each)[0, :, :TOKENS].float() for each in (query, key))
        with torch.autocast(q.device.type, enabled=False):
            scores = (q * scale).unflatten(0, (len(k), -1)) @ k[:, None].mT
        if named.get("is_causal", is_causal):
            # The first key, which every query may see, stands in for those that it may not.
            first = scores[..., :1]
            scores = (scores - first).tril_() + first
        low, high = scores.amin(-1), scores.amax(-1)
        pair = torch.maximum(-low, high).max(), (high - low).max()
        self._scores.append((self._stack[-1][0], scale, pair))

    def _weights(self) -> list[Tensor]:
        groups = self._optimizer.param_groups
        return [w for group in groups for w in group["params"] if w.requires_grad]

    def _before_update(self) -> None:
        # A fused optimiser is told to step, and itself skips what the scaler has found.
        self._found_inf = getattr(self._optimizer, "found_inf", None)
        if self._suspect and self._found_inf is None:
            self._say(self._suspect)
        self._updated = self._weights()
        self._before = [_sample(w).clone() for w in self._updated]

    def _after_update(self) -> None:
        if not self._last:
            return
        weights, samples, self._before = self._updated, self._before, []
        torch._foreach_sub_(samples, [_sample(w) for w in weights])
        shares = (
            _local(w).numel() / max(s.numel(), 1) for w, s in zip(weights, samples, strict=True)
        )
        moved = torch._foreach_mul(_norms(samples), [math.sqrt(share) for share in shares])
        grad = self._probe[0].grad if self._probe else None
        self._update = [
            *_whole(moved, weights),
            *_whole([_local(w).sum(dtype=torch.float32) for w in weights], weights),
            torch.zeros(()) if grad is None else _norms([_local(grad)])[0],
            torch.zeros(()) if self._found_inf is None else self._found_inf,
        ]

    def measure_update(self) -> float | None:
        """The norm of the update that has just been made, at the cost of a second read."""
        moved = _read([self._update])[0][: len(self._update) // 2 - 1]
        return _length(moved) if moved else None

    # After the step's one read.

    def _origin(self, loss: float, sums: list[float], spoiled: list[str]) -> Record:
        def is_new(seen: Seen) -> bool:
            """A value that healthy steps have too, as a mask does, is not to blame."""
            if _finite(seen.low) and _finite(seen.high):
                return False
            if not _finite(seen.high) and seen.high != -math.inf:
                return math.isnan(seen.high) or (seen.maker, seen.user) not in (
                    self._harmless or ()
                )
            if self._harmless is None:
                return seen.dtype == torch.float16 and seen.is_activation
            return (seen.maker, seen.user) not in self._harmless

        if first := next(filter(is_new, self._seen), None):
            if first.is_scalar and first.user is None:
                return self._about("loss", None, first)
            name = (first.takers or [""])[0] if first.maker is None else first.maker
            found: Record = {"value": first.low if _finite(first.high) else first.high}
            found |= {"given": True} if first.maker is None else {}
            return self._about("forward", name, first, first.source) | found
        bad = (s for s, total in zip(self._returned, sums, strict=True) if not _finite(total))
        first = next(bad, None)
        if not _finite(loss):
            # Only the batch whose loss it was has a spoiled gradient, unless that too is 0.
            blamed = first or (self._seen[-1] if self._batch == 1 and self._seen else None)
            return self._about("loss", None, blamed) if self._seen else self._unknown()
        if first:
            user = _common(first.takers) if first.takers else first.user
            # What a model does between its last output and a loss of its own is that loss.
            has_loss = any(each.is_scalar and each.user is None for each in self._seen)
            is_loss = has_loss and not first.takers and user == ""
            return self._about("backward", None if is_loss else user, first, first)
        if _ranks() > 1 or self._is_compiled or not self._seen:
            return self._unknown()
        return self._about("backward", spoiled[-1])

    def _about(
        self, phase: str, module: str | None, seen: Seen | None = None, given: Seen | None = None
    ) -> Record:
        about: Record = {"phase": phase, "module": module}
        if seen:
            about |= {"dtype": _type(seen.dtype), "batch": seen.batch, "batches": self._batch}
        if given and given in self._seen:
            about["input"] = {"low": given.low, "high": given.high, "dtype": _type(given.dtype)}
        # Whatever module is named holds the fault, but it may lie deeper.
        return about | ({"compiled": True} if self._is_compiled else {})

    def _unknown(self) -> Record:
        why = "compiled" if self._is_compiled else "elsewhere" if self._seen else "unseen"
        return {"unknown": why}

    def _found(self, origin: Record) -> None:
        """A gradient that is not finite is an alarm only if the step is taken. The file has it
        meanwhile, in case the process dies.
        """
        origin = {"watch": "origin"} | origin | ({"rank": self._rank} if _ranks() > 1 else {})
        if self._origins < MOST_ORIGINS:
            self._write(origin)
        if origin.get("phase", "backward") == "backward" and _finite(origin.get("loss", 0)):
            self._suspect = origin
        else:
            self._say(origin)

    def _say(self, origin: Record) -> None:
        self._suspect, self._is_broken = None, True
        self._origins += 1
        if self._origins <= MOST_ORIGINS:
            print(f"Watch: {_words(origin)}", file=sys.stderr, flush=True)
            self._keep_detail(origin["step"])
            if self._last:
                self._write(self._last[1])

    def _finish_last(self, update: list[float]) -> None:
        if not self._last:
            return
        (row, detail), self._last, self._update = self._last, None, []
        is_skipped = not update or bool(update[-1])
        self._skips = [*self._skips, self._suspect] if is_skipped and self._suspect else []
        if len(self._skips) >= MOST_SKIPS:
            self._write(self._skips[0] | {"skips": MOST_SKIPS})
            self._say(self._skips[0])
        if self._skips:
            self._write({"watch": "skip", "step": row["step"], "rank": self._rank})
            self._suspect = None
            del row["grad_norm"], detail["gradient"]
        row["skipped"] = int(is_skipped and not _finite(row.get("grad_norm", math.nan)))
        if not is_skipped:
            self._add_update(row, detail, update)
        self._write(row)
        self._allowance += DETAIL_A_STEP
        self._unwritten.append(detail)
        if self._is_spike(row):
            self._keep_detail(row["step"])
        # Otherwise 32 steps, each time that the run doubles its length.
        interval = 1 << max(row["step"].bit_length() - 6, 0)
        if row["step"] <= self._detail_until or row["step"] % interval == 0:
            self._spend(self._unwritten.pop())

    def _add_update(self, row: Record, detail: Record, update: list[float]) -> None:
        owners = [self._owners.get(w, "") for w in self._updated]
        moved, totals = update[: len(owners)], update[len(owners) : -2]
        row["update_norm"] = _length(moved)
        detail["update"] = self._by_block(list(zip(owners, moved, strict=True)), _length)
        scale = self._probe[1] / update[-2] if self._probe and update[-2] > 0 else 1
        if 1.5 < scale < math.inf and abs(math.log2(scale) - round(math.log2(scale))) < 1e-6:
            row["grad_norm"] /= scale
            detail["gradient"] = [each and each / scale for each in detail["gradient"]]
        spoiled = [place for place, total in enumerate(totals) if not _finite(total)]
        if spoiled and not self._is_broken:
            dtype = _type(self._updated[spoiled[0]].dtype)
            origin = {"phase": "update", "module": owners[spoiled[0]], "dtype": dtype}
            self._found(origin | {"step": row["step"]})

    def _is_spike(self, row: Record) -> bool:
        now, is_spike = (row.get("loss", 0), row.get("grad_norm", math.nan)), False
        if len(self._recent) >= 10:
            losses, norms = zip(*self._recent, strict=True)
            usual = statistics.median(losses)
            noise = statistics.median(abs(each - usual) for each in losses)
            is_spike = now[0] > usual + 8 * noise or now[1] > 4 * statistics.median(norms)
        if _finite(sum(now)):
            self._recent.append(now)
        return is_spike

    def _keep_detail(self, step: int) -> None:
        while len(self._unwritten) > 1 or (self._unwritten and self._unwritten[0]["step"] < step):
            self._spend(self._unwritten.popleft())
        self._detail_until = step + AROUND

    def _spend(self, detail: Record) -> None:
        if self._allowance > 0:
            self._allowance -= self._write(detail)

    def _note_peak(self, active: list[Seen], products: dict[str, float]) -> None:
        """The value that has come nearest to what float16 holds."""
        peaks = [(each.size, each.maker, "value") for each in active if _finite(each.size)]
        peaks += [(size, name, "product") for name, size in products.items()]
        size, name, kind = max(peaks, key=lambda peak: peak[0], default=(0, "", ""))
        if size > 1.01 * self._peak:
            self._peak = size
            self._write({"watch": "peak", "step": self.step, "module": name, kind: size})

    def _by_block(self, pairs: list[tuple[str, float]], combine: Any) -> list[float | None]:
        groups: dict[str, list[float]] = {}
        for name, value in pairs:
            groups.setdefault(_block(name), []).append(value)
        return [combine(groups[each]) if each in groups else None for each in self._blocks]

    def _write(self, record: Record) -> int:
        """All ranks share the file, and the others speak only of what went wrong."""
        if self._rank and record.get("watch") not in ("origin", "skip"):
            return 0
        digits = 3 if record.get("watch") == "detail" else 6
        line = json.dumps(_rounded(record, digits), separators=(",", ":"))
        with self._path.open("ab") as file:
            return file.write(f"{line}\n".encode())


class _Hook:
    """It does nothing in compiled code, which it would change; and a copy of the model loses it."""

    def __init__(self, watch: Watch, method: Callable[..., None], name: str) -> None:
        self.watch, self.method, self.name = watch, method, name

    def __call__(self, module: nn.Module, *given: Any) -> None:
        if torch.compiler.is_compiling():
            self.watch._is_compiled = True
        else:
            self.method(self.watch, self.name, *given)

    def __reduce__(self) -> Any:
        return partial, (_ignore,)


def _ignore(*_: Any) -> None:
    pass


def _words(origin: Record) -> str:
    start = f"the first value that is not finite came at step {origin['step']}"
    start += f", on rank {origin['rank']}" if "rank" in origin else ""
    if "unknown" in origin:
        return f"{start}. Where is not known: {_WHY_NOT[origin['unknown']]}."
    name = origin["module"]
    where = "the loss" if name is None else f"module {name}" if name else "the model's own code"
    words = f"{start}, in {where} ({origin['phase']}"
    words += f", batch {origin['batch']} of {origin['batches']})." if "batch" in origin else ")."
    if "input" in origin:
        words += " Its input: {dtype}, from {low:.4g} to {high:.4g}.".format(**origin["input"])
    words += " It was there in the input." * ("given" in origin)
    return words + " torch.compile hides what lies deeper." * ("compiled" in origin)


def _tensors(values: Any, wanted: bool = True) -> list[Tensor]:
    """Those that can be NaN, at any depth of tuples, lists and dicts."""
    found = []
    for each in values if wanted else ():
        if isinstance(each, Tensor):
            is_dense = each.layout == torch.strided and not each.is_nested
            found += [each] * (is_dense and each.dtype in _FLOATS and each.numel() > 0)
        elif isinstance(each, (tuple, list, dict)):
            found += _tensors(each.values() if isinstance(each, dict) else each)
    return found


def _read(parts: list[list[Tensor]]) -> list[list[float]]:
    """Every number, in one wait for the device. Each is one element; there are few types."""
    numbers = [each for part in parts for each in part]
    groups: dict[tuple[torch.device, torch.dtype], list[int]] = {}
    for place, each in enumerate(numbers):
        groups.setdefault((each.device, each.dtype), []).append(place)
    found: dict[int, float] = {}
    # What is on the host stays there: to copy it to the device would be another wait.
    for on_host in (True, False):
        if side := [own for (at, _), own in groups.items() if (at.type == "cpu") == on_host]:
            device = numbers[side[0][0]].device
            wide = torch.float32 if device.type == "mps" else torch.float64
            stacks = (_stack([numbers[place] for place in own]).to(device, wide) for own in side)
            read = torch.cat(list(stacks)).tolist()
            found |= zip((place for own in side for place in own), read, strict=True)
    values = (found[place] for place in range(len(numbers)))
    return [[next(values) for _ in part] for part in parts]


def _stack(numbers: list[Tensor]) -> Tensor:
    return torch.stack([each.squeeze() if each.ndim else each for each in numbers])


def _norms(tensors: list[Tensor]) -> list[Tensor]:
    """In 32 bits or more, since a norm can be too large for float16 when no element is."""
    dense = [each.coalesce().values() if each.is_sparse else each for each in tensors]
    wide = torch.float32 if all(each.element_size() <= 4 for each in dense) else torch.float64
    return list(torch._foreach_norm(dense, 2, dtype=wide)) if dense else []


def _whole(norms: Any, weights: list[Tensor]) -> list[Tensor]:
    """From the norms of this rank's shards, those of whole tensors."""
    shards = [_shards(each) for each in weights]
    if max(shards, default=1) == 1:
        return list(norms)
    squares = torch.stack(norms).square()
    squares *= squares.new_tensor(shards) / _ranks()
    torch.distributed.all_reduce(squares)
    return list(squares.sqrt())


def _shards(weight: Any) -> int:
    places = enumerate(getattr(weight, "placements", ()))
    return math.prod(weight.device_mesh.size(d) for d, each in places if not each.is_replicate())


def _local(tensor: Any) -> Tensor:
    local: Tensor = getattr(tensor, "_local_tensor", tensor)
    return local.detach() if local.requires_grad else local


def _sample(weight: Tensor) -> Tensor:
    flat = _local(weight).flatten()
    return flat[:: flat.numel() // SAMPLE | 1]  # An odd stride does not keep to a few columns.


def _smallest(pair: tuple[Tensor, float]) -> float:
    return pair[0].numel() if pair[1] > 0 else math.inf


def _ranks() -> int:
    is_on = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_world_size() if is_on else 1


def _in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


def _plain(name: str) -> str:
    """Without the wrappers of torch.compile and of checkpointing."""
    wrappers = ("_orig_mod", "_checkpoint_wrapped_module")
    return ".".join(part for part in name.split(".") if part not in wrappers)


@cache
def _block(name: str) -> str:
    """`layers.4.mlp.up` is in `layers.4`."""
    numbered = re.match(r"(.*?\.)??\d+(?=\.|$)", name)
    return numbered[0] if numbered else name


def _holds(outer: str, inner: str) -> bool:
    return not outer or f"{inner}.".startswith(f"{outer}.")


def _common(names: list[str]) -> str:
    return ".".join(os.path.commonprefix([name.split(".") for name in names]))  # noqa: RUF071


def _type(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _largest(values: list[float]) -> float:
    return math.nan if any(map(math.isnan, values)) else max(values)


def _length(values: list[float]) -> float:
    return math.hypot(*values)


def _rounded(value: Any, digits: int) -> Any:
    """JSON has no NaN, so that is written as a word."""
    if isinstance(value, dict):
        return {key: _rounded(each, digits) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each, digits) for each in value]
    if isinstance(value, float):
        return float(f"{value:.{digits}g}") if _finite(value) else str(value)
    return value


_finite = math.isfinite
