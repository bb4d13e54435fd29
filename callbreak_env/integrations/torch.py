"""PyTorch: the public names of our modules, and export of whatever the other frameworks' glue can play."""

import os
from typing import Any

from callbreak_env.networks import export
from callbreak_env.networks.bot import TorchBot
from callbreak_env.networks.modules import OptionScorer, mask_logits, mlp, position_critic
from callbreak_env.networks.packed import unpack
from callbreak_env.networks.pretrained import load_network

__all__ = [
    "OptionScorer",
    "TorchBot",
    "export_onnx",
    "load_network",
    "mask_logits",
    "mlp",
    "position_critic",
    "unpack",
]


def export_onnx(network: Any, path: str | os.PathLike[str], observation: str = "dict") -> None:
    """Write one `.onnx` file, which `make_bot` loads with no torch. `network` is what `TorchBot` takes; or a
    MaskablePPO model or policy, an AgileRL agent, one of our RLlib modules, or the bot of any of these, all
    of which know their `observation`."""
    packages = {kind.__module__.partition(".")[0] for kind in type(network).__mro__}
    if "stable_baselines3" in packages:
        from callbreak_env.integrations.sb3 import MaskablePPOBot

        network = MaskablePPOBot(network)
    elif "agilerl" in packages and hasattr(network, "actor"):
        from callbreak_env.integrations.agilerl import ppo_bot

        network = ppo_bot(network)
    elif hasattr(network, "as_bot"):
        network = network.as_bot()
    export.export_onnx(network, path, observation)
