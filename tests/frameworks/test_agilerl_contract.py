"""An agent under AgileRL's `RSNorm`, as a bot."""

import gymnasium
import numpy as np
import pytest
import torch
from agilerl.algorithms import PPO
from agilerl.wrappers.agent import RSNorm

from callbreak_env import BatchEnv, as_options, make_bot
from callbreak_env.integrations.agilerl import option_networks, ppo_bot
from callbreak_env.integrations.torch import export_onnx


@pytest.mark.parametrize("observation", ["box", "options"])
def test_the_bot_plays_the_agents_own_moves_with_its_statistics_frozen(observation, tmp_path):
    torch.manual_seed(0)
    env, obs = gymnasium.make("CallBreak-v0", observation=observation), BatchEnv(64).reset(seed=0).obs
    if observation == "options":
        (view, actions), networks = as_options(obs), option_networks(env.observation_space)
        mask, seen = view["action_mask"], {key: torch.tensor(part).float() for key, part in view.items()}
    else:
        actions, networks = np.tile(np.arange(65), (64, 1)), {}
        mask, seen = obs["action_mask"], torch.tensor(obs["observation"])
    plain = PPO(env.observation_space, env.action_space, **networks)
    agent = RSNorm(plain, norm_obs_keys=["position"] if networks else None)
    agent.update_statistics(seen)
    scaled = agent.normalize_observation(seen)
    log_probs = [
        plain.evaluate_actions(seen | scaled if networks else scaled, torch.full((64,), n), action_mask=mask)[
            0
        ].detach()
        for n in range(mask.shape[1])
    ]
    state, own = torch.get_rng_state(), actions[range(64), np.argmax(log_probs, axis=0)]
    bot = ppo_bot(agent)
    export_onnx(agent, tmp_path / "agent.onnx")
    assert torch.equal(state, torch.get_rng_state())
    agent.update_statistics({key: 9 + part for key, part in seen.items()} if networks else 9 + seen)
    assert bot.act(obs).tolist() == make_bot(tmp_path / "agent.onnx").act(obs).tolist() == own.tolist()
    with pytest.raises(ValueError, match="ppo_bot"):
        make_bot(agent)
