import pytest
import torch
from example_runs import UNSKILLED, margin_of
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net

from callbreak_env.integrations.tianshou import CallBreakVecEnv, Critic, MaskedActor, make_env
from callbreak_env.integrations.torch import OptionScorer, mlp, position_critic


@pytest.mark.slow
def test_a_short_run_of_the_example_learns():
    assert margin_of("tianshou_ppo", 130_000) > UNSKILLED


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


def collect(envs, network, steps):
    envs.seed(0)
    if isinstance(envs, CallBreakVecEnv):
        envs.reset()  # Tianshou's own `seed` uses up the first deal
    torch.manual_seed(0)
    policy = DiscreteActorPolicy(actor=MaskedActor(network), action_space=envs.action_space[0])
    collector = Collector(policy, envs, VectorReplayBuffer(steps, len(envs)))
    return collector.collect(n_step=steps, reset_before_collect=True), collector.buffer[:]


@pytest.mark.parametrize(("observation", "network"), [("dict", mlp(65)), ("options", OptionScorer())])
def test_the_native_vector_env_collects_what_single_envs_do(observation, network):
    options = {"observation": observation, "rules": "rounds=2", "episode": "round", "on_illegal": "raise"}
    env = make_env(**options)
    assert env.reset(seed=0)[0] in env.observation_space
    stats, native = collect(CallBreakVecEnv(3, **options), network, 150)
    _, single = collect(DummyVectorEnv([lambda: make_env(**options)] * 3), network, 150)
    assert stats.n_collected_episodes >= 9
    for key in ("obs", "act", "rew", "done", "obs_next"):
        assert Batch(part=native[key]) == Batch(part=single[key])
    for rows in (native, single):  # the trainer refuses a buffer with gaps
        assert not rows.hasnull() and rows.info.round.score == pytest.approx(rows.rew)


def test_the_native_vector_env_refuses_to_move_some_tables():
    envs = CallBreakVecEnv(3)
    obs, _ = envs.reset(seed=0)
    with pytest.raises(ValueError, match="collect with n_step"):
        envs.step(obs.mask.argmax(1)[:2], [0, 1])


@pytest.mark.parametrize(
    ("observation", "network", "fix"),
    [
        ("dict", MaskedActor(OptionScorer()), "give observation='options'"),
        ("options", MaskedActor(mlp(65)), "give observation='dict'"),
        ("dict", Critic(position_critic()), "built for the other view"),
        ("options", Critic(mlp(1)), "built for the other view"),
    ],
)
def test_the_other_view_is_refused(observation, network, fix):
    obs, _ = CallBreakVecEnv(2, observation=observation).reset(seed=0)
    with pytest.raises(ValueError, match=fix):
        network(obs)


def test_history_reaches_the_networks_that_name_it():
    settings = {"observation": "options", "rules": "rounds=2", "history": True}
    scorer, env = OptionScorer(habits=True), make_env(**settings)
    assert env.reset(seed=0)[0] in env.observation_space
    _, rows = collect(CallBreakVecEnv(3, **settings), scorer, 60)
    assert rows.obs.obs.habits.any() and Critic(position_critic(habits=True))(rows.obs).shape == (60, 1)
    with pytest.raises(ValueError, match="history=True"):
        collect(CallBreakVecEnv(3, observation="options"), scorer, 3)
    assert collect(CallBreakVecEnv(3, history=True), mlp(65), 6)[1].obs.obs.moves.shape == (6, 2, 56, 2)


def test_a_buffer_holds_packed_rows_and_the_networks_read_them():
    network = mlp(65)
    packed, plain = (
        collect(CallBreakVecEnv(3, observation=form), network, 30)[1] for form in ("packed", "dict")
    )
    assert packed.obs.obs.dtype == "uint8" and packed.act.tolist() == plain.act.tolist()
