"""Other frameworks' models and files, which are not bots, and the way from each to a bot."""

import contextlib
import zipfile
from pathlib import Path

import safetensors

from callbreak_env.policy.checkpoint import OWN_KEY

_IN = "from callbreak_env.integrations"
_SB3 = f"wrap the model in MaskablePPOBot, {_IN}.sb3"
_TORCH = f"wrap the network in TorchBot, or write it as a bot's file with export_onnx, both {_IN}.torch"
_RLLIB = "call as_bot() on its OptionsModule or MaskedPPOModule"
_OTHER = "export the network to ONNX, or call it in a function of one observation"
# By the package that a class, or one of its bases, comes from.
_WAYS = {
    "stable_baselines3": _SB3,
    "agilerl": f"pass the agent to ppo_bot, {_IN}.agilerl",
    "ray": _RLLIB,
    "torch": _TORCH,
    "keras": _OTHER,
    "flax": _OTHER,
}
_FILES = {
    (".pt", ".pth", ".ckpt", ".bin"): f"a PyTorch file: load it, and {_TORCH}. An AgileRL agent has ppo_bot",
    (".pkl", ".pickle"): f"a pickle: load it yourself, and {_TORCH}",
    (".keras", ".h5", ".pb", ".tflite", ".msgpack", ".npz"): f"another framework's file: {_OTHER}",
    (".py",): "a Python file: name the bot in it as module:name, with no folder and no .py",
}


def way_for_model(thing: object) -> str:
    """How to make a bot of a framework's model. Empty for anything else."""
    packages = (kind.__module__.partition(".")[0] for kind in type(thing).__mro__)
    return next((_WAYS[package] for package in packages if package in _WAYS), "")


def way_for_file(path: Path) -> str:
    """What a file that is no checkpoint is, and how to make a bot of it. Empty if it is not known."""
    if any((path / name).is_file() for name in ("rllib_checkpoint.json", "class_and_ctor_args.pkl")):
        return f"an RLlib checkpoint: restore it, and {_RLLIB}"
    if not path.is_file():
        return ""
    with contextlib.suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        if "policy.pth" in archive.namelist():
            return f"a Stable-Baselines3 file: load it with MaskablePPO.load, and {_SB3}"
    with contextlib.suppress(safetensors.SafetensorError, OSError), safetensors.safe_open(path, "np") as file:
        if not {"callbreak", OWN_KEY} & (file.metadata() or {}).keys():
            return f"some other network's weights: load them, and {_TORCH}"
    return next((way for suffixes, way in _FILES.items() if path.suffix.lower() in suffixes), "")
