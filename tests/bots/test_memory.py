"""A bot that counts its own moves gets the same count wherever it sits."""

import copy
import gc
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode

from callbreak_env import evaluate, make_bot
from callbreak_env.bots import Memory
from callbreak_env.observations import OBSERVATION_FIELDS

ID, RULES = "callbreak_env:CallBreak-v0", "rounds=2"


class Counter:
    """Plays as `normal` does, and fails unless its count is the one that the observation implies."""

    def __init__(self):
        self.act, self.memory, self.most = make_bot("normal").act, Memory(), 0

    def act_at(self, obs, seats):
        count = self.memory.read(seats)
        held, left, calling = (
            obs["observation"][:, OBSERVATION_FIELDS[name]].sum(axis=1)
            for name in ("hand", "rounds_left", "calling")
        )
        assert count.tolist() == (14 * (1 - 8 * left) + 14 - held - calling).tolist()
        self.memory.write(seats, count + 1)
        self.most = max(self.most, count.max() + 1)
        return self.act(obs)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("settings", [{}, {"episode": "round", "observation": "options"}])
def test_in_envs_that_share_it_across_autoresets(mode, kind, settings):
    bot = Counter()
    how = {"vector_kwargs": {"autoreset_mode": mode}} if kind == "sync" else {"autoreset_mode": mode}
    envs = gymnasium.make_vec(ID, 3, kind, opponents=bot, rules=RULES, **how, **settings)
    obs, _ = envs.reset(seed=0)
    for step in range(90):
        obs, _, done, *_ = envs.step(obs["action_mask"].argmax(axis=1))
        again = (done & (mode is AutoresetMode.DISABLED)) | (np.arange(3) == step)
        if again.any():
            obs, _ = envs.reset(options={"reset_mask": again})
    assert bot.most == 28


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_in_the_arena_across_blocks_and_workers(workers):
    bot = Counter()
    result = evaluate(bot, [bot, "easy", bot], matches=200, rules=RULES, workers=workers)
    assert result.margin == evaluate("normal", ["normal", "easy", "normal"], matches=200, rules=RULES).margin
    assert bot.most == 28 * (workers == 1)


class RecurrentBot:
    def __init__(self, cell, head):
        self.cell, self.head, self.memory = cell, head, Memory(cell.hidden_size)

    @torch.no_grad()
    def move(self, obs, hidden=None):
        hidden = self.cell(torch.tensor(obs["observation"]), hidden)
        logits = self.head(hidden).masked_fill(torch.tensor(obs["action_mask"] == 0), -torch.inf)
        return logits.argmax(-1).numpy()[()], hidden

    def act_at(self, obs, seats):
        actions, hidden = self.move(obs, torch.tensor(self.memory.read(seats)))
        self.memory.write(seats, hidden.numpy())
        return actions

    def act(self, obs):
        return self.move(obs)[0]


def test_a_gru_behind_act_at_plays_alike_alone_and_in_a_batch_and_uses_its_memory():
    torch.manual_seed(0)
    bot, states = RecurrentBot(torch.nn.GRUCell(328, 32), torch.nn.Linear(32, 65)), []
    for kind, opponent in (("sync", bot), ("vector_entry_point", bot), ("sync", lambda obs: bot.act(obs))):
        envs = gymnasium.make_vec(ID, 3, kind, opponents=opponent, rules="rounds=1")
        obs, seen = envs.reset(seed=0)[0], []
        for _ in range(30):
            seen.append((obs := envs.step(obs["action_mask"].argmax(axis=1))[0])["observation"])
        states.append(seen)
    assert np.array_equal(states[0], states[1]) and not np.array_equal(states[0], states[2])


@pytest.mark.parametrize("kind", ["sync", "vector_entry_point"])
def test_an_envs_memory_goes_with_it_and_its_copy_keeps_its_own(kind):
    bot = Counter()
    first, second = (gymnasium.make_vec(ID, 2, kind, opponents=bot, rules=RULES) for _ in range(2))
    for envs in (first, second):
        obs = envs.step(envs.reset(seed=0)[0]["action_mask"].argmax(axis=1))[0]
    twin, kept = copy.deepcopy(second), len(bot.memory._by_env)
    del envs, second
    gc.collect()
    assert len(bot.memory._by_env) == kept / 2
    twin.step(obs["action_mask"].argmax(axis=1))  # its Counter would fail on a lost count
    first.close()
    assert not bot.memory._by_env


def read_only_pickle(env):
    """As from Ray's object store."""
    buffers = []
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


@pytest.mark.parametrize("twin_of", [copy.deepcopy, read_only_pickle])
@pytest.mark.parametrize("batched", [False, True])
def test_in_a_copy_of_an_env_and_when_the_two_then_share_it(twin_of, batched, tmp_path):
    settings = {"opponents": Counter(), "rules": RULES, "episode": "round", "record": tmp_path / "a.jsonl"}
    env = gymnasium.make_vec(ID, 2, **settings) if batched else gymnasium.make(ID, **settings).unwrapped
    env.reset(seed=0)
    env.step(env.action_masks().argmax(axis=-1))
    both, shared = (env, twin_of(env)), Counter()
    for each in both:
        each.set_opponents(shared)
    for _ in range(60):
        for each in both:
            if each.step(each.action_masks().argmax(axis=-1))[2] is True:
                each.reset()
    assert shared.most == 28 and np.array_equal(both[0].state(), both[1].state())
