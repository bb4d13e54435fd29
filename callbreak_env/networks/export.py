"""A PyTorch network as an ONNX file that every command takes as a bot."""

import contextlib
import copy
import io
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots.custom import best_legal, vectors_for
from callbreak_env.bots.onnx import OnnxBot, trial_views
from callbreak_env.files import as_path, write_atomically
from callbreak_env.networks.views import reads_options
from callbreak_env.observations.vector import SIZES
from callbreak_env.policy.onnx import OnnxNetwork, import_extra, parts_of

_PLAIN = "give a plain module of tensor operations, with no random draws and no branch on a tensor's values"


class _Exported(nn.Module):
    """A function, or a module's own copy in float32 on the CPU, under one signature."""

    def __init__(self, network: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu().float() if isinstance(network, nn.Module) else network
        self.eval()

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network(*inputs)


@torch.no_grad()
def _example(module: _Exported, by_option: bool) -> tuple[Observation, Array]:
    """Inputs that the module takes, by name, and its logits for them. A vector's length is found by trial."""
    view = trial_views().observe_options()[0] if by_option else trial_views().observe()
    examples: list[Observation] = (
        [{key: view[key] for key in ("position", "options")}]
        if by_option
        else [{"observation": vectors_for(view, size)} for size in SIZES]
    )
    failures = []
    for example in examples:
        try:
            logits = module(*map(torch.tensor, example.values()))
        except (RuntimeError, IndexError) as error:
            failures.append(f"{' and '.join(str(array.shape) for array in example.values())}: {error}")
            continue
        if not isinstance(logits, Tensor):
            raise ValueError(f"the network returned a {type(logits).__name__}: return only its logits")
        ratings = logits.detach().float().numpy()
        best_legal(ratings, view["action_mask"])  # which refuses the wrong shape
        return example, ratings
    raise ValueError(
        f"the network fails on inputs shaped {'; and on '.join(failures)}. "
        "Build it for these sizes, or name the view that it reads with observation="
    )


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns, logs and prints about its own workings."""
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(disabled)


def _model_of(module: _Exported, inputs: Observation) -> Any:
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                module,
                tuple(torch.tensor(array[:2]) for array in inputs.values()),
                input_names=list(inputs),
                output_names=["logits"],
                dynamic_shapes=(({0: torch.export.Dim("batch")},) * len(inputs),),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ValueError(f"PyTorch cannot export the network ({cause}): {_PLAIN}") from error
    model = program.model_proto
    for part in parts_of(model):
        if hasattr(part, "metadata_props"):
            part.ClearField("metadata_props")  # stack traces, with the paths of the user's machine
    return model


def export_onnx(
    network: Callable[..., Tensor], path: str | os.PathLike[str], observation: str = "dict"
) -> None:
    """Write `network`, as `TorchBot` would take it, to one `.onnx` file that `make_bot` loads with no torch.
    The file is written whole or not at all, and only once it has been tried as a bot."""
    file = as_path(path)
    if file.suffix.lower() != ".onnx":
        raise ValueError(f"cannot export to {file}: make_bot knows the file by its name, so end it in .onnx")
    for package in ("onnx", "onnxruntime", "onnxscript"):
        import_extra(package)
    by_option, module = reads_options(network, observation), _Exported(network)
    inputs, logits = _example(module, by_option)
    data = _model_of(module, inputs).SerializeToString()
    (exported,) = OnnxBot(OnnxNetwork(data, "the exported network")).network(list(inputs.values()))
    if not np.allclose(exported, logits, rtol=1e-3, atol=1e-3, equal_nan=True):
        raise ValueError(f"the exported network does not give the logits that PyTorch gives: {_PLAIN}")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, data)
