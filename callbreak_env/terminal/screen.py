"""The terminal game's pictures, each at most 80 columns wide. The person sits in seat 0."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from callbreak_env.cards import RANKS, SUIT_SYMBOLS, parse_card
from callbreak_env.coach.advice import Advice
from callbreak_env.game.game import Game
from callbreak_env.render.text import round_text
from callbreak_env.rules import BIG_CALL, Rules

NAMES = ("You", "Pasang", "Kiran", "Maya")
_COLOURS = ("green", "yellow", "red", "bright_blue")  # by suit; each reads on dark and light
HELP = """\
Type a number to call, and a card to play it: QS, 10h, TH or ♥10.
Cards in [brackets] are legal. Enter alone plays your only legal card.
hint: what the hard bot would do   score: the score sheet   quit: save and leave"""


def card(number: int) -> Text:
    suit, rank = divmod(number, 13)
    return Text(RANKS[rank].replace("T", "10") + SUIT_SYMBOLS[suit], style=_COLOURS[suit])


def cards(numbers: Iterable[int]) -> Text:
    return Text(" ").join(map(card, sorted(numbers, reverse=True)))


def house_rules(rules: Rules) -> str:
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


def heading(game: Game) -> str:
    return f"{round_text(game)}, dealt by {NAMES[game.dealer] if game.dealer else 'you'}"


def hand(game: Game) -> Text:
    """Brackets mark the legal cards, so that the marks need no colour."""
    legal, line = game.legal_actions(), Text("Hand ")
    for number in sorted(game.hands[0], reverse=True):
        face = card(number)
        if number in legal:
            face = Text.assemble("[", face, "]", style="bold")
        line += Text(" ") + face
    return line


def progress(game: Game) -> str:
    return "Won/called  " + "   ".join(
        f"{name} {won}/{call}" for name, won, call in zip(NAMES, game.won, game.calls, strict=True)
    )


def hint(advice: Advice) -> Text:
    def move(action: int | str) -> Text:
        return card(parse_card(action)) if isinstance(action, str) else Text(f"call {action}")

    ranked = sorted(zip(advice.probabilities, advice.legal, strict=True), key=lambda pair: -pair[0])
    others = [move(action) + f" {chance:.0%}" for chance, action in ranked[:3] if chance >= 0.01]
    return Text.assemble(
        "Hint: ",
        move(advice.action),
        f", for about {advice.expected_tricks:.1f} tricks in all (",
        Text(", ").join(others),
        ")",
    )


def score_sheet(game: Game) -> Table:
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


def result(winners: Sequence[int]) -> str:
    if len(winners) > 1:
        return f"{' and '.join(NAMES[seat] for seat in winners)} share the match."
    return f"{NAMES[winners[0]]} won the match."
