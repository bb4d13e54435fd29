"""A record in words: the whole match, or one position of it."""

from collections.abc import Iterator

from callbreak_env.cards import CALL_ZERO, CARDS, STEPS, card_name
from callbreak_env.game.game import Game
from callbreak_env.records import Record
from callbreak_env.render.text import (
    as_text,
    call_text,
    hand_text,
    printable,
    round_text,
    trick_text,
    winners_text,
)


def _heading(record: Record) -> str:
    seats = ", ".join(f"{seat} {printable(name)}" for seat, name in enumerate(record.players))
    return f"Seats: {seats}. Rules: {record.rules}"


def _sheet(game: Game) -> str:
    """The scores of the round that has just ended."""
    last = game.history[-1]
    rows = zip(last.calls, last.won, last.points, game.totals, strict=True)
    return "\n".join(
        f"  Seat {seat} called {call:2}, won {won:2}: {points:+5.1f}, total {total:5.1f}"
        for seat, (call, won, points, total) in enumerate(rows)
    )


def transcript(record: Record, viewer: int | None) -> str:
    """Every deal, call, trick and score. Only `viewer`'s hands are listed, or for None everyone's."""
    game = record.game(0)
    lines = [_heading(record)]
    for actions in record.actions:
        lines += ["", *_tell_round(game, actions, viewer)]
    return "\n".join([*lines, "", winners_text(game) if game.over else "The match is unfinished"])


def _tell_round(game: Game, actions: tuple[int, ...], viewer: int | None) -> Iterator[str]:
    yield f"{round_text(game)}, dealt by seat {game.dealer}"
    yield from (f"  Seat {s}: {hand_text(hand)}" for s, hand in enumerate(game.hands) if viewer in (None, s))
    callers = []
    for action in actions[:4]:
        callers.append(game.turn or 0)
        game.step(action)
    yield "  Calls: " + (", ".join(f"{call_text(game, seat, viewer)} by {seat}" for seat in callers) or "-")
    for action in actions[4:]:
        game.step(action)
    finished = len(actions) == STEPS
    for number, trick in enumerate(game.history[-1].tricks if finished else (*game.tricks, game.trick), 1):
        if trick:
            yield f"  Trick {number:2}: {trick_text(trick)}"
    if finished:
        yield _sheet(game)


def position(record: Record, moves: int, viewer: int | None) -> str:
    """The table after `moves` moves, with the move that led to it."""
    game, news = record.game(max(moves - 1, 0)), "The cards are dealt"
    if moves:
        seat, action = game.turn, record.moves[moves - 1]
        game.step(action)
        if action < CARDS:
            news = f"Seat {seat} played {card_name(action)}"
        else:
            secret = call_text(game, seat or 0, viewer) == "?"
            news = f"Seat {seat} called" + ("" if secret else f" {action - CALL_ZERO}")
        if moves % STEPS == 0:
            news += f", which ended round {moves // STEPS}:\n{_sheet(game)}"
    return f"{_heading(record)}\n\n{as_text(game, viewer)}\n\nMove {moves} of {len(record.moves)}. {news}"
