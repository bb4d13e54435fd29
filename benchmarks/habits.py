"""Whether one round's habits tell rule-based players from networks, for players that did not shape them.

python benchmarks/results.py habits
"""

import contextlib
import runpy
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest import mock

import numpy as np
from parts import part

from callbreak_env import BatchEnv, View, make_bot
from callbreak_env.bots import Bot
from callbreak_env.cards import call_action
from callbreak_env.game.views import Views
from callbreak_env.heuristics.varied import varied_moves

SEED = 9001
SPADES = 3
RIDGE = 1e-4
Player = Callable[[dict[str, np.ndarray]], np.ndarray]


def suits_of(cards: tuple[int, ...]) -> list[list[int]]:
    """The side suits, shortest first; or the spades, if there is nothing else."""
    suits = [[card for card in cards if card // 13 == suit] for suit in range(SPADES)]
    return sorted(filter(None, suits), key=len) or [list(cards)]


def winners_of(view: View) -> list[int]:
    def power(card: int) -> int:
        return card % 13 + 26 * (card // 13 == SPADES) + 13 * (card // 13 == view.trick[0].card // 13)

    return [card for card in view.legal_actions if power(card) > max(power(play.card) for play in view.trick)]


def is_best(view: View, card: int) -> bool:
    return not any(other > card and other // 13 == card // 13 for other in view.unseen)


def lowest_of(cards: tuple[int, ...]) -> int:
    return min(cards, key=lambda card: (card // 13 == SPADES, card % 13))


def whist(view: View) -> int:
    """Cash a winner, or lead the fourth best of the longest suit. Second hand low, third hand high."""
    cards, suits = view.legal_actions, suits_of(view.legal_actions)
    if not view.trick:
        return next((suit[-1] for suit in suits if is_best(view, suit[-1])), suits[-1][-4:][0])
    if not (winners := winners_of(view)):
        return lowest_of(cards)
    if len(view.trick) == 3 or winners[0] // 13 != view.trick[0].card // 13:
        return winners[0]
    return winners[-1] if len(view.trick) == 2 or is_best(view, winners[-1]) else cards[0]


def greedy(view: View) -> int:
    """Lead the highest card, spades too, and take every trick with the highest that follows suit."""
    cards = view.legal_actions
    if not view.trick:
        return max(cards, key=lambda card: card % 13)
    if not (winners := winners_of(view)):
        return lowest_of(cards)
    return winners[-1] if winners[0] // 13 == view.trick[0].card // 13 else winners[0]


def ruffer(view: View) -> int:
    """Empty the shortest suit, by leads and by discards, and win every trick as cheaply as possible."""
    short = suits_of(view.legal_actions)[0]
    if not view.trick:
        return short[-1] if is_best(view, short[-1]) else short[0]
    return (winners_of(view) or short)[0]


def miser(view: View) -> int:
    """Cash winners and take tricks until the call is made, and then throw the lowest card."""
    cards = view.legal_actions
    if view.won[0] >= (view.calls[0] or 0):
        return lowest_of(cards)
    if not view.trick:
        return next((card for card in cards if is_best(view, card)), lowest_of(cards))
    winners = winners_of(view)
    return (
        next((card for card in winners if is_best(view, card)), winners[0]) if winners else lowest_of(cards)
    )


def trumper(view: View) -> int:
    """Lead winners, spades first, or else the lowest of the longest suit. Win with the cheapest sure card."""
    cards, suits = view.legal_actions, suits_of(view.legal_actions)
    if not view.trick:
        return next((card for card in cards[::-1] if is_best(view, card)), suits[-1][0])
    if not (winners := winners_of(view)):
        return suits[0][0]
    if len(view.trick) == 3 or winners[0] // 13 != view.trick[0].card // 13:
        return winners[0]
    return next((card for card in winners if is_best(view, card)), cards[0])


def forcer(view: View) -> int:
    """Lead a singleton, an ace, or the second highest of the longest suit to force its honours out. Always
    cover the card that is winning, as cheaply as possible."""
    cards, suits = view.legal_actions, suits_of(view.legal_actions)
    if view.trick:
        return (winners_of(view) or [lowest_of(cards)])[0]
    if len(suits[0]) == 1:
        return suits[0][0]
    return next((suit[-1] for suit in suits if suit[-1] % 13 == 12), suits[-1][-2])


def by_the_book(play: Callable[[View], int]) -> Player:
    """Each calls a trick for every 4.5 high-card points, and for each spade past the third."""

    def move(view: View) -> int:
        if not view.calling:
            return play(view)
        points = sum(max(card % 13 - 8, 0) for card in view.hand)
        spades = sum(card // 13 == SPADES for card in view.hand)
        return call_action(min(max(int(points / 4.5) + max(spades - 3, 0), 1), 13))

    return lambda obs: np.array([move(View.from_observation(row)) for row in obs["observation"]])


def varied(tables: int) -> Player:
    """Each table has one style, which is the harder case."""
    return lambda obs: varied_moves(Views.from_observation(obs), np.arange(tables))


def trained_by(example: str, steps: int, seed: int) -> Bot:
    main = runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{example}.py"))["main"]
    with mock.patch("callbreak_env.evaluate") as evaluate, contextlib.redirect_stdout(sys.stderr):
        evaluate.return_value.margin = 0.0
        main(steps, seed)
    return evaluate.call_args.args[0]  # the bot that the example would evaluate last


def habits_of(player: Player, tables: int, seed: int) -> np.ndarray:
    """The mean habits of the other three seats, as the opener of the second round is shown them."""
    env = BatchEnv(tables, history=True)
    now = env.reset(seed=seed)
    for _ in range(56):
        now = env.step(player(now.obs))
    return now.obs["habits"].mean(axis=1, dtype=np.float64)


def classifier(rule_based: np.ndarray, networks: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method, with the two kinds weighted alike. The evidence is the same in
    every row, and so gives the intercept."""
    rows, weights = np.vstack([-rule_based, networks]), np.zeros(networks.shape[1])
    shares = np.concatenate([np.full(len(kind), 1 / len(kind)) for kind in (rule_based, networks)])
    for _ in range(10):
        errors = 1 / (1 + np.exp(rows @ weights))
        curvature = rows.T * shares * errors * (1 - errors) @ rows + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, rows.T @ (shares * errors) - RIDGE * weights)
    return weights


def fitted_on(kinds: Iterable[Iterable[Player]], tables: int) -> np.ndarray:
    return classifier(*(np.vstack([habits_of(player, tables, SEED) for player in kind]) for kind in kinds))


def section(brief: bool = False) -> str:
    tables, steps = (4, 1) if brief else (1000, 2_500_000)
    chosen_on = (
        (varied(tables), make_bot("normal").act, *map(by_the_book, (whist, greedy, ruffer))),
        (make_bot("hard-v1").act, trained_by("plain_ppo", steps, 1).act),
    )
    held_out = {
        "Rule-based": {
            "`easy`": make_bot("easy").act,
            **{f"The script's `{play.__name__}`": by_the_book(play) for play in (miser, trumper, forcer)},
        },
        "Network": {
            **{f"`{spec}`": make_bot(spec).act for spec in ("hard", "hard:pasang", "hard:kiran")},
            "`hard` at temperature 1": make_bot("hard", SEED, temperature=1).act,
            f"`batch_self_play.py`, {steps:,} steps": trained_by("batch_self_play", steps, 2).act,
        },
    }
    fits = np.c_[
        fitted_on(chosen_on, tables), fitted_on([each.values() for each in held_out.values()], tables)
    ]
    rows, means = [], []
    for kind, players in held_out.items():
        said = [habits_of(player, tables, SEED + 1) @ fits > 0 for player in players.values()]
        right = (np.array(said) == (kind == "Network")).mean(axis=1)
        rows += [(kind, name, f"{a:.1%}", f"{b:.1%}") for name, (a, b) in zip(players, right, strict=True)]
        means.append(right.mean(axis=0))
    rows.append(("Both", "The mean of the two kinds", *(f"{share:.1%}" for share in np.mean(means, axis=0))))
    method = (
        "How often a linear classifier tells a table's kind from its habits after one round, at "
        f"{tables:,} tables of each player. None of them had a part in choosing the habits. The first "
        "classifier has met only those that did: `varied`, `normal`, three other rule bots, `hard-v1` and "
        f"{steps:,} steps of `plain_ppo.py`. The second is fitted on the players below, on other deals."
    )
    return part("Habits", method, ("Kind", "Player", "Fitted on others", "Fitted on these"), rows)
