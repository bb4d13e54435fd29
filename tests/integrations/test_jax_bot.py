"""A jitted function as a bot."""

import cloudpickle
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from example_runs import second_round
from playing import same

from callbreak_env import IllegalActionError, OptionsBot, as_options, evaluate, make_bot
from callbreak_env.integrations.jax import JaxBot

WEIGHTS = np.random.default_rng(0).integers(-9, 9, 56).astype(np.float32)


def logits(view):
    """For NumPy's arrays too, and in whole numbers, so that both add them up alike."""
    return (8 * view["options"]).round() @ WEIGHTS


def best(view):
    return (logits(view) - 1e6 * (view["action_mask"] == 0)).argmax(-1)


def test_it_plays_its_functions_moves_at_any_batch_size_with_two_compiles():
    traced = []

    @jax.jit
    def counted(view):
        traced.append(len(view["position"]))
        return best(view)

    plain, bots = OptionsBot(best), [JaxBot(counted), JaxBot(logits)]
    wanted = evaluate(plain, "normal", matches=100).margin
    for bot in bots:
        assert evaluate(bot, "normal", matches=100).margin == wanted
        for count in (1, 9, 300):
            assert same(bot.act(obs := second_round(count)), plain.act(obs))
    assert traced == [8, 128]


def test_it_keeps_the_weights_that_it_was_made_with_and_can_be_sent_to_a_worker():
    weights, obs = WEIGHTS, second_round()
    bot = JaxBot(lambda view: (8 * view["options"]).round() @ weights)
    sent = cloudpickle.loads(cloudpickle.dumps(bot))
    weights = -WEIGHTS
    assert same([bot.act(obs), sent.act(obs)], [OptionsBot(best).act(obs)] * 2)


def test_it_has_a_name_samples_and_reads_history():
    bots = [JaxBot(logits), JaxBot(best), JaxBot(logits, name="mine")]
    env = gymnasium.make("CallBreak-v0", opponents=bots)
    assert env.reset(seed=0)[1]["opponents"] == ("JaxBot", "JaxBot (2)", "mine")
    obs = second_round()
    assert not same(make_bot(bots[0], seed=0, temperature=1e4).act(obs), bots[0].act(obs))

    def by_history(view):
        mixed = view["moves"][:, 0, 9, 1] + (99 * view["habits"][:, 0, 0]).astype(int)
        return mixed % view["action_mask"].sum(-1)

    view, actions = as_options(obs)
    assert same(JaxBot(by_history, history=True).act(obs), actions[range(len(actions)), by_history(view)])


def test_mistakes_are_named():
    for function, words in [
        (lambda position, options: options, "of one dict"),
        (lambda view: view["habits"], "history=True"),
        (lambda view: np.asarray(view["options"]), "can trace"),
        (lambda view: (logits(view), 0), "a tuple: return only its logits"),
        (lambda view: logits(view)[:, 0], r"float32 shaped \(8,\)"),
    ]:
        with pytest.raises(ValueError, match=words):
            JaxBot(function)
    with pytest.raises(IllegalActionError, match="option 12 where there are"):
        JaxBot(lambda view: jnp.full(len(view["options"]), 12)).act(second_round())
    with pytest.raises(ValueError, match="NaN"):
        JaxBot(lambda view: logits(view) * jnp.nan).act(second_round())
