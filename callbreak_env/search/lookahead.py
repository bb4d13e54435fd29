"""One step of search: a policy's best few cards, each tried on the same guessed deals.

The policy's logits are the prior on the cards' values, and the more deals are tried, the less it counts.
"""

import time
from collections.abc import Mapping

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.game.players import Player, Players
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import branch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.sampler import position_stream
from callbreak_env.policy.beliefs import STYLES, VARIED, shipped_beliefs
from callbreak_env.policy.critic import critic_of
from callbreak_env.policy.policy import Policy
from callbreak_env.search.deals import believed_deals
from callbreak_env.search.playouts import Playouts

CANDIDATES = 5
TRICKS = 5  # that are played before the critic judges
BATCH = 64  # deals tried at a time
POINTS_A_LOGIT = 0.014  # what a logit of `hard` is worth, when its cards are played out
PRIOR_DEALS = 24  # as many deals as the logits are worth: the policy errs most where the deals differ most
WINDOW = 18.0  # logits by which a card may trail the best, and still be tried
UPPER_BOUND, MIN_GAIN = 1.5, 0.04  # a card is dropped unless so many standard errors more would gain this


class _OutOfTime(Exception):
    pass


@jit
def _stream_at(view: Array, stream: int, number: int) -> int:
    return branch(position_stream(stream, view[0]), number)


def look_ahead(
    policy: Policy,
    kinds: Mapping[int, Player],
    view: Views,
    boldness: float,
    stream: int,
    deals: int,
    deadline: float,
) -> int:
    """The move in a lone view, from at most `deals` deals and by `deadline` on the monotonic clock.
    A call is the policy's own: its result is too far off, and too noisy, for a search to better it.
    `kinds` has a player for each kind that the beliefs may guess."""
    options, counts = view.options()
    if counts[0] == 1 or view.calling[0]:
        return int(policy.choose(view, boldness)[0])
    logits = policy.judge(view, boldness).logits[0]
    ranked = np.argsort(-logits, kind="stable")[:CANDIDATES]
    ranked = ranked[logits[ranked] >= logits.max() - WINDOW]
    cards, prior = options[0, ranked], POINTS_A_LOGIT * logits[ranked]
    if len(cards) == 1 or time.monotonic() >= deadline:
        return int(cards[0])
    best, values, beliefs = 0, np.empty((len(cards), 0)), shipped_beliefs().weigh(view)
    for done in range(0, deals, BATCH):
        if len(cards) == 1 or time.monotonic() >= deadline:
            break
        count, luck = min(BATCH, deals - done), _stream_at(view.state, stream, done)
        guesses = Playouts(*believed_deals(view.state, beliefs, count, luck), policy.match_weight)
        guesses.history = _history_shown(view, count)
        try:
            more = try_cards(policy, kinds, guesses, cards, deadline)
        except _OutOfTime:
            break
        values = np.hstack([values, more])
        best = int(_gains(values, prior, best)[0].argmax())
        gains, errors = _gains(values, prior, best)
        kept = (gains + UPPER_BOUND * errors > MIN_GAIN) | (np.arange(len(cards)) == best)
        cards, prior, values, best = cards[kept], prior[kept], values[kept], int(kept[:best].sum())
    return int(cards[best])


def _history_shown(view: Views, count: int) -> Array | None:
    """So many copies of a lone view's history. An observation has no habits of the mover's own."""
    if view.history is None:
        return None
    history = view.history.repeat(count)
    history["habits"][:, view.turn[0]] = 0
    return history


def _gains(values: Array, prior: Array, best: int) -> tuple[Array, Array]:
    """Each card's gain over the `best` one, and its standard error. The noise is taken as though one more
    deal had swung a point, since a few deals may all miss a rare, large swing."""
    gaps, count = values - values[best], values.shape[1]
    noise = (gaps.var(axis=1) + 1 / count) / count
    trust = count / (count + PRIOR_DEALS)
    return trust * gaps.mean(axis=1) + (1 - trust) * (prior - prior[best]), np.sqrt(trust * noise)


def try_cards(
    policy: Policy, kinds: Mapping[int, Player], deals: Playouts, cards: Array, deadline: float
) -> Array:
    """Each card's value on each deal, where each seat plays from its own view, by its kind."""
    players = Players(1, kinds, {"style": lambda lines, rows: STYLES[lines.movers[rows] - VARIED]})

    def move(lines: Playouts) -> Array:
        if time.monotonic() > deadline:
            raise _OutOfTime
        return players.move(lines, lines.movers.clip(max=VARIED), np.empty(len(lines), np.int64))

    lines, critic = deals.copies(np.tile(np.arange(len(deals)), len(cards))), critic_of(policy)
    values = lines.look_ahead(cards.repeat(len(deals)), TRICKS if policy.critic else 13, move, critic)
    return values.reshape(len(cards), -1)
