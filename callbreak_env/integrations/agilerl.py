"""AgileRL: networks for the options view, and a PPO agent as a bot. It finds the mask in `info` by itself."""

from typing import Any

import torch
from agilerl.modules import EvolvableModule
from agilerl.networks import StochasticActor, ValueNetwork
from agilerl.networks.distributions import EvolvableDistribution
from agilerl.wrappers.agent import RSNorm

from callbreak_env.bots.base import wants_history
from callbreak_env.cards import OPTIONS
from callbreak_env.envs.spaces import action_space
from callbreak_env.networks.bot import TorchBot, inputs_of
from callbreak_env.networks.modules import Normalise, OptionScorer, habits_in, position_critic


class _Scorer(EvolvableModule):  # type: ignore[misc]
    num_outputs = OPTIONS

    def __init__(self, width: int, device: Any, habits: bool = False) -> None:
        super().__init__(device)
        self.width, self.habits, self.scorer = width, habits, OptionScorer(width, habits).to(device)

    def forward(self, view: Any) -> Any:
        return self.scorer(view["position"], view["options"], **habits_in(view))


class _Value(EvolvableModule):  # type: ignore[misc]
    num_outputs = 1

    def __init__(self, width: int, device: Any, habits: bool = False) -> None:
        super().__init__(device)
        self.width, self.habits, self.critic = width, habits, position_critic(width, habits).to(device)

    def forward(self, view: Any) -> Any:
        return self.critic(view["position"], **habits_in(view))


class _NoHead(EvolvableModule):  # type: ignore[misc]
    """AgileRL would put an MLP after the encoder, which here gives the logits or the value itself."""

    def __init__(self, device: Any) -> None:
        super().__init__(device)

    def forward(self, outputs: torch.Tensor) -> torch.Tensor:
        return outputs


class _Actor(StochasticActor):  # type: ignore[misc]
    def build_network_head(self, net_config: Any) -> None:
        self.head_net = EvolvableDistribution(self.action_space, _NoHead(self.device), device=self.device)


class _Critic(ValueNetwork):  # type: ignore[misc]
    def build_network_head(self, net_config: Any) -> None:
        self.head_net = _NoHead(self.device)


class _Normalised(torch.nn.Module):
    """A network behind the statistics that an `RSNorm` has now, one for each input or None."""

    def __init__(self, network: torch.nn.Module, statistics: list[Any]) -> None:
        super().__init__()
        self.network, self.history = network, wants_history(network)
        self.scales = torch.nn.ModuleList(
            Normalise(each.mean, each.var + each.epsilon) if each else torch.nn.Identity()
            for each in statistics
        )

    def forward(self, *inputs: torch.Tensor, habits: torch.Tensor | None = None) -> Any:
        parts = inputs if habits is None else (*inputs, habits)
        return self.network(*(scale(part) for scale, part in zip(self.scales, parts, strict=True)))


def option_networks(observation_space: Any, width: int = 64, device: Any = "cpu") -> dict[str, Any]:
    """The arguments that give `PPO` an `OptionScorer` and a `position_critic`, which read the habits if the
    env has history. Their shapes do not mutate."""
    if "options" not in getattr(observation_space, "spaces", ()):
        raise ValueError("option_networks reads the options view: make the env with observation='options'")
    settings = width, device, "habits" in observation_space.spaces
    actor = _Actor(observation_space, action_space("options"), encoder=_Scorer(*settings), device=device)
    critic = _Critic(observation_space, encoder=_Value(*settings), device=device)
    arguments = {"actor_network": actor, "critic_network": critic, "share_encoders": False}
    if "moves" in observation_space.spaces:
        # To clone or load an agent, AgileRL first builds its own networks, which take `moves` for a picture.
        narrow = {"channel_size": [1], "kernel_size": [1], "stride_size": [1]}
        arguments["net_config"] = {"encoder_config": {"cnn_config": narrow}}
    return arguments


def ppo_bot(agent: Any) -> TorchBot:
    """Plays the likeliest legal action of a copy of an agent trained on the Box observation, or on the
    options view. With `option_networks`, the bot's `network` is the `OptionScorer`.
    The statistics of an `RSNorm` are frozen with it."""
    actor, statistics = agent.actor, agent.obs_rms if isinstance(agent, RSNorm) else None
    if isinstance(actor, _Actor):
        network = actor.encoder.scorer
        if statistics:
            network = _Normalised(network, [statistics.get(key) for key in inputs_of(network, "options")])
        return TorchBot(network, observation="options")
    if not agent.observation_space.shape:
        raise ValueError(
            "ppo_bot cannot play AgileRL's own network for a Dict observation: make the env with "
            "observation='box', or keep the options view and give PPO **option_networks(observation_space)"
        )
    network = torch.nn.Sequential(actor.encoder, actor.head_net.wrapped)
    return TorchBot(_Normalised(network, [statistics]) if statistics else network)
