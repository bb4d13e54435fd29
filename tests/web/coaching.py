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
from typing import NamedTuple

import numpy as np
import reference
from browsing import SUB_PATH, write_site
from playing import long_in_spades, random_rules
from reference import SPADES, suit

from callbreak_env import Game, make_bot
from callbreak_env.bots.lookup import hard_policy
from callbreak_env.game.views import option_of
from callbreak_env.policy.calls import chances_to_win
from callbreak_env.policy.proofs import forced_tricks
from callbreak_env.records import Record
from callbreak_env.records.record import to_line
from callbreak_env.search.judgement import OPPONENTS, Trial

NAMES = ["Asha", "Pasang", "Kiran", "Maya"]
SUITS = ["club", "diamond", "heart", "spade"]
RANKS = [*map(str, range(2, 11)), "jack", "queen", "king", "ace"]


class Job(NamedTuple):
    """A seat to coach in one round, against opponents of a level."""

    record: Record
    round: int = 0
    seat: int = 0
    level: str = "hard"


def coached(folder, files, jobs, pairs_from=0):
    """The review and the hints for each job. From `pairs_from` tricks left, every pair of cards too."""
    write_site(folder, files | {"package.json": b'{"type": "module"}'})
    lines = [json.dumps([json.loads(to_line(record)), *rest, NAMES, pairs_from]) for record, *rest in jobs]
    command = ["node", Path(__file__).with_name("coach.js"), folder / SUB_PATH]
    output = subprocess.check_output(command, input="\n".join(lines), text=True)
    return [json.loads(line) for line in output.splitlines()]


def careless_round(number, steps=56):
    """A round of careful moves mixed with slips, under any rules. Three in seven are their match's last."""
    rounds, earlier = [(5, 0), (5, 0), (3, 1), (5, 3), (1, 0), (2, 1), (3, 2)][number % 7]
    rng, bot = random.Random(number), make_bot("normal")
    hands = long_in_spades(number) if number % 8 == 0 else None
    game = Game(random_rules(number, rounds=rounds), seed=number, hands=hands)
    for _ in range(56 * earlier + steps):
        legal, usual = game.legal_actions(), bot.act(game.observe(game.turn))
        slips = [action for action in legal if not game.calling or abs(action - usual) < 3]
        game.step(rng.choice(slips) if rng.random() < 0.4 and game.round == earlier else usual)
    return Job(Record.from_game(game), earlier, number % 4, list(OPPONENTS)[number % 3])


class Playouts:
    """A card on the deals that Python's coach draws, scored by the plain rules. Scores are in points."""

    def __init__(self, position, card):
        match, trial, (options, _) = position.match, position.trial, position.view.options()
        lines = trial.guess(np.arange(1), 0, trial.deals)
        lines.play(options[0, option_of(options, np.array([card]))].repeat(trial.deals))
        lines.play_out(lines.turn)
        won, calls = lines.state["won"], match.calls
        sheet = np.array([[reference.tenths(match.rules, call, n) for n in range(14)] for call in calls])
        self.made, self.scores = won >= calls, sheet[range(4), won] / 10
        self.extras = self.made * (self.scores - sheet[range(4), calls] / 10)
        totals = match.totals + sheet[range(4), won]
        first = totals == totals.max(axis=1, keepdims=True)
        self.wins = first[:, position.me] / first.sum(axis=1)

        cards, seats = (
            lines.state[field].reshape(-1, 13, 4)[:, len(match.tricks) :] for field in ("cards", "players")
        )
        power = cards + 100 * (cards // 13 == cards[..., :1] // 13) + 200 * (cards // 13 == SPADES)
        best = power.argmax(axis=2)[..., None]
        self.suits, self.takers = (np.take_along_axis(each, best, 2)[..., 0] for each in (cards // 13, seats))

    def tricks(self, seat, which):
        return ((self.takers == seat) & (self.suits == which)).sum(axis=1).mean()


@functools.lru_cache(1)
class Position:
    """A job's match before a step, in a player's words."""

    def __init__(self, job, step):
        match = reference.Match(job.record.rules, job.record.dealer)
        for action in [*job.record.moves[:step], None]:
            if match.hands is None:
                match.deal(job.record.deals[match.round])
            if action is not None:
                match.step(action)
        self.job, self.step, self.match, self.me = job, step, match, match.turn
        self.hand, self.legal = match.hands[match.turn], match.legal_actions()
        self.trick = [card for _, card in match.trick]
        self.best = reference.winning_card(self.trick) if self.trick else None
        self.behind = [match.after(match.turn, places) for places in range(1, 4 - len(self.trick))]
        self.others = [seat for seat in range(4) if seat != self.me]
        self.unseen = [card for seat in self.others for card in match.hands[seat]]
        self.last = match.round + 1 >= match.rules.rounds
        self.calls = match.calls_seen_by(self.me)
        self.playouts = functools.cache(lambda card: Playouts(self, card))

    @functools.cached_property
    def view(self):
        return self.job.record.game(self.step).mover_view()

    @functools.cached_property
    def trial(self):
        return Trial(self.view, self.job.level)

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

    def worth(self, margin, wins):
        """The manual's blend."""
        return 0.3 * margin + 0.7 * 16.696 * wins if self.last else margin

    def gain(self, a, b):
        if self.match.calling:
            return self.worth(*(each[a - 51] - each[b - 51] for each in (self.call_scores, self.call_wins)))
        mine, theirs = self.playouts(a), self.playouts(b)
        return self.worth(self.margins(mine.scores - theirs.scores), mine.wins - theirs.wins).mean()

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

    def about(self, said, mean, unit):
        """Whether a figure rounds a mean of the playouts. One may differ: see `engine/rollout.js`."""
        return abs(said - mean) <= unit / 2 + 1 / self.trial.deals

    def makes(self, seat, percent, card):
        return self.about(percent / 100, self.playouts(card).made[:, seat].mean(), 0.01)

    def likely(self, outcome, card):
        share = (self.playouts(card).takers[:, 0] == self.me).mean()
        return (share if outcome == "win" else 1 - share) >= 0.5

    def shift(self, seat, which, a, b):
        return self.playouts(a).tricks(seat, which) - self.playouts(b).tricks(seat, which)

    def points(self, said, points):
        scale = self.match.rules.score_scale
        return abs(said - scale * points) <= 0.056 * scale

    def tenths(self, call, won):
        return reference.tenths(self.match.rules, call, won)

    def reach(self, seat):
        """In tenths, if the seat makes a call that it still can, and no more. An unheard one is 2."""
        rules, won = self.match.rules, self.match.won[seat]
        call = self.calls[seat] or min(max(2, rules.min_call), rules.max_call)
        tricks = won if won + 13 - len(self.match.tricks) < call else max(call, won)
        return self.match.totals[seat] + self.tenths(call, tricks)

    def stands(self, seat, theirs, gap, mine):
        """Whether the seat is the one to beat, and these are its total, its lead and the mover's."""
        own = self.match.totals[self.me] if self.match.calling else self.reach(self.me)
        figures = zip((theirs, gap, mine), (self.reach(seat), self.reach(seat) - own, own), strict=True)
        leads = seat != self.me and self.reach(seat) == max(map(self.reach, self.others))
        return self.last and leads and all(self.points(said, tenths / 10) for said, tenths in figures)

    def passing(self, seat):
        """The lowest call that passes the seat, or 0."""
        calls, mine = [action - 51 for action in self.legal], self.match.totals[self.me]
        return next((call for call in calls if mine + self.tenths(call, call) > self.reach(seat)), 0)

    @functools.cached_property
    def forecast(self):
        """That of Python's `hard`, with no chance of fewer tricks than the hand wins by force."""
        won = np.maximum(range(14), forced_tricks(sum(1 << card for card in self.hand)))
        return np.bincount(won, hard_policy().predict(self.view)[1][0], 14)

    @functools.cached_property
    def sheet(self):
        return np.array([[self.tenths(call, won) for call in range(14)] for won in range(14)], np.float32)

    @functools.cached_property
    def call_scores(self):
        return self.forecast @ self.sheet / 10

    @functools.cached_property
    def call_wins(self):
        inputs = hard_policy().encoder.encode(self.view).positions
        return np.append(0, self.forecast @ chances_to_win(np, inputs, self.sheet[None, :, 1:])[0])

    def scores(self, a, b, n, x, m, y):
        said = self.points(x, self.call_scores[n]) and self.points(y, self.call_scores[m])
        return (n, m) == (a - 51, b - 51) and said

    def win_chances(self, a, b, mine, theirs):
        return self.last and near(mine, self.call_wins[a - 51]) and near(theirs, self.call_wins[b - 51])

    def call_made(self, call, percent):
        return near(percent, self.forecast[call:].sum())


def near(percent, chance):
    """A forecast is shown as 99% at most."""
    return abs(percent - min(100 * chance, 99)) < 0.51


def holds(p, n, rank):
    return n == sum(card % 13 == RANKS.index(rank) for card in p.hand)


# Each sentence, and what a player takes it to claim. `a` is the advised move, and `b` the other. In a
# sentence, {a} and {b} must name those moves, and {best} the card that is winning the trick. These say what
# the advised card does that the other does not.
FACTS = {
    "{a} (?:beats|trumps) {best}, and wins the trick": lambda p, a, b: p.wins(a) and not p.takes(b),
    "{a} beats {best}, and wins the trick unless it is trumped": lambda p, a, b: (
        p.wins_unless_trumped(a) and not p.takes(b)
    ),
    "{a} beats {best}, but is likely to be trumped": lambda p, a, b: (
        p.wins_unless_trumped(a) and p.likely("lose", a) and not p.takes(b)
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
    "{a} lets this trick go, and saves {b} for later": lambda p, a, b: not p.takes(a) and p.takes(b),
    "{a} is likely to give up the lead, and saves {b} for later": lambda p, a, b: (
        not p.trick and p.likely("lose", a) and p.likely("win", b) and bool(p.over(a))
    ),
    "{a} {outcome}s this trick too, and keeps {b} for one that you would rather lose": (
        lambda p, a, b, verb: p.keeps(b, a) and p.over(b) and (p.wins(b) if verb == "win" else not p.takes(a))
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
    "neither card beats {best}, so give up {a} and keep {b}": lambda p, a, b: (
        not p.takes(a) and not p.takes(b) and p.keeps(a, b) and p.none_lower(a)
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
}
# Why a card may not win, which ends a sentence on it.
DANGERS = {
    "": lambda p, card: True,
    ", (?:though|as) {seat} is out of {suit} and may {trump} it": lambda p, card, *words: p.trumps(
        *words, card
    ),
    ", (?:though|as) it may be {trump}ed": lambda p, card, verb: (
        p.trumpable(card) and (verb == "overtrump") == (suit(card) == SPADES)
    ),
    ", (?:though|as) the others hold only {n} {suit} and it may be trumped": lambda p, card, n, s: (
        s == suit(card) and n == len(p.out(s)) and p.trumpable(card)
    ),
    ", (?:though|as) {card} is still out and could beat it": lambda p, card, top: p.could_beat(top, card),
    ", (?:though|as) the others hold {n} {suit} above it": lambda p, card, n, s: (
        s == suit(card) and n == len(p.over(card))
    ),
}
# These say what either card does. They are given that card in place of `a` and `b`.
EFFECTS = {
    "{it} wins the trick(?:, so you lead to the next)?": lambda p, card: p.wins(card),
    "{it} cannot win the trick": lambda p, card: not p.takes(card),
    "{it} cannot win the trick, and leaves you {n} {suit}": lambda p, card, n, s: (
        not p.takes(card) and (s, n) == (suit(card), len(p.mine(s)) - 1)
    ),
    "{it} leaves the trick to {seat}(?:, who leads to the next)?": lambda p, card, seat: (
        not p.takes(card) and not p.behind and seat == p.match.winning_seat()
    ),
    **{
        "{it} is likely to {outcome} the trick" + danger: lambda p, card, outcome, *words, claim=claim: (
            p.likely(outcome, card) and claim(p, card, *words)
        )
        for danger, claim in DANGERS.items()
    },
}
# These speak against the other card.
OBJECTIONS = {
    "{b} is likely to be trumped, so keep that back": lambda p, a, b: (
        p.wins_unless_trumped(b) and p.likely("lose", b) and p.keeps(a, b)
    ),
    "{seat} is out of {suit} and may {trump} {b}": lambda p, a, b, seat, s, verb: (
        p.trumps(seat, s, verb, b) and suit(a) not in (s, suit(b))
    ),
    "the others hold only {n} {suit}, so somebody has none and may trump {b}": lambda p, a, b, n, s: (
        s == suit(b) and n == len(p.out(s)) < len(p.behind) and p.trumpable(b) and len(p.out(suit(a))) > 2
    ),
    "{card} is still out and could beat {b}, so keep that back": lambda p, a, b, top: (
        p.could_beat(top, b) and p.keeps(a, b) and p.none_lower(a)
    ),
    "{b} is easier to beat, with {n} {suit} out above it": lambda p, a, b, n, s: (
        s == suit(a) == suit(b) and n == len(p.over(b)) > len(p.over(a))
    ),
    "{b} would spend a trump without winning the trick": lambda p, a, b: (
        suit(b) == SPADES != suit(a) and not p.takes(b)
    ),
    "nobody else holds a {suit} above {b}, so keep that": lambda p, a, b, s: (
        s == suit(b) and not p.over(b) and p.over(a) and not p.takes(a)
    ),
    "{b} is the last guard of {card}, and {card} is still out": lambda p, a, b, honour, top: (
        sorted(p.mine(suit(b))) == [b, honour] and p.over(honour) == [top] and len(p.mine(suit(a))) != 2
    ),
    "you have no {suit}, so keep {b} to trump one": lambda p, a, b, s: (
        not p.mine(s) and p.out(s) and suit(b) == SPADES != suit(a) and not p.trick
    ),
}
# These name where the playouts found the points.
FINDINGS = {
    "after {a}, you make your call in {n}% of playouts; after {b}, in {n}%": lambda p, a, b, n, m: (
        p.lies_in(p.me, a, b) and n > m and p.makes(p.me, n, a) and p.makes(p.me, m, b)
    ),
    "after {a}, {seat} makes (?:his|her|their) call in {n}% of playouts; after {b}, in {n}%": (
        lambda p, a, b, seat, n, m: (
            seat != p.me and p.lies_in(seat, a, b) and n < m and p.makes(seat, n, a) and p.makes(seat, m, b)
        )
    ),
    "after {a}, you win the match in {n}% of playouts; after {b}, in {n}%": lambda p, a, b, n, m: (
        p.last
        and n > m
        and p.about(n / 100, p.playouts(a).wins.mean(), 0.01)
        and p.about(m / 100, p.playouts(b).wins.mean(), 0.01)
    ),
    "in the playouts, {a} brings you {x} more extra tricks than {b}": lambda p, a, b, x: (
        p.lies_in("extra", a, b)
        and p.about(x, 10 * (p.playouts(a).extras - p.playouts(b).extras)[:, p.me].mean(), 0.1)
    ),
}
# These say which tricks change hands.
CHANGES = {
    "with {a}, you win {x} more tricks with {suit}, on average": lambda p, a, b, x, s: (
        x > 0 and p.about(x, p.shift(p.me, s, a, b), 0.1)
    ),
    "with {a}, {seat} wins {x} fewer tricks with {suit}, on average": lambda p, a, b, seat, x, s: (
        x > 0 and p.about(x, p.shift(seat, s, b, a), 0.1)
    ),
}
# Who is to be beaten in a last round. {caller} names their call, if it was heard, and {gap} is their lead.
STANDINGS = {
    "{seat} is on course for {x}, {gap} your {x}": lambda p, a, b, *words: p.stands(*words),
    "{caller} on {x}, {gap} your {x}": lambda p, a, b, seat, x, gap, y: gap < 0 and p.stands(seat, x, gap, y),
    "{caller} on {x}, {gap} your {x}: (?:it takes )?{n} (?:to pass|call passes) (?:him|her|them)": (
        lambda p, a, b, seat, x, gap, y, n: p.stands(seat, x, gap, y) and n == p.passing(seat)
    ),
}
CALLS = {
    (
        "with {n} aces?, {n} kings? and {n} spades?, a call of {n} scores about {x} on average, "
        "and {n} about {x}"
    ): lambda p, a, b, aces, kings, spades, *words: (
        holds(p, aces, "ace")
        and holds(p, kings, "king")
        and spades == len(p.mine(SPADES))
        and p.scores(a, b, *words)
    ),
    "a call of {n} scores about {x} on average, and {n} about {x}": lambda p, *words: p.scores(*words),
    "you win the match about {n}% of the time with {n}, and {n}% with {n}": lambda p, a, b, x, n, y, m: (
        (n, m) == (a - 51, b - 51) and p.win_chances(a, b, x, y)
    ),
    "but you make {n} about {n}% of the time, and {n} wins more matches: {n}% to {n}%": (
        lambda p, a, b, m, made, n, x, y: (
            (n, m) == (a - 51, b - 51) and p.call_made(m, made) and x > y and p.win_chances(a, b, x, y)
        )
    ),
    "but you make {n} about {n}% of the time, and {n} scores more: {x} to {x}": (
        lambda p, a, b, m, made, n, x, y: p.call_made(m, made) and x > y and p.scores(a, b, n, x, m, y)
    ),
    "you make {n} about {n}% of the time": lambda p, a, b, n, made: (
        n == max(a, b) - 51 and p.call_made(n, made)
    ),
}
CLOSE = {
    "{b} is about as good": lambda p, a, b: abs(p.gain(a, b)) < 0.15,
    "a call of {n} is about as good": lambda p, a, b, n: n == b - 51 and abs(p.gain(a, b)) < 0.15,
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
    "that is worth the risk to your own": lambda p, a, b: p.parts(a, b)[p.me] < 0 < p.gain(a, b),
    "in the playouts, {a} gains about {x} points on {b}": lambda p, a, b, x: p.points(x, p.gain(a, b)),
}
CLAIMS = FACTS | EFFECTS | OBJECTIONS | FINDINGS | CHANGES | STANDINGS | CALLS | CLOSE | NO_CHOICE | REMARKS

_CARD = f"the (?:{'|'.join(RANKS)})(?: of (?:{'|'.join(SUITS)})s)?"
_SEAT, _NUMBER = "|".join(NAMES).lower(), r"−?\d+(?:\.\d)?"
_PATTERNS = dict.fromkeys(("a", "b", "it", "best", "card"), _CARD) | {
    "suit": f"(?:{'|'.join(SUITS)})s?",
    "seat": _SEAT,
    "caller": rf"(?:{_SEAT})’s call would put (?:him|her|them)|a call of \d+ would put (?:{_SEAT})",
    "gap": f"level with|{_NUMBER} (?:above|below)",
    "trump": "trump|overtrump",
    "outcome": "win|lose",
    "n": r"\d+|no|<1",
    "x": _NUMBER,
}
_FORMS = {
    form: re.compile(form.format(**{kind: f"({words})" for kind, words in _PATTERNS.items()}))
    for form in CLAIMS
}


def _meaning(p, kind, words, a, b):
    """None for words that are untrue by themselves."""
    if kind in ("n", "x"):
        return 0 if words in ("no", "<1") else (int if kind == "n" else float)(words.replace("−", "-"))
    if kind == "gap":
        return 0 if words == "level with" else float(words.split()[0]) * (1 if "above" in words else -1)
    if kind == "suit":
        return SUITS.index(words.removesuffix("s"))
    if kind in ("trump", "outcome"):
        return words
    if kind in ("seat", "caller"):
        seat = NAMES.index(re.search(_SEAT, words)[0].title())
        if guess := re.search(r"\d+", words):
            fits = p.reach(seat) == p.match.totals[seat] + p.tenths(int(guess[0]), int(guess[0]))
            return seat if fits and not p.calls[seat] else None
        return seat if kind == "seat" or p.calls[seat] else None
    rank, _, which = words.rpartition("the ")[2].partition(" of ")
    if not which and suit(a) != suit(b):
        return None  # a rank alone is clear only while one suit is spoken of
    card = 13 * (SUITS.index(which[:-1]) if which else suit(a)) + RANKS.index(rank)
    return (
        card
        if card in {"a": [a], "b": [b], "it": [a, b], "best": [p.best], "card": range(52)}[kind]
        else None
    )


def _read(p, sentence, a, b):
    """A sentence's form, and what it puts in the blanks that are not fixed. None if it means nothing."""
    for form, pattern in _FORMS.items():
        if found := pattern.fullmatch(sentence):
            kinds = re.findall(r"{(\w+)}", form)
            values = [_meaning(p, *blank, a, b) for blank in zip(kinds, found.groups(), strict=True)]
            if None in values or (" trumps the" in sentence and not suit(a) == SPADES != suit(p.best)):
                break
            return form, [
                value for kind, value in zip(kinds, values, strict=True) if kind not in ("a", "b", "best")
            ]
    return None, []


def _sentences(job, step, reason, a, b):
    p = Position(job, step)
    return p, [_read(p, sentence, a, b) for sentence in reason.lower().removesuffix(".").split(". ")]


def forms_of(job, step, reason, a, b):
    """The form of each sentence of a reason for `a` and against `b`, or None if it is false or senseless."""
    p, read = _sentences(job, step, reason, a, b)
    return [
        form if form and CLAIMS[form](p, *(() if form in EFFECTS else (a, b)), *values) else None
        for form, values in read
    ]


def says_what_it_does(job, step, reason, a, b):
    """Whether a reason opens with a fact about the advised card."""
    form, values = _sentences(job, step, reason, a, b)[1][0]
    return form in FACTS or (form in EFFECTS and values[0] == a)


def would_do_for_the_other(job, step, reason, a, b):
    """Whether a fact that should tell the two cards apart would be as true with them swapped."""
    p, read = _sentences(job, step, reason, a, b)
    return any(CLAIMS[form](p, b, a, *values) for form, values in read if form in FACTS | OBJECTIONS)


def reasons_in(coaching):
    """Each reason that was given, as the arguments that `forms_of` takes after a job."""
    hints = [reason_of(hint) for hint in coaching["hints"] + coaching["pairs"]]
    return sorted(hints + list(map(reason_of, coaching["mistakes"])), key=lambda reason: reason[0])


def reason_of(said):
    """Of a hint or a mistake."""
    return (
        said["step"],
        said["reason"],
        said.get("action", said.get("better")),
        said.get("other", said.get("played")),
    )
