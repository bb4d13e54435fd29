"""Everything that seats a bot asks it in the same way."""

import gymnasium
import numpy as np
import pytest

from callbreak_env import BatchEnv, Game, IllegalActionError, advise, evaluate, make_bot
from callbreak_env.bots import player_for
from callbreak_env.bots.built_in import RuleBot

HAND = "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D"


class CallsNine(RuleBot):
    def __init__(self):
        super().__init__(careful=True)

    def act(self, obs):
        return np.where(obs["action_mask"][..., 60], 60, super().act(obs))[()]


def test_a_subclass_with_its_own_act_is_obeyed_everywhere():
    assert evaluate(CallsNine(), matches=4).call.mean == 9
    assert advise(HAND, bot=CallsNine()).action == 9
    env = gymnasium.make("CallBreak-v0", opponents=CallsNine(), seat=0)
    env.reset(seed=0, options={"dealer": 0})
    assert env.unwrapped.game.calls == (None, 9, 9, 9)
    envs = gymnasium.make_vec("CallBreak-v0", 2, opponents=CallsNine(), seat=0)
    obs, _ = envs.reset(seed=0, options={"dealer": 0})
    assert (4 * obs["observation"][:, 296:299] == 9).all()


def test_a_view_holds_nothing_that_its_seat_cannot_see():
    game = Game("hidden_calls", seed=0)
    for action in (55, 56):
        game.step(action)
    views = [each._tables.views().state for each in (game, game.redeal(game.turn, seed=1))]
    assert views[0].tobytes() == views[1].tobytes()
    assert np.count_nonzero(views[0]["hand"]) == 1 and not views[0]["calls"].any()


@pytest.mark.parametrize(("answer", "message"), [([52, 0], "2C is not legal"), ([52], "must return 2 whole")])
def test_a_wrong_answer_names_the_bot(answer, message):
    env, bot = BatchEnv(2), make_bot("normal")
    env.reset(seed=0)
    bot.act, bot.name = lambda obs: answer, "mine"
    with pytest.raises(IllegalActionError, match=f"the bot mine .*{message}"):
        player_for(bot).decide(env._tables.views())


def test_a_bot_that_follows_one_table_is_not_given_several():
    bot = CallsNine()
    bot.one_table_at_a_time = True
    with pytest.raises(ValueError, match="one table at a time"):
        gymnasium.make_vec("CallBreak-v0", 8, opponents=bot).reset(seed=0)


def test_whole_numbers_in_an_array_of_objects_are_actions():
    env, bot = BatchEnv(2), make_bot("normal")
    env.reset(seed=0)
    bot.act = lambda obs: np.array([53, 55], object)
    assert player_for(bot).decide(env._tables.views()).tolist() == [53, 55]
