"""The browser's coach, run in Node, and a reader of its reasons that shares no code with it.

The reader gives each sentence the meaning that a player would, and tests it on the whole position under the
plain rules of `reference.py`. "Wins" must hold however the unseen cards lie, "may" and "could" need a deal
that fits all the play, "highest" counts every hand and the table, and a playout's figure is found again.
"""

import functools
import json
import random
import re
import subprocess
from pathlib import Path

import numba
import numpy as np
import reference
from browsing import SUB_PATH, write_site
from playing import long_in_spades, random_rules
from reference import SPADES, suit

from callbreak_env import Game, make_bot
from callbreak_env.coach.advice import advice_at
from callbreak_env.coach.costs import cost_deals
from callbreak_env.kernel.careful import play_out
from callbreak_env.kernel.table import play
from callbreak_env.records import Record
from callbreak_env.records.record import to_line

NAMES = ["Asha", "Pasang", "Kiran", "Maya"]
SUITS = ["club", "diamond", "heart", "spade"]
RANKS = [*map(str, range(2, 11)), "jack", "queen", "king", "ace"]


def coached(folder, files, jobs, every_pair=False):
    """The review and the hints for each pair of a record and a seat."""
    write_site(folder, files | {"package.json": b'{"type": "module"}'})
    lines = [json.dumps([json.loads(to_line(record)), seat, NAMES, every_pair]) for record, seat in jobs]
    command = ["node", Path(__file__).with_name("coach.js"), folder / SUB_PATH]
    output = subprocess.check_output(command, input="\n".join(lines), text=True)
    return [json.loads(line) for line in output.splitlines()]


def careless_round(number, steps=56):
    """A first round of careful moves mixed with slips, under any rules."""
    rng, bot = random.Random(number), make_bot("normal")
    hands = long_in_spades(number) if number % 8 == 0 else None
    game = Game(random_rules(number), seed=number, hands=hands)
    for _ in range(steps):
        legal, usual = game.legal_actions(), bot.act(game.observe(game.turn))
        slips = [action for action in legal if not game.calling or abs(action - usual) < 3]
        game.step(rng.choice(slips) if rng.random() < 0.4 else usual)
    return Record.from_game(game)


@numba.njit
def _tricks_after(deals, move):
    won = np.empty((len(deals), 4), np.int64)
    for row, table in enumerate(deals):
        play(table, move)
        play_out(table)
        won[row] = table.won
    return won


class Playouts:
    """A move on the deals that Python's coach draws, scored by the plain rules. Scores are in points."""

    def __init__(self, position, move):
        match, rules = position.match, position.match.rules
        calls = [
            move - 51 if seat == match.turn and move > 51 else match.calls[seat] or 1 for seat in range(4)
        ]
        self.won = _tricks_after(position.deals.copy(), move)
        sheet = np.array([[reference.tenths(rules, call, won) / 10 for won in range(14)] for call in calls])
        self.made, self.scores = self.won >= calls, sheet[range(4), self.won]
        self.extras = self.made * (self.scores - sheet[range(4), calls])


@functools.lru_cache(1)
class Position:
    """A record's first round before a step, in a player's words."""

    def __init__(self, record, step):
        match = reference.Match(record.rules, record.dealer)
        match.deal(record.deals[0])
        for action in record.actions[0][:step]:
            match.step(action)
        self.record, self.step, self.match, self.me = record, step, match, match.turn
        self.hand, self.legal = match.hands[match.turn], match.legal_actions()
        self.trick = [card for _, card in match.trick]
        self.best = reference.winning_card(self.trick) if self.trick else None
        self.behind = [match.after(match.turn, places) for places in range(1, 4 - len(self.trick))]
        self.others = [seat for seat in range(4) if seat != self.me]
        self.unseen = [card for seat in self.others for card in match.hands[seat]]
        self.playouts = functools.cache(lambda move: Playouts(self, move))

    @functools.cached_property
    def deals(self):
        return cost_deals(self.record.game(self.step).mover_view().state, 1000)

    def mine(self, which):
        return [card for card in self.hand if suit(card) == which]

    def out(self, which):
        return [card for card in self.unseen if suit(card) == which]

    def over(self, card, cards=None):
        return [other for other in cards or self.unseen if suit(other) == suit(card) and other > card]

    def led(self, card):
        return suit([*self.trick, card][0])

    def takes(self, card):
        return reference.winning_card([*self.trick, card]) == card

    def might_hold(self, seat, card, void=None):
        """Whether some deal that fits the play gives the seat this card, and none of the suit `void`."""
        homes = [
            {
                other
                for other in self.others
                if one not in self.match.ruled_out[other]
                and (other, suit(one)) != (seat, void)
                and (one != card or other == seat)
            }
            for one in self.unseen
        ]
        groups = [{other for n, other in enumerate(self.others) if bits >> n & 1} for bits in range(8)]
        return card in self.unseen and all(
            sum(home <= group for home in homes) <= sum(len(self.match.hands[other]) for other in group)
            for group in groups
        )

    def could_beat(self, top, card, seats=None):
        """Whether a seat that is still to play could take the trick from `card` with `top`."""
        void = None if suit(top) == self.led(card) else self.led(card)
        stronger = self.takes(card) and reference.takes_the_lead(top, [*self.trick, card])
        return stronger and any(self.might_hold(seat, top, void) for seat in seats or self.behind)

    def dangers(self, card, seats=None):
        return [top for top in self.unseen if self.could_beat(top, card, seats)]

    def wins(self, card):
        return self.takes(card) and not self.dangers(card)

    def wins_unless_trumped(self, card):
        return self.takes(card) and suit(card) != SPADES and not self.over(card, [-1, *self.dangers(card)])

    def trumpable(self, card):
        return self.led(card) != SPADES and SPADES in map(suit, self.dangers(card))

    def trumps(self, seat, which, verb, card):
        """Whether the seat plays later, is known to be out of the suit led, and could trump the card."""
        void = not any(self.might_hold(seat, other) for other in self.out(which))
        named = which == self.led(card) != SPADES and (verb == "overtrump") == (suit(card) == SPADES)
        return named and seat in self.behind and void and bool(self.dangers(card, [seat]))

    def none_lower(self, card, quality=lambda _: True):
        """Whether no lower card of its suit would do as well."""
        return not any(quality(other) for other in self.legal if suit(other) == suit(card) and other < card)

    def keeps(self, a, b):
        return suit(a) == suit(b) and a < b

    def margins(self, scores):
        return scores[:, self.me] - scores[:, self.others].mean(axis=1)

    def gain(self, a, b):
        return self.margins(self.playouts(a).scores - self.playouts(b).scores).mean()

    def is_close(self, a, b):
        gains = self.margins(self.playouts(a).scores - self.playouts(b).scores)
        return abs(gains.mean()) <= max(0.155, 3.01 * gains.std() / len(gains) ** 0.5)

    def parts(self, a, b):
        """How much of the gain lies in each seat's call, and under "extra" in extra tricks."""
        after, otherwise = self.playouts(a), self.playouts(b)
        extras = after.extras - otherwise.extras
        calls = (after.scores - otherwise.scores - extras).mean(axis=0)
        parts = {seat: calls[seat] if seat == self.me else -calls[seat] / 3 for seat in range(4)}
        return parts | {"extra": self.margins(extras).mean()}

    def lies_in(self, part, a, b):
        parts = self.parts(a, b)
        return self.gain(a, b) > 0 and parts[part] >= max(parts.values()) - 1e-9

    def makes(self, seat, percent, move):
        share = self.playouts(move).made[:, seat].mean()
        return abs(percent - 100 * share) < 1 and (percent in (0, 100)) == (share in (0, 1))

    def after(self, words, card, other):
        """Whether "after the 8", which is its card, or "if you win this trick now", which is None, fits."""
        return words == card if words is not None else self.wins(card) and not self.takes(other)

    def points(self, said, points):
        scale = self.match.rules.score_scale
        return abs(said - scale * points) <= 0.056 * scale

    @functools.cached_property
    def worth(self):
        """Each call's mean score, by the forecast of Python's `hard`."""
        forecast = advice_at(self.record.game(self.step).mover_view(), make_bot("hard")).forecast
        scores = [[reference.tenths(self.match.rules, call, won) for won in range(14)] for call in range(14)]
        return np.dot(scores, forecast) / 10

    def call_gain(self, a, b):
        return self.worth[a - 51] - self.worth[b - 51]


def holds(p, n, rank):
    return n == sum(card % 13 == RANKS.index(rank) for card in p.hand)


# Each sentence, and what a player takes it to claim. `a` is the advised move, and `b` the other. In a
# sentence, {a} and {b} must name those moves, and {best} the card that is winning the trick.
FACTS = {
    "{a} (?:beats|trumps) {best}, and wins the trick": lambda p, a, b: p.wins(a) and not p.takes(b),
    "{a} beats {best}, and wins the trick unless it is trumped": lambda p, a, b: (
        p.wins_unless_trumped(a) and not p.takes(b)
    ),
    "{a} (?:beats|trumps) {best}, so it takes a better card to win the trick": lambda p, a, b: (
        p.takes(a) and bool(p.behind) and not p.takes(b)
    ),
    "{a} cannot be beaten, and draws trumps: the others hold {n}": lambda p, a, b, n: (
        p.wins(a) and p.led(a) == SPADES != suit(b) and n == len(p.out(SPADES)) > 0
    ),
    "nobody can beat {a}, but {seat} is out of {suit} and may {trump} {b}": lambda p, a, b, *words: (
        p.wins(a) and p.trumps(*words, b)
    ),
    "nobody can beat {a}, but {card} is still out and could beat {b}": lambda p, a, b, top: (
        p.wins(a) and p.could_beat(top, b)
    ),
    "nobody can beat {a}, but {b} could be trumped": lambda p, a, b: p.wins(a) and p.trumpable(b),
    "only a trump can beat {a}, but {card} is still out and could beat {b}": lambda p, a, b, top: (
        p.wins_unless_trumped(a) and suit(top) == suit(b) and p.could_beat(top, b)
    ),
    "{a} is already sure to win the trick, so you can save {b}": lambda p, a, b: p.wins(a) and p.keeps(a, b),
    "{seat} is out of {suit} and may trump, so risk {a} and not {b}": lambda p, a, b, seat, s: (
        p.trumps(seat, s, "trump", b) and p.keeps(a, b) and p.none_lower(a)
    ),
    "{seat} is out of {suit} and may {trump} {b}, so play {a} instead": lambda p, a, b, seat, s, verb: (
        p.trumps(seat, s, verb, b) and suit(a) not in (s, suit(b))
    ),
    "the others hold only {n} {suit}, so somebody has none and may trump {b}": lambda p, a, b, n, s: (
        s == suit(b)
        and n == len(p.out(s)) < len(p.behind)
        and p.trumpable(b)
        and (len(p.out(suit(a))) > 2 or (p.keeps(a, b) and p.none_lower(a)))
    ),
    "if {a} draws out {card}, {card} will be the highest {suit} left": lambda p, a, b, top, heir, s: (
        p.could_beat(top, a)
        and heir in p.mine(s)
        and heir != a
        and p.over(heir, [card for card in p.hand + p.unseen if card != a]) == [top]
        and len(p.over(b)) > len(p.over(a))
    ),
    "{a} is your cheapest card that beats {best}, and keeps {b} for later": lambda p, a, b: (
        p.takes(a) and p.keeps(a, b) and p.none_lower(a, p.takes)
    ),
    "{card} is still out and could beat {b}, so keep it back and play {a}": lambda p, a, b, top: (
        p.could_beat(top, b) and p.keeps(a, b) and p.none_lower(a)
    ),
    "the others hold {n} {suit} above {b}, and (?:only )?{n} above {a}": lambda p, a, b, n, s, m: (
        s == suit(a) == suit(b) and n == len(p.over(b)) > m == len(p.over(a))
    ),
    "neither card beats {best}, so give up {a} and keep {b}": lambda p, a, b: (
        not p.takes(a) and not p.takes(b) and p.keeps(a, b) and p.none_lower(a)
    ),
    "{b} would spend a trump without winning the trick, so throw {a}": lambda p, a, b: (
        suit(b) == SPADES != suit(a) and not p.takes(b)
    ),
    "nobody else holds a {suit} above {b}, so keep it and throw {a}": lambda p, a, b, s: (
        s == suit(b) and not p.over(b) and p.over(a) and not p.takes(a)
    ),
    "{b} is the last guard of {card}, and {card} is still out": lambda p, a, b, honour, top: (
        sorted(p.mine(suit(b))) == [b, honour] and p.over(honour) == [top] and len(p.mine(suit(a))) != 2
    ),
    "{a} is your last {suit}, so you can then trump {suit}": lambda p, a, b, s, again: (
        p.mine(s) == [a]
        and s == again != SPADES
        and p.mine(SPADES)
        and p.out(s)
        and (suit(b) == SPADES or p.mine(suit(b)) != [b])
    ),
    "{a} leaves you 1 {suit}, so you may soon trump {suit}": lambda p, a, b, s, again: (
        s == again == suit(a) != SPADES
        and len(p.mine(s)) == 2 < len(p.mine(suit(b)))
        and p.mine(SPADES)
        and p.none_lower(a)
    ),
    "{a} draws trumps: you hold {n}, and the other three hold {n} between them": lambda p, a, b, n, m: (
        p.led(a) == SPADES != suit(b) and (n, m) == (len(p.mine(SPADES)), len(p.out(SPADES))) and m
    ),
    "you have no {suit}, so keep {b} to trump one, and lead {a}": lambda p, a, b, s: (
        not p.mine(s) and p.out(s) and suit(b) == SPADES != suit(a) and not p.trick
    ),
}
# These name where the playouts found the points.
FINDINGS = {
    "in the playouts, you make your call {n}% of the time {after}, and {n}% {after}": (
        lambda p, a, b, n, this, m, that: (
            p.lies_in(p.me, a, b)
            and n > m
            and (p.after(this, a, b) and p.makes(p.me, n, a))
            and (p.after(that, b, a) and p.makes(p.me, m, b))
        )
    ),
    "in the playouts, {seat} makes (?:his|her|their) call {n}% of the time {after}, and {n}% {after}": (
        lambda p, a, b, seat, n, that, m, this: (
            seat != p.me
            and p.lies_in(seat, a, b)
            and n > m
            and (p.after(that, b, a) and p.makes(seat, n, b))
            and (p.after(this, a, b) and p.makes(seat, m, a))
        )
    ),
    "in the playouts, {a} brings you {x} more extra tricks than {b}, on average": lambda p, a, b, x: (
        p.lies_in("extra", a, b)
        and abs(x - 10 * (p.playouts(a).extras - p.playouts(b).extras)[:, p.me].mean()) < 0.051
    ),
    "in the playouts, your call of {n} scores {x} on average, and a call of {n} scores {x}": (
        lambda p, a, b, n, x, m, y: (
            (n, m) == (b - 51, a - 51)
            and x < y
            and p.points(x, p.playouts(b).scores[:, p.me].mean())
            and p.points(y, p.playouts(a).scores[:, p.me].mean())
        )
    ),
}
# These weigh the two moves without saying why.
VERDICTS = {
    "in the playouts, {a} gains about {x} points on {b}": lambda p, a, b, x: p.points(x, p.gain(a, b)),
    "the hard bot prefers it, though the playouts favour {b} by about {x} points": lambda p, a, b, x: (
        x > 0 and p.points(x, p.gain(b, a))
    ),
    "the choice between {a} and {b} is close": lambda p, a, b: p.is_close(a, b),
    (
        "with {n} aces?, {n} kings? and {n} spades?, a call of {n} scores about {x} on average, "
        "and {n} about {x}"
    ): lambda p, a, b, aces, kings, spades, n, x, m, y: (
        holds(p, aces, "ace")
        and holds(p, kings, "king")
        and (spades, n, m) == (len(p.mine(SPADES)), a - 51, b - 51)
        and p.points(x, p.worth[n])
        and p.points(y, p.worth[m])
    ),
}
NO_CHOICE = {
    "it is the only (?:card that you may play|call that the rules allow)": lambda p, a, b: p.legal == [a],
    "your choices are equal: nobody else holds a card between them": lambda p, a, b: (
        len({(suit(card), p.takes(card), len(p.over(card))) for card in p.legal}) == 1
    ),
}
# These only add to another sentence.
REMARKS = {
    "{b} cannot win": lambda p, a, b: not p.takes(b),
    "{b} can wait": lambda p, a, b: b in p.hand and len(p.hand) > 1,
    "{b} would leave you {n} {suit}": lambda p, a, b, n, s: (s, n) == (suit(b), len(p.mine(s)) - 1),
    "the choice is close": lambda p, a, b: abs(p.call_gain(a, b)) < 0.16 if a > 51 else p.is_close(a, b),
    "that is worth the risk to your own": lambda p, a, b: p.parts(a, b)[p.me] < 0 < p.gain(a, b),
    "you win at least {n} tricks {n}% of the time": lambda p, a, b, n, percent: (
        n == max(a, b) - 51 and p.makes(p.me, percent, max(a, b))
    ),
    "the hard bot still prefers {n}": lambda p, a, b, n: n == a - 51 and p.call_gain(a, b) < 0,
    "but the hard bot plays to win the match": lambda p, a, b: (
        p.match.rules.rounds == 1 and p.call_gain(a, b) < 0
    ),
}
CLAIMS = FACTS | FINDINGS | VERDICTS | NO_CHOICE | REMARKS

_CARD = f"the (?:{'|'.join(RANKS)})(?: of (?:{'|'.join(SUITS)})s)?"
_PATTERNS = dict.fromkeys(("a", "b", "best", "card"), _CARD) | {
    "suit": f"(?:{'|'.join(SUITS)})s?",
    "seat": "|".join(NAMES).lower(),
    "trump": "trump|overtrump",
    "after": f"after {_CARD}|if you win this trick now",
    "n": r"\d+|no|none",
    "x": r"−?\d+(?:\.\d)?",
}
_FORMS = {
    form: re.compile(form.format(**{kind: f"({words})" for kind, words in _PATTERNS.items()}))
    for form in CLAIMS
}


def _meaning(kind, words, a, b):
    if kind in ("n", "x"):
        return 0 if words in ("no", "none") else (int if kind == "n" else float)(words.replace("−", "-"))
    if kind == "suit":
        return SUITS.index(words.removesuffix("s"))
    if kind == "seat":
        return NAMES.index(words.title())
    if kind == "trump" or words.startswith("if"):
        return words if kind == "trump" else None
    rank, _, which = words.rpartition("the ")[2].partition(" of ")
    if not which and suit(a) != suit(b):
        return -1  # a rank alone is clear only while one suit is spoken of
    return 13 * (SUITS.index(which[:-1]) if which else suit(a)) + RANKS.index(rank)


def _true_form(position, sentence, a, b):
    for form, pattern in _FORMS.items():
        if found := pattern.fullmatch(sentence):
            named, values = {"a": a, "b": b, "best": position.best}, []
            for kind, words in zip(re.findall(r"{(\w+)}", form), found.groups(), strict=True):
                if kind not in named:
                    values.append(_meaning(kind, words, a, b))
                elif _meaning(kind, words, a, b) != named[kind]:
                    return None
            if " trumps the" in sentence and not suit(a) == SPADES != suit(position.best):
                return None
            return form if CLAIMS[form](position, a, b, *values) else None
    return None


def forms_of(record, step, reason, advised, other):
    """The form of each sentence of a reason, with None for one that is false or means nothing."""
    sentences = reason.lower().removesuffix(".").split(". ")
    return [_true_form(Position(record, step), sentence, advised, other) for sentence in sentences]


def would_do_for_the_other(record, step, reason, advised, other):
    """Whether a reason's fact would be as true with the two cards swapped, and so tells nothing."""
    position, sentence = Position(record, step), reason.lower().removesuffix(".").split(". ")[0]
    for form in FACTS:
        if found := _FORMS[form].fullmatch(sentence):
            words = zip(re.findall(r"{(\w+)}", form), found.groups(), strict=True)
            values = [
                _meaning(kind, one, advised, other) for kind, one in words if kind not in ("a", "b", "best")
            ]
            return bool(FACTS[form](position, other, advised, *values))
    return False


def reasons_in(coaching):
    """Each reason that was given, as the arguments that `forms_of` takes after a record."""
    hints = [
        (hint["step"], hint["reason"], hint["action"], hint.get("other"))
        for hint in coaching["hints"] + coaching["pairs"]
    ]
    mistakes = [(one["step"], one["reason"], one["better"], one["played"]) for one in coaching["mistakes"]]
    return sorted(hints + mistakes, key=lambda reason: reason[0])
