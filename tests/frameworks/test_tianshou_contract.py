"""The native vector env against the rest of Tianshou's `BaseVectorEnv`."""

import pytest
from tianshou.data import Batch
from tianshou.env import DummyVectorEnv

from callbreak_env.integrations.tianshou import CallBreakVecEnv, make_env


def test_seeds_spaces_and_pictures_are_those_of_single_envs():
    native, single = (
        CallBreakVecEnv(2, render_mode="ansi"),
        DummyVectorEnv([lambda: make_env(render_mode="ansi")] * 2),
    )
    assert native.seed([9, 4]) == single.seed([9, 4]) == [[9], [4]]
    native.reset()  # Tianshou's own `seed` uses up the first deal
    assert native.reset()[0] == Batch(single.reset()[0])
    assert native.render() == single.render() and native.env_num == single.env_num
    assert native.metadata[0]["render_fps"] == single.metadata[0]["render_fps"]
    for name in ("observation_space", "action_space"):
        assert getattr(native, name) == native.get_env_attr(name) == [getattr(make_env(), name)] * 2


def test_arrays_that_the_collector_has_yet_to_store_are_never_overwritten():
    with pytest.raises(ValueError, match="leave copy out"):
        CallBreakVecEnv(2, copy=False)
