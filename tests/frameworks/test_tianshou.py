from example_runs import assert_it_learns
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net

from callbreak_env.integrations.tianshou import MaskedActor, make_env
from callbreak_env.integrations.torch import mlp


def test_the_example_learns():
    assert_it_learns("tianshou_ppo", 10_000)


def test_both_kinds_of_policy_play_legally_and_are_paid_the_whole_score():
    env = make_env(on_illegal="raise", seat=0)
    assert env.reset(seed=0)[0] in env.observation_space
    values = Net(state_shape=env.observation_space["obs"].shape, action_shape=65)
    for policy in (
        DiscreteActorPolicy(actor=MaskedActor(mlp(65)), action_space=env.action_space),
        DiscreteQLearningPolicy(model=values, action_space=env.action_space),
    ):
        collector = Collector(policy, DummyVectorEnv([lambda: env]), VectorReplayBuffer(70, 1))
        collector.reset()
        game = env.unwrapped.game
        stats = collector.collect(n_step=70)
        assert game.over and round(stats.returns[0], 1) == game.totals[0]
