"""A PyTorch network as an ONNX file that every command takes as a bot."""

import contextlib
import copy
import io
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn

from callbreak_env.arrays import Observation
from callbreak_env.bots.network import FLAGS, HIDDEN, NEXT_HIDDEN, vectors_for
from callbreak_env.bots.onnx import FLAG_PREFIX, OnnxBot, OnnxNetwork, import_extra, parts_of, trial_views
from callbreak_env.files import as_path, write_atomically
from callbreak_env.networks.bot import InOrder, TorchBot, frozen_copy
from callbreak_env.observations.vector import SIZES

Network: TypeAlias = TorchBot | Callable[..., Any]
_PLAIN = "give a plain module of tensor operations, with no random draws and no branch on a tensor's values"


def _in_float32(bot: TorchBot) -> TorchBot:
    """onnxruntime lacks many operators in the other precisions."""
    twin = copy.copy(bot)
    if isinstance(bot.network, nn.Module):
        twin.network, twin.dtype = frozen_copy(bot.network).float(), torch.float32
    return twin


def _example(bot: TorchBot) -> Observation:
    """A view that the network takes. A vector's length is found by trial."""
    view, _ = bot.view_of(trial_views())
    view[HIDDEN][:] = np.random.default_rng(0).uniform(
        -1, 1, view[HIDDEN].shape
    )  # zeros would hide its weights
    views = [view]
    if "options" not in bot.inputs:
        views = [
            view | {"observation": vectors_for(view["observation"][:, : SIZES[0]], size)} for size in SIZES
        ]
    failures = []
    for view in views:
        try:
            bot.run(view)
            return view
        except (RuntimeError, IndexError, AttributeError) as error:
            failures.append(f"{' and '.join(str(view[key].shape) for key in bot.inputs)}: {error}")
    raise ValueError(
        f"the network fails on inputs shaped {'; and on '.join(failures)}. "
        "Build it for tensors of these sizes, or name the view that it reads with observation="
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


def _model_of(bot: TorchBot, view: Observation, any_batch: bool, optimize: bool) -> Any:
    """It has been tried as a bot, and gives what PyTorch does for this view."""
    batch = ({0: torch.export.Dim("batch")},) * len(bot.inputs)
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                InOrder(bot.network, bot.inputs).eval(),
                tuple(bot.tensors(view).values()),
                input_names=list(bot.inputs),
                output_names=["logits", NEXT_HIDDEN] if bot.remembers else ["logits"],
                dynamic_shapes=(batch,) if any_batch else None,
                dynamo=True,
                optimize=optimize,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ValueError(f"PyTorch cannot export the network ({cause}): {_PLAIN}") from error
    model = program.model_proto
    for part in parts_of(model):
        if hasattr(part, "metadata_props"):
            part.ClearField("metadata_props")  # stack traces, with the paths of the user's machine
    for flag in FLAGS:
        model.metadata_props.add(key=FLAG_PREFIX + flag, value=str(int(getattr(bot, flag))))
    network = OnnxBot(OnnxNetwork(model.SerializeToString(), "the exported network")).network
    exported, legal = network([view[key] for key in bot.inputs]), view["action_mask"] > 0
    ratings, following = bot.run(view)
    pairs = [(exported[0][legal], ratings[legal]), *([] if following is None else [(exported[1], following)])]
    if not all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in pairs):
        raise ValueError(f"the exported network does not give the logits that PyTorch gives: {_PLAIN}")
    return model


def onnx_model(network: Network, observation: str = "dict", optimize: bool = True) -> Any:
    """The checked `ModelProto`. Without `optimize`, its weights keep their names, after `network.`."""
    for package in ("onnx", "onnxruntime", "onnxscript"):
        import_extra(package)
    bot = _in_float32(network if isinstance(network, TorchBot) else TorchBot(network, observation))
    with torch.random.fork_rng(devices=[]):
        view = _example(bot)
        try:
            return _model_of(bot, view, any_batch=True, optimize=optimize)
        except ValueError:  # torch 2.8, for one, can export attention only for a fixed batch
            return _model_of(bot, view, any_batch=False, optimize=optimize)


def export_onnx(network: Network, path: str | os.PathLike[str], observation: str = "dict") -> None:
    """Write a `TorchBot`, or a network as it would take it, to one `.onnx` file that `make_bot` loads with no
    torch. The file is written whole or not at all, and only once it has been tried as a bot."""
    file = as_path(path)
    if file.suffix.lower() != ".onnx":
        raise ValueError(f"cannot export to {file}: make_bot knows the file by its name, so end it in .onnx")
    data = onnx_model(network, observation).SerializeToString()
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, data)
