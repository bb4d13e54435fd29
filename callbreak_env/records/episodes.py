"""One seat's part in a record, step by step as the one-seat env gives it."""

from typing import NamedTuple

import numpy as np

from callbreak_env.arrays import Observation
from callbreak_env.game.views import option_of, version_for
from callbreak_env.records.record import Record


class Episode(NamedTuple):
    observations: Observation  # with a row more than the actions, unless the seat was never in turn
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
    match = record.replay(reward)
    actions, others = match.actions, match.actions[match.turn[:-1] != seat]
    steps = np.flatnonzero((match.turn == seat) & ~match.over & (match.round < len(record.deals)))
    if observation == "options":
        offered = match.options()[0][:-1]
        actions, is_lowest = option_of(offered, actions), (offered == actions[:, None]).any(axis=1)
        if not is_lowest[match.turn[:-1] == seat].all():
            game = record.game(0)
            for move, index in zip(record.moves, actions, strict=True):
                game.step(game.mover_view().options()[0][0, index] if game.turn == seat else move)
            match = Record.from_game(game).replay(reward)
        chosen = match.options()[1][steps] > 1
        chosen[13:14] |= not chosen[:13].any()  # a first round that is all forced has its last card as a step
        steps = steps[chosen]
    shown = np.append(steps, len(actions)) if (over := bool(match.over[-1])) else steps
    rows = match.at(shown, version_for([record.rules], observation_version), history)
    seen, options = rows.empty(observation, history)
    rows.write(np.full(len(shown), seat), seen, options)
    rewards = match.rewards(seat, shown)[:-1]
    return Episode(seen, actions[shown[:-1]].tolist(), rewards.tolist(), over, others.tolist())
