"""A checkpoint as a bot."""

import numpy as np

from callbreak_env.bots.base import TableBot
from callbreak_env.cards import ACTIONS, CALL_ZERO
from callbreak_env.kernel.table import Array
from callbreak_env.policy.inputs import inputs_of, options_of
from callbreak_env.policy.network import NO_OPTION, OUTCOMES, Network, Outputs, softmax

CHUNK = 1024  # tables at a time, so that a layer stays in the processor's cache
# What a bold player adds to an action's logit, and a careful one takes off: it calls more, and it
# plays the higher card where the network sees little in it.
LEANING = np.concatenate([np.tile(np.linspace(0, 0.5, 13), 4), 2.3 * np.arange(13)]).astype(np.float32)
# A call that the forecast gives less chance than this is ruled out. Training hardly tries such calls, so
# after a wild call by another player their logits can be anything.
HOPELESS = 0.01


class NeuralBot(TableBot):
    """Plays the network's likeliest action. `boldness` is 0 for no lean, and below 0 for care."""

    def __init__(self, network: Network, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness

    def judge(self, tables: Array, rows: Array, actions: Array) -> Outputs:
        """The network's outputs at `tables[rows]`, less hopeless calls, with this personality's lean."""
        inputs = inputs_of(tables, rows, actions)
        logits, forecast = self.network(inputs)
        if (calling := inputs.actions[:, 0] > CALL_ZERO).any():
            at_least = forecast[:, :1:-1].cumsum(axis=1)[:, ::-1]  # 2 to 13 tricks
            logits[:, 1:][calling[:, None] & (at_least < HOPELESS)] = NO_OPTION
        if self.boldness:
            # A call moves by one at most: in a lost match all calls look alike, and it would run to 13.
            usual = np.take_along_axis(inputs.actions, logits.argmax(axis=1)[:, None], axis=1)
            near = np.where(usual > CALL_ZERO, inputs.actions.clip(usual - 1, usual + 1), inputs.actions)
            logits += self.boldness * LEANING[near]
        return Outputs(logits, forecast)

    def decide(self, tables: Array) -> Array:
        actions, counts = options_of(tables)
        chosen, open_rows = actions[:, 0].copy(), np.flatnonzero(counts > 1)
        for start in range(0, len(open_rows), CHUNK):
            rows = open_rows[start : start + CHUNK]
            chosen[rows] = actions[rows, self.judge(tables, rows, actions).logits.argmax(axis=1)]
        return chosen

    def advise(self, tables: Array) -> tuple[Array, Array]:
        """The policy's probability for each action, (N, 65), and the mover's chances of ending the round
        with 0 to 13 tricks, (N, 14). Touching cards are one move, whose probability the lowest carries."""
        actions, _ = options_of(tables)
        rows = np.arange(len(tables))
        logits, more = self.judge(tables, rows, actions)
        probabilities = np.zeros((len(tables), ACTIONS + 1), np.float32)  # -1, no option, lands in the last
        probabilities[rows[:, None], actions] = softmax(logits)
        won, left = tables["won"][rows, tables["turn"]], 13 - tables["won"].sum(axis=1)
        extra = np.arange(OUTCOMES) - won[:, None]
        tricks = np.take_along_axis(more, extra, axis=1) * ((extra >= 0) & (extra <= left[:, None]))
        return probabilities[:, :ACTIONS], tricks / tricks.sum(axis=1, keepdims=True)
