"""One seat's part in a record, step by step as the one-seat env gives it."""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Observation
from callbreak_env.game.game import Game
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import option_of
from callbreak_env.records.record import Record


class Episode(NamedTuple):
    observations: list[Observation]  # one more than the actions, unless the seat was never in turn
    actions: list[int]
    rewards: list[float]
    terminated: bool  # or else it is truncated
    others: list[int]  # the other seats' moves, in order


def episode_of(
    record: Record,
    seat: int,
    reward: str = "score",
    observation: str = "dict",
    observation_version: int | None = None,
    history: bool = False,
) -> Episode:
    """The settings are the env's. An unfinished match ends at the seat's last turn, as what came of a move
    made there is unknown.

    In the options view a forced move takes no step, and the seat plays the lowest of touching cards. That
    changes no trick, so the others' moves stay legal."""
    tables = Tables(None, record.rules, reward, observation_version=observation_version)
    tables.reset(0, {"hands": record.deals, "dealer": record.dealer})
    game, by_option = Game.at(tables), observation == "options"
    recorded = game.clone()  # with the very cards that were played
    seen, actions, rewards, others = list[Observation](), list[int](), list[float](), list[int]()

    def observe() -> Observation:
        if by_option:
            return game.observe_options(seat, history)[0]
        return game.observe(seat, history, observation == "packed")

    def is_a_step() -> bool:
        """Every episode has one, even if its whole first round is forced."""
        forced = by_option and tables.options()[1][0] == 1
        return not forced or (not seen and len(game.hands[seat]) == 1)

    for move in record.moves:
        action = played = move
        if game.turn != seat:
            others.append(move)
        else:
            if by_option:
                action = option_of(recorded.mover_view().options()[0], np.array([move])).item()
                played = int(tables.options()[0][0, action])
            if is_a_step():
                seen.append(observe())
                actions.append(action)
                rewards.append(0.0)
        paid = game.step(played)
        if by_option:
            recorded.step(move)
        if rewards:
            rewards[-1] += paid[seat]
    if game.over or (game.turn == seat and game.round < len(record.deals) and is_a_step()):
        seen.append(observe())
    steps = max(len(seen) - 1, 0)
    return Episode(seen, actions[:steps], rewards[:steps], game.over, others)
