"""The guessed deals of a search, with a kind of player in each seat."""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.players import Player
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import position_stream
from callbreak_env.policy.beliefs import shipped_beliefs
from callbreak_env.search.deals import believed_deals
from callbreak_env.search.lookahead import Guess
from callbreak_env.search.playouts import GIVEN, Playouts


@jit
def _stream_at(view: Array, stream: int, number: int) -> int:
    return branch(position_stream(stream, view[0]), number)


def by_beliefs(views: Views, stream: int, match_weight: float, given: Player | None, tricks: int) -> Guess:
    """Deals from the belief network. The other seats hold the players that it guesses, or with so many
    `tricks` left or fewer, any `given` bot."""
    lone = [views.views(np.array([row])) for row in range(len(views))]
    beliefs = [shipped_beliefs().weigh(view) for view in lone]
    history = views.views().history if given is not None and given.history else None
    if history is not None:  # an observation has no habits of the mover's own
        history["habits"][np.arange(len(views)), views.turn] = 0

    def guess(rows: Array, start: int, stop: int) -> Playouts:
        dealt = [
            believed_deals(
                lone[row].state, beliefs[row], stop - start, _stream_at(lone[row].state, stream, start)
            )
            for row in rows
        ]
        state = np.concatenate([deals.view(np.uint8) for deals, _ in dealt]).view(views.state.dtype)
        kinds = np.concatenate([kinds for _, kinds in dealt])
        if given is not None:
            late = (views.tricks_left[rows] <= tricks).repeat(stop - start)
            kinds[late[:, None] & (np.arange(4) != state["turn"][:, None])] = GIVEN
        shown = None if history is None else history.take(rows.repeat(stop - start))
        return Playouts(state, kinds, match_weight, shown, given)

    return guess
