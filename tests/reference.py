"""Call Break in plain Python, written from the rules and sharing no code with the kernel."""

import numpy as np

SPADES = 3
JACK = 9  # ranks run from 0, the two


def suit(card):
    return card // 13


def winning_card(trick):
    spades = [card for card in trick if suit(card) == SPADES]
    return max(spades or [card for card in trick if suit(card) == suit(trick[0])])


def takes_the_lead(card, trick):
    return winning_card([*trick, card]) != winning_card(trick)


def legal_cards(rules, hand, trick, first_trick=False):
    if not trick:
        barred = SPADES if rules.no_spade_opening and first_trick else None
        return sorted([card for card in hand if suit(card) != barred] or hand)
    following = [card for card in hand if suit(card) == suit(trick[0])]
    spades = [card for card in hand if suit(card) == SPADES]
    allowed = following or (spades if rules.must_trump else []) or list(hand)
    if rules.must_win or (rules.must_beat if following else rules.trump_to_win):
        allowed = [card for card in allowed if takes_the_lead(card, trick)] or allowed
    return sorted(allowed)


def tenths(rules, call, won):
    if won < call:
        return -10 * call
    if rules.big_call_score and call >= 8:
        return 10 * rules.big_call_score
    return 10 * call + (won - call if rules.overtricks == "tenth" else 0)


def thrown_in(rules, hands):
    """Whether `rules.redeal` has these four whole hands dealt again."""
    no_spade = any(all(suit(card) != SPADES for card in hand) for hand in hands)
    no_face = any(all(card % 13 < JACK for card in hand) for hand in hands)
    return {"never": False, "no_spade": no_spade, "no_face": no_face, "either": no_spade or no_face}[
        rules.redeal
    ]


def oldest_version(rules):
    """Of the observations that can express `rules`."""
    unusual = rules.min_call > 1 or rules.overtricks != "tenth" or rules.redeal != "never"
    return int(bool(unusual or rules.trump_to_win or rules.no_spade_opening or rules.big_call_score))


class Match:
    """The caller deals: `deal(hands)` whenever `hands` is None."""

    def __init__(self, rules, dealer):
        self.rules, self.dealer = rules, dealer
        self.round, self.totals, self.over, self.hands = 0, [0] * 4, False, None

    def after(self, seat, places=1):
        return (seat + places * (1 if self.rules.direction == "clockwise" else -1)) % 4

    def deal(self, hands):
        assert sorted(card for hand in hands for card in hand) == list(range(52))
        assert [len(hand) for hand in hands] == [13] * 4
        assert not thrown_in(self.rules, hands)
        self.hands = [list(hand) for hand in hands]
        self.turn = self.opener = self.after(self.dealer, 1 if self.rules.opener == "after_dealer" else -1)
        self.calls, self.won = [None] * 4, [0] * 4
        self.tricks, self.trick = [], []  # of (seat, card)
        self.ruled_out = [set() for _ in range(4)]

    @property
    def calling(self):
        return None in self.calls

    def legal_actions(self):
        if self.over:
            return []
        if self.calling:
            return [51 + call for call in range(self.rules.min_call, self.rules.max_call + 1)]
        return legal_cards(
            self.rules, self.hands[self.turn], [card for _, card in self.trick], not self.tricks
        )

    def leaders(self):
        return [seat for seat in range(4) if self.totals[seat] == max(self.totals)]

    def step(self, action):
        """Returns the rewards of each mode, by seat."""
        assert action in self.legal_actions()
        seat, points = self.turn, [0] * 4
        self.turn = self.after(seat)
        if self.calling:
            self.calls[seat] = action - 51
        else:
            self.play(seat, action)
        if len(self.tricks) == 13:
            points = [tenths(self.rules, call, won) for call, won in zip(self.calls, self.won, strict=True)]
            self.close_round(points)
        scores = [self.rules.score_scale * point / 10 for point in points]
        first = self.leaders()
        return {
            "score": scores,
            "margin": [score - (sum(scores) - score) / 3 for score in scores],
            "win": [(seat in first) / len(first) - 0.25 if self.over else 0 for seat in range(4)],
        }

    def play(self, seat, card):
        table = [card for _, card in self.trick]
        for other in range(52):
            if card not in legal_cards(self.rules, {card, other}, table, not self.tricks):
                self.ruled_out[seat].add(other)
        self.hands[seat].remove(card)
        self.trick.append((seat, card))
        if len(self.trick) == 4:
            self.turn = self.winning_seat()
            self.won[self.turn] += 1
            self.tricks.append(self.trick)
            self.trick = []

    def winning_seat(self):
        seats = {card: seat for seat, card in self.trick}
        return seats[winning_card(list(seats))]

    def close_round(self, points):
        self.totals = [total + point for total, point in zip(self.totals, points, strict=True)]
        extra = self.round + 1 - self.rules.rounds
        play_off = self.rules.tiebreak == "extra_round" and len(self.leaders()) > 1 and extra < 10
        if extra < 0 or play_off:
            self.round, self.dealer, self.hands = self.round + 1, self.after(self.dealer), None
        else:
            self.over, self.turn = True, None

    def calls_seen_by(self, viewer):
        secret = self.rules.hidden_calls and self.calling
        return [None if secret and seat != viewer else self.calls[seat] for seat in range(4)]

    def mask(self, viewer):
        mask = np.zeros(65, np.int8)
        mask[self.legal_actions() if viewer == self.turn else []] = 1
        return mask

    def observation(self, viewer, version=None):
        """The vector, as the manual's table describes it."""
        rules, seats = self.rules, [self.after(viewer, places) for places in range(4)]
        hand, played, trick, led = np.zeros(52), np.zeros((4, 52)), np.zeros((4, 5)), np.zeros(4)
        hand[self.hands[viewer]] = 1
        for number, plays in enumerate([*self.tricks, self.trick], 1):
            for seat, card in plays:
                played[seats.index(seat), card] = (19 + number) / 32
        for seat, card in self.trick:
            trick[seats.index(seat), [suit(card), 4]] = 1, (card % 13 + 1) / 16
            led[suit(self.trick[0][1])] = 1
        winning = self.winning_seat() if self.trick else None
        calls = [call or 0 for call in self.calls_seen_by(viewer)]
        steps = 4 - self.calls.count(None) + 4 * len(self.tricks) + len(self.trick)
        suits = [set(range(first, first + 13)) for first in range(0, 52, 13)]
        parts = [
            hand,
            played.ravel(),
            trick[1:].ravel(),
            led,
            [seat == winning for seat in seats],
            [cards <= self.ruled_out[seat] for seat in seats[1:] for cards in suits],
            [calls[seat] / 4 for seat in seats],
            [self.won[seat] / 4 for seat in seats],
            [max(calls[seat] - self.won[seat], 0) / 4 for seat in seats],
            [seat == self.opener for seat in seats],
            [seat == self.turn for seat in seats],
            [self.calling, steps / 64],
            [self.totals[seat] / 128 for seat in seats],
            [(rules.rounds - 1 - self.round) / 8],
            [rules.must_beat or rules.must_win, rules.must_win, rules.must_trump, rules.hidden_calls],
            [rules.tiebreak == "extra_round", rules.max_call / 16],
        ]
        if oldest_version(rules) if version is None else version:
            parts += [
                [(rules.min_call - 1) / 16],
                [rules.trump_to_win, rules.no_spade_opening, rules.overtricks == "nothing"],
                [rules.big_call_score / 32],
                [rules.redeal in ("no_spade", "either"), rules.redeal in ("no_face", "either")],
                np.zeros(9),
            ]
        return np.concatenate(parts, dtype=np.float32)
