"""What every PyTorch trainer needs: a network, masked logits, and the network as a bot."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from callbreak_env.arrays import Array, Observation, is_lone
from callbreak_env.bots.custom import OptionsBot, best_legal, vectors_for
from callbreak_env.errors import whole_number
from callbreak_env.networks.export import export_onnx
from callbreak_env.networks.pretrained import load_network
from callbreak_env.networks.views import mask_logits, reads_options
from callbreak_env.observations.option_fields import CALL, CALL_START, CARD, OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.vector import SIZE

__all__ = ["OptionScorer", "TorchBot", "export_onnx", "load_network", "mask_logits", "mlp", "position_critic"]


def mlp(outputs: int, width: int = 64, inputs: int = SIZE) -> nn.Sequential:
    """Two hidden layers, by default on the observation vector: 65 outputs make an actor, and 1 a critic."""
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )


def position_critic(width: int = 64) -> nn.Sequential:
    """The critic that goes with `OptionScorer`: from positions, (N, P), to values, (N, 1)."""
    return mlp(1, width, POSITION_SIZE)


class OptionScorer(nn.Module):
    """A policy over the options view. One small layer, shared by all options, reads each beside a summary of
    the position. Where there is no option, the logit leaves no chance, so it needs no mask."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        scorer = whole_number("width", width, 2) // 2
        self.context = nn.Sequential(nn.Linear(POSITION_SIZE, width), nn.ReLU(), nn.Linear(width, scorer))
        self.option = nn.Linear(OPTION_SIZE, scorer, bias=False)
        self.score = nn.Linear(scorer, 1, bias=False)
        nn.init.kaiming_normal_(self.option.weight, nonlinearity="relu")

    def forward(self, position: Tensor, options: Tensor) -> Tensor:
        """From (..., P) and (..., 13, F) to logits, (..., 13)."""
        if position.shape[-1] != POSITION_SIZE:
            raise ValueError(
                f"OptionScorer reads the options view, whose position has {POSITION_SIZE} numbers, not "
                f"{position.shape[-1]}: make the env with observation='options', or use as_options(obs)"
            )
        hidden = (self.option(options) + self.context(position).unsqueeze(-2)).relu()
        offered = options[..., CARD.length] + options[..., CALL_START + CALL.is_call] != 0
        return mask_logits(self.score(hidden).squeeze(-1), offered)


def input_size(network: object) -> int | None:
    """The inputs of a module's first linear layer, if it has one."""
    layers = network.modules() if isinstance(network, nn.Module) else ()
    return next((layer.in_features for layer in layers if isinstance(layer, nn.Linear)), None)


class TorchBot:
    """Plays the legal action that `network` rates highest. `network` maps observation vectors, (N, size), to
    logits or action values, (N, 65); or for `observation="options"`, positions and options to (N, 13).

    A module is copied to the CPU as it is now, so the bot can be the opponent while the module goes on
    learning. A function is called as it is, with CPU tensors."""

    def __init__(self, network: Callable[..., Tensor], observation: str = "dict") -> None:
        self._by_option, self._size = reads_options(network, observation), input_size(network)
        self.network = copy.deepcopy(network).cpu().eval() if isinstance(network, nn.Module) else network

    def __repr__(self) -> str:
        name = getattr(self.network, "__name__", type(self.network).__name__)
        return f"TorchBot({name}, observation={'options' if self._by_option else 'dict'!r})"

    def act(self, obs: Mapping[str, Any]) -> Any:
        if self._by_option:
            return OptionsBot(self._choose).act(obs)
        vectors = vectors_for(obs, self._size)
        try:
            ratings = self._rate(vectors)
        except RuntimeError as error:
            if self._size is None:  # most likely it was built for the shorter observation
                vectors_for(obs, SIZE)
            elif self._size != vectors.shape[1]:
                error.add_note(
                    f"The network's first layer takes {self._size} inputs, and the observation has "
                    f"{vectors.shape[1]}. On the options view, it must take (position, options), "
                    "and TorchBot needs observation='options'."
                )
            raise
        actions = best_legal(ratings, np.atleast_2d(obs["action_mask"]))
        return int(actions[0]) if is_lone(obs) else actions

    def _choose(self, view: Observation) -> Array:
        return best_legal(self._rate(view["position"], view["options"]), view["action_mask"])

    @torch.no_grad()
    def _rate(self, *inputs: Array) -> Array:
        return self.network(*map(torch.tensor, inputs)).float().cpu().numpy()
