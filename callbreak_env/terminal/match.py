"""The terminal game's turns: the bots' moves, and what the person types."""

import re
import time
import unicodedata
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.text import Text

from callbreak_env.bots import Bot, ask, make_bot
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.cards import CALL_ZERO, CARDS, call_action, parse_card
from callbreak_env.coach.advice import advice_at
from callbreak_env.game.game import Game
from callbreak_env.terminal import screen
from callbreak_env.terminal.screen import NAMES


class Match:
    """`game`, with the person in seat 0 and `bots` in seats 1-3. `pause` is seconds before a bot's move."""

    def __init__(self, game: Game, bots: Sequence[Bot], console: Console, pause: float) -> None:
        self.game, self.bots, self.console, self.pause = game, bots, console, pause
        self._tracker = SeatTracker(1)

    def play(self) -> None:
        """Play to the end. Raises EOFError if the person quits, or the input ends."""
        game, say = self.game, self.console.print
        say(screen.house_rules(game.rules), screen.HELP, sep="\n\n")
        while (seat := game.turn) is not None:
            if not any(game.calls):
                say()
                self.console.rule(screen.heading(game))
            if seat == 0:
                action = self._ask()
            else:
                action = self._move_of(self.bots[seat - 1])
                time.sleep(self.pause)
            number = game.round
            game.step(action)
            self._tell(seat, int(action), round_over=game.over or game.round != number)
        say(screen.result(game.winners), style="bold")

    def _move_of(self, bot: Bot) -> int:
        view = self.game.mover_view()
        return int(ask(bot, view, False, seats=self._tracker.seats_for(bot, np.zeros(1, np.int64), view))[0])

    def _tell(self, seat: int, action: int, round_over: bool) -> None:
        game, say = self.game, self.console.print
        if action >= CARDS:
            secret = game.rules.hidden_calls and seat
            say(f"  {NAMES[seat]:7}{'has called' if secret else f'called {action - CALL_ZERO}'}")
            if not game.calling:
                self._begin_trick()
            return
        say(Text.assemble(f"  {NAMES[seat]:7}", screen.card(action)))
        if round_over:
            last, before = game.history[-1], [trick[0].seat for trick in game.history[-1].tricks[1:]]
            winner = next(seat for seat in range(4) if last.won[seat] > before.count(seat))
            say(f"  {NAMES[winner]} won the trick.", screen.score_sheet(game))
        elif not game.trick:
            say(f"  {NAMES[game.turn or 0]} won the trick.")
            self._begin_trick()

    def _begin_trick(self) -> None:
        title = Text(f"\nTrick {len(self.game.tricks) + 1:<4}", style="bold")
        self.console.print(title, Text(screen.progress(self.game), style="dim"), sep="")

    def _ask(self) -> int:
        game, say = self.game, self.console.print
        say(screen.hand(game))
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
                say(screen.HELP)
            elif typed in ("score", "scores"):
                say(screen.score_sheet(game))
            elif typed == "hint":
                say(screen.hint(advice_at(game.mover_view(), make_bot("hard"))))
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
            raise ValueError("Not ", screen.card(card), f": {reason}. Play one of ", screen.cards(legal))
        return card
