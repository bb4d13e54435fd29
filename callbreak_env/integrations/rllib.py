"""RLlib: the AEC env as a `MultiAgentEnv`, a PPO module for each view, and PPO on whole batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import tree
from ray.rllib.algorithms.ppo import PPO
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import (
    ENV_RUNNER_RESULTS,
    EPISODE_RETURN_MEAN,
    LEARNER_RESULTS,
    NUM_ENV_STEPS_SAMPLED_LIFETIME,
)

from callbreak_env.envs import reset_options
from callbreak_env.envs.aec import AGENTS, env
from callbreak_env.envs.one_seat import EPISODES
from callbreak_env.envs.vector import CallBreakVectorEnv
from callbreak_env.errors import IllegalActionError, choose
from callbreak_env.game.tables import RESET_OPTIONS, is_given
from callbreak_env.networks.bot import TorchBot
from callbreak_env.networks.modules import OptionScorer, habits_in, mask_logits, position_critic
from callbreak_env.observations import PACKED_SIZE

Batch = dict[str, Any]


class CallBreakMultiAgentEnv(PettingZooEnv):  # type: ignore[misc]
    """`env_config` holds the arguments of `callbreak_env.env`, and `episode` as in the one-seat envs. Like
    those, it makes the forced moves itself in the options view, which spares RLlib a third of the steps.

    RLlib's pre-check sends an unmasked action, so pass `disable_env_checking=True` beside it."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        options = dict(config or {})
        self._by_round = choose("episode", options.pop("episode", "match"), EPISODES) == "round"
        self._by_option, self._between_rounds = options.get("observation") == "options", False
        super().__init__(env(**options))
        self.agents, self.possible_agents = list(AGENTS), list(AGENTS)  # in seat order
        self.render_mode, self.metadata = self.env.render_mode, self.env.metadata

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Batch, Batch]:
        given = reset_options.checked(options)
        if seed is not None or is_given(given) or not self._between_rounds:
            self.env.reset(seed, {name: given.get(name) for name in RESET_OPTIONS})
        self._between_rounds = False
        return self._observe([self.env.agent_selection])

    def step(self, action: Mapping[str, Any]) -> tuple[Batch, ...]:
        if self._between_rounds:
            raise IllegalActionError("the round is over: call reset() to go on to the next")
        aec, move, paid = self.env, action[self.env.agent_selection], np.zeros(len(AGENTS))
        game, began = aec.game, aec.game.round
        while True:
            aec.step(move)
            paid += [aec.rewards[agent] for agent in AGENTS]
            self._between_rounds = self._by_round and game.round > began and not game.over
            done, mover = game.over or self._between_rounds, aec.agent_selection
            if done or not self._by_option or (aec.infos[mover]["actions"] >= 0).sum() > 1:
                break
            move = 0  # the only option
        obs, infos = self._observe(AGENTS if done else [mover])
        rewards = {agent: float(due) for agent, due in zip(AGENTS, paid, strict=True) if due or agent in obs}
        ends = [*obs, "__all__"]
        return obs, rewards, dict.fromkeys(ends, done), dict.fromkeys(ends, False), infos

    def render(self) -> Any:
        return self.env.render()

    def _observe(self, agents: Sequence[str]) -> tuple[Batch, Batch]:
        obs = {agent: self.env.observe(agent) for agent in agents}
        return obs, {agent: self.env.infos[agent] for agent in agents}


def _unmasked(batch: Batch) -> Batch:
    return {**batch, Columns.OBS: batch[Columns.OBS]["observation"]}


def _masked(outputs: Batch, batch: Batch) -> Batch:
    logits = mask_logits(outputs[Columns.ACTION_DIST_INPUTS], batch[Columns.OBS]["action_mask"])
    return {**outputs, Columns.ACTION_DIST_INPUTS: logits}


class MaskedPPOModule(DefaultPPOTorchRLModule):  # type: ignore[misc]
    """RLlib's default PPO network on the observation vector, with its logits masked."""

    def __init__(self, *, observation_space: Any, **options: Any) -> None:
        if "options" in getattr(observation_space, "spaces", ()):
            raise ValueError("MaskedPPOModule reads the vector: for the options view, use OptionsModule")
        vector = observation_space if observation_space.shape else observation_space["observation"]
        if vector.shape == (PACKED_SIZE,):
            raise ValueError("MaskedPPOModule cannot read packed rows: make the env with observation='dict'")
        super().__init__(observation_space=vector, **options)

    def _forward(self, batch: Batch, **options: Any) -> Batch:
        return _masked(super()._forward(_unmasked(batch), **options), batch)

    def _forward_train(self, batch: Batch, **options: Any) -> Batch:
        return _masked(super()._forward_train(_unmasked(batch), **options), batch)

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Any:
        return super().compute_values(_unmasked(batch), embeddings)

    def as_bot(self) -> TorchBot:
        """A bot that plays this module's likeliest legal action, as its weights are at each move."""
        logits = super()._forward
        return TorchBot(lambda vectors: logits({Columns.OBS: vectors})[Columns.ACTION_DIST_INPUTS])


class OptionsModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """An `OptionScorer` and a `position_critic`, which read the habits if the env has history.
    `model_config={"width": 128}` widens both."""

    def setup(self) -> None:
        if "options" not in getattr(self.observation_space, "spaces", ()):
            raise ValueError("OptionsModule reads the options view: make the env with observation='options'")
        width, habits = (self.model_config or {}).get("width", 64), "habits" in self.observation_space.spaces
        self.scorer, self.critic = OptionScorer(width, habits), position_critic(width, habits)

    def _forward(self, batch: Batch, **options: Any) -> Batch:
        view = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.scorer(view["position"], view["options"], **habits_in(view))}

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Any:
        view = batch[Columns.OBS]
        return self.critic(view["position"], **habits_in(view)).squeeze(-1)

    def as_bot(self) -> TorchBot:
        """A bot that plays the likeliest option of a copy of the scorer, as it is now."""
        return TorchBot(self.scorer, observation="options")


class BatchedPPO(PPO):  # type: ignore[misc]
    """PPO that samples the native vector env in whole arrays, where RLlib's env runners take each step apart
    by table. Build it with `PPOConfig(BatchedPPO)` and an `OptionsModule`. It samples in its own process,
    through no connectors."""

    def setup(self, config: Any) -> None:
        super().setup(config)
        self._envs: Any = getattr(self.env_runner.env, "unwrapped", None)
        if not (isinstance(self._envs, CallBreakVectorEnv) and isinstance(self.get_module(), OptionsModule)):
            self.cleanup()
            raise ValueError(
                "BatchedPPO needs an OptionsModule, and the native vector env in its own process: give "
                "env_runners(num_env_runners=0, gym_env_vectorize_mode='vector_entry_point')"
            )
        self._obs, _ = self._envs.reset(seed=self.config.seed)
        self._ended, self._earned = np.zeros(self._envs.num_envs, np.bool_), np.zeros(self._envs.num_envs)

    def training_step(self) -> None:
        batch, sampled = self._sample(), (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME)
        self.metrics.log_value(sampled, len(batch), reduce="lifetime_sum")
        results = self.learner_group.update(
            batch=batch.as_multi_agent(),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: self.metrics.peek(sampled)},
            num_epochs=self.config.num_epochs,
            minibatch_size=self.config.minibatch_size,
            shuffle_batch_per_epoch=self.config.shuffle_batch_per_epoch,
        )
        self.metrics.aggregate(results, key=LEARNER_RESULTS)
        self.env_runner_group.sync_weights(from_worker_or_learner_group=self.learner_group)

    @torch.no_grad()
    def _sample(self) -> SampleBatch:
        module, steps, scores = self.get_module(), [], []
        for _ in range(-(self.config.total_train_batch_size // -self._envs.num_envs)):
            step = {Columns.OBS: tree.map_structure(torch.tensor, self._obs)}
            logits = module.forward_exploration(step)[Columns.ACTION_DIST_INPUTS]
            policy = module.get_exploration_action_dist_cls().from_logits(logits)
            actions, moved = policy.sample(), ~self._ended  # the step after an episode's end only resets
            self._obs, rewards, terminated, truncated, _ = self._envs.step(actions.numpy())
            self._ended = terminated | truncated
            self._earned = self._earned * moved + rewards
            scores += self._earned[self._ended].tolist()
            step |= {
                Columns.ACTION_DIST_INPUTS: logits,
                Columns.ACTIONS: actions,
                Columns.ACTION_LOGP: policy.logp(actions),
                Columns.VF_PREDS: module.compute_values(step),
                Columns.REWARDS: torch.tensor(rewards, dtype=torch.float32),
                Columns.TERMINATEDS: torch.tensor(terminated),
                Columns.LOSS_MASK: torch.tensor(moved),
            }
            steps.append(step)
        if scores:
            self.metrics.log_value((ENV_RUNNER_RESULTS, EPISODE_RETURN_MEAN), np.mean(scores), window=1)
        ahead = module.compute_values({Columns.OBS: tree.map_structure(torch.tensor, self._obs)})
        for step in reversed(steps):
            target = step[Columns.REWARDS] + self.config.gamma * ~step[Columns.TERMINATEDS] * ahead
            step[Columns.VALUE_TARGETS] = target
            # A step that only resets hands back its own value, which a truncated episode ends on.
            ahead = step[Columns.VF_PREDS].lerp(target, self.config.lambda_ * step[Columns.LOSS_MASK].float())
        kept = torch.cat([step.pop(Columns.LOSS_MASK) for step in steps]).nonzero()[:, 0]
        batch = tree.map_structure(lambda *parts: torch.cat(parts)[kept], *steps)
        advantages = batch[Columns.VALUE_TARGETS] - batch[Columns.VF_PREDS]
        batch[Columns.ADVANTAGES] = (advantages - advantages.mean()) / advantages.std().clamp(1e-4)
        return SampleBatch(batch)
