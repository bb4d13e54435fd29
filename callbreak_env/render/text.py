"""A game as plain text, and a record in words: the whole match, or one position of it."""

import unicodedata
from collections.abc import Iterable, Iterator

from callbreak_env.cards import CALL_ZERO, CARDS, RANKS, STEPS, SUIT_SYMBOLS, card_name
from callbreak_env.game.game import Game
from callbreak_env.game.views import Play
from callbreak_env.records import Record


def printable(text: str) -> str:
    """Someone's text with its control characters spelled out, so that it cannot steer a terminal."""
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in unsafe else char for char in text)


def hand_text(cards: Iterable[int]) -> str:
    ordered = sorted(cards, reverse=True)
    suits = {
        suit: "".join(RANKS[card % 13] for card in ordered if card // 13 == suit) for suit in (3, 2, 1, 0)
    }
    return " ".join(SUIT_SYMBOLS[suit] + ranks for suit, ranks in suits.items() if ranks)


def trick_text(plays: Iterable[Play]) -> str:
    return ", ".join(f"{card_name(card)} by {seat}" for seat, card in plays) or "-"


def round_text(game: Game) -> str:
    extra = game.round + 1 - game.rules.rounds
    return f"Extra round {extra}" if extra > 0 else f"Round {game.round + 1} of {game.rules.rounds}"


def call_text(game: Game, seat: int, viewer: int | None) -> str:
    """A seat's call as `viewer` knows it."""
    call, secret = game.calls[seat], game.rules.hidden_calls and game.calling and viewer not in (None, seat)
    return "-" if call is None else "?" if secret else str(call)


def winners_text(game: Game) -> str:
    return f"Won by seat {' and '.join(map(str, game.winners))}"


def as_text(game: Game, viewer: int | None) -> str:
    """The table as `viewer` sees it. None shows every hand."""
    lines = [f"{round_text(game)}, dealt by seat {game.dealer}"]
    lines.append("  seat  call  won   total  hand")
    for seat, hand in enumerate(game.hands):
        cards = hand_text(hand) if viewer in (None, seat) else f"{len(hand)} cards"
        lines.append(
            f"{'>' if seat == game.turn else ' '} {seat:4}  {call_text(game, seat, viewer):>4}  "
            f"{game.won[seat]:3}  {game.totals[seat]:6.1f}  {cards}"
        )
    lines.append(f"Last trick: {trick_text(game.tricks[-1] if game.tricks else ())}")
    if game.over:
        lines.append(winners_text(game))
    else:
        lines.append(f"On the table: {trick_text(game.trick)}")
    return "\n".join(line.rstrip() for line in lines)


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
