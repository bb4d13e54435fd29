"""The browser's coach, run in Node, and a check of its reasons that shares no code with it.

The check reads each sentence back, and tests its claims on the plain rules of `reference.py`.
"""

import functools
import json
import re
import subprocess
from pathlib import Path

import reference
from browsing import SUB_PATH, write_site
from reference import SPADES, suit

from callbreak_env import make_bot
from callbreak_env.coach.advice import advice_at
from callbreak_env.records.record import to_line

NAMES = ["Asha", "Pasang", "Kiran", "Maya"]
SUITS = ["club", "diamond", "heart", "spade"]
RANKS = [*map(str, range(2, 11)), "jack", "queen", "king", "ace"]
CARDS = [f"the {rank} of {name}s" for name in SUITS for rank in RANKS]
# What each placeholder of a sentence matches, and the value that it stands for.
WORDS = {
    "card": {words: card for card, words in enumerate(CARDS)},
    "suit": {name + ending: number for number, name in enumerate(SUITS) for ending in ("s", "")},
    "seat": {name.lower(): seat for seat, name in enumerate(NAMES)},
    "n": {str(number): number for number in range(100)} | {"no": 0, "none": 0},
}


def coached(folder, files, jobs):
    """The review and the hints for each pair of a record and a seat."""
    write_site(folder, files | {"package.json": b'{"type": "module"}'})
    lines = "\n".join(json.dumps([json.loads(to_line(record)), seat, NAMES]) for record, seat in jobs)
    command = ["node", Path(__file__).with_name("coach.js"), folder / SUB_PATH]
    output = subprocess.check_output(command, input=lines, text=True)
    return [json.loads(line) for line in output.splitlines()]


@functools.lru_cache(1)
class Position:
    """A record's first round before a step, in the words that the claims need."""

    def __init__(self, record, step):
        match = reference.Match(record.rules, record.dealer)
        match.deal(record.deals[0])
        for action in record.actions[0][:step]:
            match.step(action)
        self.match, self.hand, self.legal = match, match.hands[match.turn], match.legal_actions()
        self.trick = [card for _, card in match.trick]
        self.best = reference.winning_card(self.trick) if self.trick else None
        self.behind = [match.after(match.turn, places) for places in range(1, 4 - len(self.trick))]
        self.unseen = [card for hand in match.hands if hand is not self.hand for card in hand]

    def mine(self, which):
        return [card for card in self.hand if suit(card) == which]

    def out(self, which):
        return [card for card in self.unseen if suit(card) == which]

    def may_hold(self, seat):
        return [card for card in self.unseen if card not in self.match.ruled_out[seat]]

    def led(self, card):
        return suit([*self.trick, card][0])

    def beats(self, card):
        return reference.winning_card([*self.trick, card]) == card

    def threats(self, card, seats=None):
        """The cards that would beat this one, and that a seat still to play may hold."""
        cards = {other for seat in seats or self.behind for other in self.may_hold(seat)}
        return [other for other in cards if reference.takes_the_lead(other, [*self.trick, card])]

    def sure(self, card):
        return self.beats(card) and not self.threats(card)

    def over(self, card):
        return [other for other in self.out(suit(card)) if other > card]

    def cheapest(self, card, quality):
        return card == min(other for other in self.legal if quality(other))

    def lowest(self, card):
        return self.cheapest(card, lambda other: suit(other) == suit(card))

    def can_trump(self, seat, card):
        """Whether the seat is still to play, is known to be out of the suit led, and may beat the card."""
        void = all(suit(other) != self.led(card) for other in self.may_hold(seat))
        return seat in self.behind and void and bool(self.threats(card, [seat]))

    def equal(self):
        live = [*self.unseen, self.best]
        same_suit = len(set(map(suit, self.legal))) == 1
        return same_suit and not set(range(self.legal[0], self.legal[-1])).intersection(live)


# Each sentence, and what must be true for it. `a` is the advised card, and `b` the one that was played.
CLAIMS = {
    "it is the only card that you may play": lambda p, a, b: p.legal == [a],
    "no card still in play lies between your choices, so they are equal": lambda p, a, b: p.equal(),
    "{card} is your cheapest sure winner": lambda p, a, b, c: c == a and p.cheapest(c, p.sure),
    "{seat} is out of {suit} and may (?:over)?trump {card}": lambda p, a, b, seat, s, c: (
        c == b and s == p.led(c) and p.can_trump(seat, c)
    ),
    "{card} is the highest {suit} left, and is wasted on this trick": lambda p, a, b, c, s: (
        c == b and s == suit(c) and not p.over(c) and not p.beats(c)
    ),
    "{card} spends a trump without winning the trick": lambda p, a, b, c: (
        c == b and suit(c) == SPADES and not p.beats(c)
    ),
    "you have no {suit}, and {card} is your cheapest trump that beats {card}": lambda p, a, b, s, c, best: (
        (c, suit(c), s, best) == (a, SPADES, p.led(c), p.best) and not p.mine(s) and p.cheapest(c, p.beats)
    ),
    "{card} cannot be beaten, and draws trumps while the others hold {n} spades?": lambda p, a, b, c, n: (
        (c, p.led(c), n) == (a, SPADES, len(p.out(SPADES))) and p.sure(c)
    ),
    "nobody can beat {card}": lambda p, a, b, c: c == a and p.sure(c),
    "{card} is the highest {suit} left, and nobody after you is known to be able to trump it": (
        lambda p, a, b, c, s: (
            (c, s) == (a, suit(c)) and not p.over(c) and not any(p.can_trump(seat, c) for seat in p.behind)
        )
    ),
    "the others hold only {n} {suit}, so somebody has none and may trump {card}": lambda p, a, b, n, s, c: (
        (c, s, n) == (b, suit(c), len(p.out(s))) and n < len(p.behind) and p.threats(c)
    ),
    "{card} cannot win this trick, and you hold a lower {suit}": lambda p, a, b, c, s: (
        (c, s) == (b, suit(c)) and not p.beats(c) and not p.lowest(c)
    ),
    "if {card} draws out {card}, {card} is the highest {suit} left": lambda p, a, b, c, top, heir, s: (
        c == a != heir and heir in p.mine(s) and p.over(heir) == [top] and top in p.threats(c)
    ),
    "{card} is still out, and can beat {card}": lambda p, a, b, top, c: c == b and top in p.threats(c),
    "{card} is the last guard of {card}, and {card} is still out": lambda p, a, b, c, honour, top: (
        c == b and sorted(p.mine(suit(c))) == [c, honour] and p.over(honour) == [top]
    ),
    "you have no {suit}, so {card} could trump one later": lambda p, a, b, s, c: (
        (c, suit(c)) == (b, SPADES) and not p.mine(s) and p.out(s)
    ),
    "{card} is your last {suit}, so after it you can trump {suit}": lambda p, a, b, c, s, again: (
        p.mine(s) == [c] == [a] and s == again != SPADES and p.mine(SPADES) and p.out(s)
    ),
    "{seat} is out of {suit} and may trump, so risk only a low {suit}": lambda p, a, b, seat, s, again: (
        s == again == suit(a) and p.can_trump(seat, a) and p.lowest(a)
    ),
    "{card} leaves you 1 {suit}, so you may soon trump {suit}": lambda p, a, b, c, s, again: (
        c == a and s == again == suit(c) != SPADES and len(p.mine(s)) == 2 and p.mine(SPADES)
    ),
    "{card} draws trumps: you hold {n}, and the other three hold {n} between them": lambda p, a, b, c, n, m: (
        (c, p.led(c), n, m) == (a, SPADES, len(p.mine(SPADES)), len(p.out(SPADES)))
    ),
    "you cannot beat {card}, so let your lowest {suit} go": lambda p, a, b, best, s: (
        best == p.best and not any(map(p.beats, p.legal)) and a == min(p.mine(s))
    ),
    "the players after you hold at most {n} {suit} above {card}": lambda p, a, b, n, s, c: (
        (c, s) == (a, suit(c)) and n == len(set(p.threats(c)) & set(p.over(c)))
    ),
    "{card} keeps {card} for a later trick": lambda p, a, b, c, kept: c == a < kept == max(p.mine(suit(c))),
    "{card} beats {card}": lambda p, a, b, c, best: (c, best) == (a, p.best) and p.beats(c),
    "{card} keeps your trumps? for later": lambda p, a, b, c: c == a and suit(c) != SPADES and p.mine(SPADES),
    "{card} leaves you {n} {suit}, and the others hold {n}": lambda p, a, b, c, n, s, m: (
        (c, s, n, m) == (a, suit(c), len(p.mine(s)) - 1, len(p.out(s)))
    ),
}
CALL = (
    "with {n} aces?, {n} kings? and {n} spades?, you make a call of {n} about {n}% of the time"
    "(?:, and {n} about {n}%)?"
)


GROUPS = {kind: f"({'|'.join(words)})" for kind, words in WORDS.items()}


def read(form, sentence):
    """The values in a sentence of this form, or None."""
    if not (found := re.fullmatch(form.format(**GROUPS), sentence)):
        return None
    kinds = re.findall(r"{(\w+)}", form)
    return [WORDS[kind][word] for kind, word in zip(kinds, found.groups(), strict=True) if word]


def true_claim(record, step, reason, advised, played=None):
    """The form of a reason if all that it says is true of its position, or else None."""
    position, sentence = Position(record, step), reason.lower().removesuffix(".")
    if numbers := read(CALL, sentence):
        forecast = advice_at(record.game(step).mover_view(), make_bot("hard")).forecast
        ranks, calls = [card % 13 for card in position.hand], numbers[3::2]
        held = [ranks.count(12), ranks.count(11), len(position.mine(SPADES))]
        chances = zip(calls, numbers[4::2], strict=True)
        near = all(abs(100 * sum(forecast[call:]) - percent) <= 1.01 for call, percent in chances)
        named = calls == [action - 51 for action in (played, advised) if action]
        return CALL if numbers[:3] == held and named and near else None
    sentence, _, need = sentence.partition(", and you need ")
    seat, match = position.match.turn, position.match
    if need and read("{n} more tricks?", need) != [match.calls[seat] - match.won[seat]]:
        return None
    for form, claim in CLAIMS.items():
        if (values := read(form, sentence)) is not None:
            return form if claim(position, advised, played, *values) else None
    return None


def reasons_in(coaching):
    """Each reason of a review and of its hints, as the arguments that `true_claim` takes after a record."""
    hints = [(hint["step"], hint["reason"], hint["action"]) for hint in coaching["hints"]]
    return hints + [
        (one["step"], one["reason"], one["better"], one["played"]) for one in coaching["mistakes"]
    ]
