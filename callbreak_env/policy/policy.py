"""A network with its encoder: the one face that bots, search, advice, training and the web export see."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, CALL_ZERO
from callbreak_env.game.views import Views
from callbreak_env.policy.calls import OUTCOMES, chances_to_make, is_hopeless, match_share
from callbreak_env.policy.encoders import LATEST, Encoder
from callbreak_env.policy.network import NO_OPTION, Architecture, Network, Outputs, softmax

CHUNK = 1024  # views at a time, so that a layer stays in the processor's cache
# What a bold player adds to an action's logit, and a careful one takes off: it calls more, and it
# plays the higher card where the network sees little in it.
LEANING = np.concatenate([np.tile(np.linspace(0, 0.5, 13), 4), 2.3 * np.arange(13)]).astype(np.float32)


def leaning(actions: Array, logits: Array) -> Array:
    """What a boldness of 1 adds to the logits of these actions."""
    # A call moves by one at most: in a lost match all calls look alike, and it would run to 13.
    usual = np.take_along_axis(actions, logits.argmax(axis=1)[:, None], axis=1)
    added: Array = LEANING[np.where(usual > CALL_ZERO, actions.clip(usual - 1, usual + 1), actions)]
    return added


class Policy:
    """In its methods, `boldness` is 0 for no lean, and below 0 for care."""

    def __init__(
        self,
        architecture: Architecture,
        weights: dict[str, Array],
        encoder: Encoder = LATEST,
        match_weight: float = 0.0,
        last_call_weight: float = 0.0,
    ) -> None:
        """`match_weight` is that of the reward that it was trained on, which its search values too.
        `last_call_weight` is the share of a last round's call that the match decides."""
        self.layers = Network(architecture, weights, encoder, last_call_weight)
        self.encoder, self.match_weight = encoder, match_weight

    def judge(self, views: Views, boldness: float = 0.0) -> Outputs:
        """The network's outputs, less foolish moves and hopeless calls, with a personality's lean."""
        actions, logits, forecast = self.layers(inputs := self.encoder.encode(views))
        logits[~inputs.sound] = NO_OPTION
        if np.count_nonzero(calling := actions[:, :1] > CALL_ZERO):
            chances = chances_to_make(np, forecast, actions - CALL_ZERO)
            logits[is_hopeless(chances, inputs.sound)] = NO_OPTION
        if boldness:  # it gives way to the match as a call's score does
            share = calling * match_share(inputs.positions, self.layers.last_call_weight)
            logits += boldness * leaning(actions, logits) * (1 - share)
        return Outputs(actions, logits, forecast)

    def choose(self, views: Views, boldness: float = 0.0) -> Array:
        """The likeliest action. A forced one costs no forward pass."""
        actions, counts = views.options()
        chosen, open_rows = actions[:, 0].copy(), (counts > 1).nonzero()[0]
        for start in range(0, len(open_rows), CHUNK):
            rows = open_rows[start : start + CHUNK]
            chosen[rows] = actions[rows, self.judge(views.views(rows), boldness).logits.argmax(axis=1)]
        return chosen

    def predict(self, views: Views, boldness: float = 0.0) -> tuple[Array, Array]:
        """The probability of each action, (N, 65), and the mover's chances of ending the round with 0 to
        13 tricks, (N, 14). Touching cards are one move, whose probability the lowest carries."""
        rows, (actions, logits, more) = np.arange(len(views)), self.judge(views, boldness)
        probabilities = np.zeros((len(views), ACTIONS + 1), np.float32)  # -1, no option, lands in the last
        probabilities[rows[:, None], actions] = softmax(logits)
        won = views.state["won"]
        extra, left = np.arange(OUTCOMES) - won[rows, views.turn, None], 13 - won.sum(axis=1, keepdims=True)
        tricks = np.take_along_axis(more, extra, axis=1) * ((extra >= 0) & (extra <= left))
        return probabilities[:, :ACTIONS], tricks / tricks.sum(axis=1, keepdims=True)
