"""The coach's judgement: the best move, and what each other one costs against it.

Cards go by the search, on deals that fit the play and the calls, with a known kind of player in the other
seats. Calls go by the policy's forecast and its prices. `engine/judgement.js` is its twin in the browser, so
a change here, in `lookahead` or in `deals` needs one there.
"""

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO
from callbreak_env.game.views import Views
from callbreak_env.kernel.bits import lowest, stronger, suit_cards, suit_of
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.moves import distinct_cards, seats_behind
from callbreak_env.policy.beliefs import EASY, NETWORK, NORMAL, unseen_cards
from callbreak_env.policy.calls import CALL_TEMPERATURE, OUTCOMES, call_prices
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.proofs import forced_tricks
from callbreak_env.search.deals import call_fit, deal, deal_odds, other_seats
from callbreak_env.search.lookahead import look_ahead, try_cards
from callbreak_env.search.playouts import Playouts

OPPONENTS = {"easy": EASY, "normal": NORMAL, "hard": NETWORK}
# By tricks left. A phone must review a round in a few seconds, and short playouts are cheap.
DEALS = (0, 0, 192, 192, 192, 128, 128, 96, 96, 64, 64, 64, 64, 64)
POOL = 8  # deals drawn for each one kept
# The share of the search's usual prior. With all of it, the coach is no stronger, and now and then advises a
# card that its own playouts show to be clearly worse.
TRUST = 0.5
LEAST_GAIN, ERRORS = 0.05, 2.5  # a card is clearly better if it gains so many points and standard errors
MATCH_SHARE = 0.7  # of a move's worth in a last round, which goes by the chance of winning the match
LEAST_COST = 0.15  # a move that loses fewer points is no mistake


@jit
def unseeded_deals(views: Array, count: int) -> Array:
    """`count` copies of each view with the other hands dealt. Each is one of `POOL` deals that the play
    allows, chosen in proportion to how well it fits the calls.

    Unlike `likely_deals` they are independent, so that their spread gives an honest standard error. Their
    generator is a linear congruential one, whose 32-bit arithmetic the browser has too."""
    deals = np.empty(len(views) * count, views.dtype)
    for at, view in enumerate(views):
        seats, cards, drawn, state = other_seats(view), unseen_cards(view), views[at : at + 1].copy(), 0
        odds, luck = deal_odds(view, seats, cards), np.empty(len(cards) + 1)
        for row in range(at * count, (at + 1) * count):
            total = 0.0
            for _ in range(POOL):
                for n in range(len(luck)):
                    state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
                    luck[n] = state / 2**32
                deal(drawn[0], seats, cards, odds, luck, None, None)
                fit = 1.0
                for seat in seats:
                    fit *= call_fit(drawn[0], seat, drawn[0].hand[seat])
                total += fit
                if luck[-1] * total < fit:
                    deals[row] = drawn[0]
    return deals


@jit
def natural_cards(views: Array, cards: Array) -> Array:
    """The lowest card of each one's suit that does the same to the trick: loses it, or wins it last."""
    natural = cards.copy()
    for row, table in enumerate(views):
        if table.trick:
            alike, winners = distinct_cards(table) & suit_cards(suit_of(cards[row])), stronger(table.best)
            if not winners >> cards[row] & 1:
                natural[row] = lowest(alike)
            elif not seats_behind(table):
                natural[row] = lowest(alike & winners)
    return natural


def stages(views: Views) -> Array:
    """By tricks left, and negative in a last round. A `Trial` takes views of one stage."""
    state, left = views.state, views.tricks_left
    signed: Array = np.where(state["round"] + 1 < state["rounds"], left, -left)
    return signed


def in_hundredths(points: Array) -> Array:
    """Halves go up, whichever way the arithmetic has erred."""
    rounded: Array = np.floor(100 * points + 0.500001) / 100
    return rounded


def charged(view: Views, losses: Array) -> Array:
    """Times a lone view's `score_scale`, and 0 for a loss that is no mistake."""
    return np.where(losses >= LEAST_COST, (losses * view.state["score_scale"][0]).round(2), 0.0)


class Trial:
    """The deals on which the cards of some views are tried. The mover's later cards are the rollout
    network's."""

    def __init__(self, views: Views, opponents: str) -> None:
        stage = int(stages(views)[0])
        self.views, self.deals = views, DEALS[abs(stage)]
        state = unseeded_deals(views.state, self.deals)
        kinds = np.where(np.arange(4) == state["turn"][:, None], NETWORK, OPPONENTS[opponents])
        self._lines = Playouts(state, kinds, MATCH_SHARE * (stage < 0))

    def guess(self, rows: Array, start: int, stop: int) -> Playouts:
        return self._lines.copies((self.deals * rows[:, None] + np.arange(start, stop)).ravel())

    def losses(self, rows: Array, cards: Array) -> Array:
        """The points that each of a row's `cards` clearly loses against its first, on all the deals, or 0."""
        values = try_cards(self.guess(rows, 0, self.deals), cards)
        gaps = values[:, :1] - values
        errors = np.sqrt((gaps.var(axis=2) + 1 / self.deals) / self.deals)  # as in `look_ahead`
        losses = in_hundredths(gaps.mean(axis=2))
        return np.where((losses >= LEAST_GAIN) & (losses > ERRORS * errors), losses, 0.0)

    def best(self, logits: Array) -> Array:
        """The search's card, or the natural one in its place unless that is clearly worse."""
        found = look_ahead(self.views, TRUST * logits, self.guess, self.deals)
        natural: Array = natural_cards(self.views.state, found)
        if len(rows := np.flatnonzero(natural != found)):
            worse = rows[self.losses(rows, np.stack([found, natural], axis=1)[rows])[:, 1] > 0]
            natural[worse] = found[worse]
        return natural


def call_worths(views: Views, policy: Policy) -> tuple[Array, Array]:
    """Each view's calls, filled out with -1, and their worth in points. The forecast is first made sure of
    the tricks that the hand wins by force."""
    actions, _, forecast = policy.judge(views)
    forced = [forced_tricks(hand) for hand in views.state["hand"][np.arange(len(views)), views.turn]]
    won = np.maximum(np.arange(OUTCOMES), np.array(forced)[:, None])
    prices = call_prices(np, policy.encoder.encode(views).positions, MATCH_SHARE)
    worths = CALL_TEMPERATURE * (forecast[:, None] @ np.take_along_axis(prices, won[..., None], 1))[:, 0]
    offered = np.take_along_axis(worths.astype(float), (actions - CALL_ZERO).clip(1) - 1, 1)
    return actions, np.where(actions >= 0, offered, -np.inf)
