"""A match in the terminal, at most 80 columns wide: one person, in seat 0, against Pasang, Kiran and Maya."""

import re
import time
import unicodedata
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from callbreak_env.bots import Bot, player_for
from callbreak_env.cards import CALL_ZERO, CARDS, RANKS, SUIT_SYMBOLS, call_action, parse_card
from callbreak_env.coach.advice import Advice, advice_at
from callbreak_env.game.game import Game
from callbreak_env.game.players import Players
from callbreak_env.render.text import round_text
from callbreak_env.rules import BIG_CALL, Rules

NAMES = ("You", "Pasang", "Kiran", "Maya")
_COLOURS = ("green", "yellow", "red", "bright_blue")  # by suit; each reads on dark and light
HELP = """\
Type a number to call, and a card to play it: QS, 10h, TH or ♥10.
Cards in [brackets] are legal. Enter alone plays your only legal card.
hint: what the coach would do   score: the score sheet   quit: save and leave"""


class Match:
    """`game`, with the person in seat 0 and `bots` in seats 1-3. `pause` is seconds before a bot's move.
    The coach is told their `level`."""

    def __init__(
        self, game: Game, bots: Sequence[Bot], console: Console, pause: float, level: str = "hard"
    ) -> None:
        self.game, self.console, self.pause, self.level = game, console, pause, level
        self._players = Players(None, dict(enumerate(map(player_for, bots), 1)), streams={})

    def play(self) -> None:
        """Play to the end. Raises EOFError if the person quits, or the input ends."""
        game, say = self.game, self.console.print
        say(_house_rules(game.rules), HELP, sep="\n\n")
        while (seat := game.turn) is not None:
            if not any(game.calls):
                say()
                self.console.rule(_heading(game))
            if seat == 0:
                action = self._ask()
            else:
                action = self._players.ask(seat, game.mover_view()).item()
                time.sleep(self.pause)
            number = game.round
            game.step(action)
            self._tell(seat, int(action), round_over=game.over or game.round != number)
        say(_result(game.winners), style="bold")

    def _tell(self, seat: int, action: int, round_over: bool) -> None:
        game, say = self.game, self.console.print
        if action >= CARDS:
            secret = game.rules.hidden_calls and seat
            say(f"  {NAMES[seat]:7}{'has called' if secret else f'called {action - CALL_ZERO}'}")
            if not game.calling:
                self._begin_trick()
            return
        say(Text.assemble(f"  {NAMES[seat]:7}", _card_face(action)))
        if round_over:
            last, before = game.history[-1], [trick[0].seat for trick in game.history[-1].tricks[1:]]
            winner = next(seat for seat in range(4) if last.won[seat] > before.count(seat))
            say(f"  {NAMES[winner]} won the trick.", _score_sheet(game))
        elif not game.trick:
            say(f"  {NAMES[game.turn or 0]} won the trick.")
            self._begin_trick()

    def _begin_trick(self) -> None:
        title = Text(f"\nTrick {len(self.game.tricks) + 1:<4}", style="bold")
        self.console.print(title, Text(_progress(self.game), style="dim"), sep="")

    def _ask(self) -> int:
        game, say = self.game, self.console.print
        say(_hand(game))
        while True:
            prompt = (
                f"Your call, {game.rules.min_call} to {game.rules.max_call}> "
                if game.calling
                else "Your card> "
            )
            typed = unicodedata.normalize("NFKC", input(prompt)).strip("\ufeff\u200b \t\r").lower()
            if typed in ("quit", "exit"):  # not "q", which may be half of a queen
                raise EOFError
            if typed in ("help", "?"):
                say(HELP)
            elif typed in ("score", "scores"):
                say(_score_sheet(game))
            elif typed == "hint":
                say(_hint(advice_at(game.mover_view(), player_for("coach"), True, self.level)))
            else:
                try:
                    return self._call(typed) if game.calling else self._card(typed)
                except ValueError as error:
                    say(Text.assemble(*error.args))

    def _call(self, typed: str) -> int:
        number = re.fullmatch(r"(?:call|bid)?\s*(\d{1,2})", typed)
        least, most = self.game.rules.min_call, self.game.rules.max_call
        if not number or not least <= int(number[1]) <= most:
            raise ValueError(f"Call a number from {least} to {most}, or type help.")
        return call_action(int(number[1]))

    def _card(self, typed: str) -> int:
        legal = self.game.legal_actions()
        if not typed and len(legal) == 1:
            return legal[0]
        try:
            card = parse_card(typed.removeprefix("play"))
        except ValueError:
            what = f"{typed!r:.24} is not a card. " if typed else ""
            raise ValueError(f"{what}Type one like QS or 10h, or type help.") from None
        if card not in legal:
            reason = self.game.broken_rule(card)
            raise ValueError("Not ", _card_face(card), f": {reason}. Play one of ", _card_faces(legal))
        return card


def _card_face(number: int) -> Text:
    suit, rank = divmod(number, 13)
    return Text(RANKS[rank].replace("T", "10") + SUIT_SYMBOLS[suit], style=_COLOURS[suit])


def _card_faces(numbers: Iterable[int]) -> Text:
    return Text(" ").join(map(_card_face, sorted(numbers, reverse=True)))


def _house_rules(rules: Rules) -> str:
    big_score = rules.big_call_score * rules.score_scale
    said = {
        "Spades are trumps. Follow suit if you can.": True,
        "In the suit led, beat the winning card if you can.": rules.must_beat and not rules.must_win,
        "Play a card that takes the lead if you can.": rules.must_win,
        "Out of the suit led, you must play a spade.": rules.must_trump,
        "Out of the suit led, trump if that takes the lead.": rules.trump_to_win and not rules.must_win,
        "The first trick may not be led with a spade.": rules.no_spade_opening,
        "Extra tricks score nothing.": rules.overtricks == "nothing",
        f"A call of {BIG_CALL} or more scores {big_score} if it is made.": big_score,
        "A hand with no spade is dealt again.": rules.redeal in ("no_spade", "either"),
        "A hand with no jack, queen, king or ace is dealt again.": rules.redeal in ("no_face", "either"),
        "Calls stay hidden until all four are made.": rules.hidden_calls,
        "A tie for first is played off.": rules.tiebreak == "extra_round",
    }
    return "\n".join(sentence for sentence, holds in said.items() if holds)


def _heading(game: Game) -> str:
    return f"{round_text(game)}, dealt by {NAMES[game.dealer] if game.dealer else 'you'}"


def _hand(game: Game) -> Text:
    """Brackets mark the legal cards, so that the marks need no colour."""
    legal, line = game.legal_actions(), Text("Hand ")
    for number in sorted(game.hands[0], reverse=True):
        face = _card_face(number)
        if number in legal:
            face = Text.assemble("[", face, "]", style="bold")
        line += Text(" ") + face
    return line


def _progress(game: Game) -> str:
    return "Won/called  " + "   ".join(
        f"{name} {won}/{call}" for name, won, call in zip(NAMES, game.won, game.calls, strict=True)
    )


def _hint(advice: Advice) -> Text:
    def move(action: int | str) -> Text:
        return _card_face(parse_card(action)) if isinstance(action, str) else Text(f"call {action}")

    costly = [(cost, action) for cost, action in zip(advice.costs or (), advice.legal, strict=True) if cost]
    hint = Text.assemble(
        "Hint: ", move(advice.action), f", for about {advice.expected_tricks:.1f} tricks in all"
    )
    losses = [move(action) + f" loses {cost:.1f}" for cost, action in sorted(costly)[:3]]
    return Text.assemble(hint, " (", Text(", ").join(losses), ")") if losses else hint


def _score_sheet(game: Game) -> Table:
    digits = 0 if game.rules.score_scale % 10 == 0 else 1
    sheet = Table("Round", box=box.SIMPLE_HEAD, caption="won/called and points")
    for name in NAMES:
        sheet.add_column(name, justify="right")
    for number, past in enumerate(game.history, 1):
        cells = zip(past.won, past.calls, past.points, strict=True)
        sheet.add_row(
            str(number),
            *(
                Text(f"{won}/{call} {points:5.{digits}f}", style="red" if points < 0 else "")
                for won, call, points in cells
            ),
        )
    sheet.add_row("Total", *(f"{total:.{digits}f}" for total in game.totals), style="bold")
    return sheet


def _result(winners: Sequence[int]) -> str:
    if len(winners) > 1:
        return f"{' and '.join(NAMES[seat] for seat in winners)} share the match."
    return f"{NAMES[winners[0]]} won the match."
