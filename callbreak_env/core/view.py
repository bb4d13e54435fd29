"""What one seat knows, in readable form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from callbreak_env.arrays import Array, Observation, first_of
from callbreak_env.cards import CALLS, CARDS, STEPS, card_names, members
from callbreak_env.core.rows import Rows, decoded_rows
from callbreak_env.core.tables import stream_of
from callbreak_env.errors import whole_number
from callbreak_env.kernel.sampler import sample_one
from callbreak_env.rules import ALL_SWITCHES, REDEALS, Rules

MAX_SAMPLES = 1_000_000
_VIEWER = np.zeros(1, np.int64)


class Play(NamedTuple):
    seat: int
    card: int


def tricks_of(table: Any) -> tuple[tuple[Play, ...], ...]:
    """A table's finished tricks, then the current one, which may be empty."""
    count = max(table["step"] - CALLS, 0)
    plays = tuple(map(Play, table["players"][:count].tolist(), table["cards"][:count].tolist()))
    return tuple(plays[n : n + 4] for n in range(0, count + 1, 4))


@dataclass(frozen=True, repr=False)
class View:
    """One observation, decoded. The viewer is seat 0, and seats 1-3 follow it in play order.

    Get one from `View.from_observation(obs)` or `Game.view(seat)`.
    """

    hand: tuple[int, ...]
    calls: tuple[int | None, ...]  # None until made and visible
    won: tuple[int, ...]
    tricks: tuple[tuple[Play, ...], ...]  # the finished ones
    trick: tuple[Play, ...]  # the cards on the table
    lacks: tuple[tuple[int, ...], ...]  # by seat, the unseen cards that the play has ruled out
    unseen: tuple[int, ...]
    opener: int
    turn: int | None  # None once the match is over
    calling: bool
    totals: tuple[float, ...]  # in points, before any score_scale
    rounds_left: int  # after this one; -n in the nth extra round
    rules: Rules  # those that change decisions; `rounds` counts from this round
    legal_actions: tuple[int, ...]  # empty off turn
    rows: Rows = field(compare=False)

    def __repr__(self) -> str:
        trick, turn = card_names(card for _, card in self.trick), self.turn
        return (
            f"<View under {self.rules}: hand [{card_names(self.hand[::-1])}], trick [{trick}], "
            f"calls {self.calls}, won {self.won}, totals {self.totals}, {turn=}>"
        )

    @classmethod
    def from_observation(cls, obs: Mapping[str, Any] | Array) -> Self:
        """Decode one observation: the dict, or its vector alone."""
        state, version = decoded_rows(obs)
        if len(state) != 1:
            raise ValueError(f"a View shows one observation, not a batch of {len(state)}: index it first")
        table = state[0]
        *tricks, trick = tricks_of(table)
        unseen = ~(table["hand"][0] | np.bitwise_or.reduce(table["played"]))
        settings: dict[str, Any] = {name: bool(table[name]) for name in ALL_SWITCHES}
        settings["must_beat"] &= not settings["must_win"]
        settings["tiebreak"] = "extra_round" if table["extra_rounds"] else "shared"
        settings["overtricks"] = "tenth" if table["overtricks"] else "nothing"
        settings["redeal"] = REDEALS[table["redeal"]]
        settings |= {name: table[name] for name in ("rounds", "min_call", "max_call", "big_call_score")}
        return cls(
            hand=members(table["hand"][0]),
            calls=tuple(call or None for call in table["calls"].tolist()),
            won=tuple(table["won"].tolist()),
            tricks=tuple(tricks),
            trick=trick,
            lacks=tuple(members(cards & unseen) for cards in table["lacks"]),
            unseen=members(unseen),
            opener=int(table["opener"]),
            turn=int(table["turn"]) if table["step"] < STEPS else None,
            calling=bool(table["step"] < CALLS),
            totals=tuple((table["totals"] / 10).tolist()),
            rounds_left=int(table["rounds"] - 1 - table["round"]),
            rules=Rules(**settings),
            legal_actions=tuple(Rows(state, version).observe(_VIEWER)["action_mask"].nonzero()[1].tolist()),
            rows=Rows(state, version),
        )

    def observation(self) -> Observation:
        """The observation that this view came from."""
        return first_of(self.rows.observe(_VIEWER))

    def sample_hands(self, count: int = 1, seed: int | None = None) -> Array:
        """Draw the four hands as they may now be, uniformly over all that the play allows.

        Returns booleans shaped (count, 4 seats, 52 cards).
        """
        hands = np.empty((whole_number("count", count, 1, MAX_SAMPLES), 4), np.int64)
        sample_one(self.rows.state, 0, stream_of(seed), hands)
        held = np.unpackbits(hands.astype("<i8")[..., None].view(np.uint8), axis=-1, bitorder="little")
        return held[..., :CARDS].astype(np.bool_)
