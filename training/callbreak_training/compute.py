"""Running the networks quickly on the device at hand."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from callbreak_env.arrays import Array


def _has_bfloat16() -> bool:
    try:
        return any(map(get_host_cpu_features().get, ("avx512bf16", "amx-tile")))
    except RuntimeError:  # LLVM cannot list the features of every processor
        return False


class Device:
    """Moves arrays to the device, in bfloat16 where the hardware has it: elsewhere that is slower."""

    def __init__(self, name: str) -> None:
        self.name = name
        halves = (
            torch.cuda.is_bf16_supported(including_emulation=False) if name == "cuda" else _has_bfloat16()
        )
        self.dtype = torch.bfloat16 if halves else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.name, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.name)

    def inputs(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.name, self.dtype)


def padded(rows: Tensor, multiple: int, value: int = 0) -> Tensor:
    """`rows`, filled out to a multiple: bfloat16 products compile a kernel for every new shape."""
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % multiple), value=value)


def log_softmax(logits: Tensor) -> Tensor:
    """Along each row. Rows this short do not fill a vector register, so work down the columns instead."""
    return logits.T.contiguous().log_softmax(0).T


class Stopwatch:
    """Seconds spent, by kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, kind: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[kind] += time.perf_counter() - start
