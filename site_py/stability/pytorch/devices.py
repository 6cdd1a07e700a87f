"""The processor that the replication runs on, and the arithmetic that suits it."""

import os
import platform

import torch

from stability.errors import InputError

BYTES_FOR_A_RUN = 16 * 2**30
MOST_RUNS_ON_A_GPU = 3


def require_gpu() -> None:
    if torch.cuda.is_available():
        return
    if torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise InputError(
            "The full size needs a CUDA GPU, and PyTorch finds none. Try the cpu size."
        )
    raise InputError(
        f"The full size needs a CUDA GPU, and this PyTorch ({torch.__version__}) was built without"
        " CUDA, as PyPI's is on Windows and macOS. If you have an NVIDIA card, install a CUDA build"
        " from pytorch.org. Otherwise try the cpu size."
    )


def precision(gpu: bool) -> str:
    """The type of training's products. Older cards, such as a T4, only emulate bfloat16."""
    native = gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bfloat16" if native else "float32"


def hardware(gpu: bool) -> str:
    if gpu:
        return torch.cuda.get_device_name()
    # Only recent releases of PyTorch can say.
    described: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return str(described.get("cpu_name") or platform.machine())


def runs_at_once(gpu: bool) -> int:
    """On a CPU, one run to a core beats sharing. One run alone leaves a large GPU half idle."""
    cores = os.cpu_count() or 1
    if not gpu:
        return cores
    room: int = torch.cuda.get_device_properties().total_memory // BYTES_FOR_A_RUN
    return max(1, min(room, cores, MOST_RUNS_ON_A_GPU))
