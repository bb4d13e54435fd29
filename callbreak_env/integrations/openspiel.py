"""Call Break as an OpenSpiel game, and OpenSpiel's ISMCTS as a bot. docs/openspiel.md is the manual.

Importing this module registers `python_call_break`. A history is the first dealer, and then for each
round 52 chance outcomes (13 cards to seat 0, then seat 1, and so on) and the round's 56 actions.
Under `redeal` the chances are those given that the deal stands, so no deal is ever thrown in.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from callbreak_env.bots.custom import FunctionBot
from callbreak_env.cards import (
    ACTIONS,
    CARDS,
    STEPS,
    action_name,
    call_action,
    card_name,
    card_names,
)
from callbreak_env.errors import IllegalActionError, choose, whole_number
from callbreak_env.game.deals import orders_after
from callbreak_env.game.game import Game
from callbreak_env.game.tables import REWARDS
from callbreak_env.game.views import View, Views, version_for
from callbreak_env.observations.vector import SIZES
from callbreak_env.render import as_text
from callbreak_env.rules import Rules, RulesLike, as_rules, most_rounds

__all__ = ["NAME", "ISMCTSBot", "load_game"]

NAME = "python_call_break"
_DEFAULTS = {**asdict(Rules()), "reward": "score"}
_ROUND = CARDS + STEPS  # a round's length in a history
_ONLOOKER = 4  # a viewer in no seat
_WORDS = (*map(card_name, range(CARDS)), *map(str, range(1, 14)))


def _game_type(reward: str) -> Any:
    kinds = pyspiel.GameType
    return kinds(
        short_name=NAME,
        long_name="Python Call Break",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.GENERAL_SUM if reward == "score" else kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=4,
        min_num_players=4,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_DEFAULTS,
    )


class CallBreakGame(pyspiel.Game):  # type: ignore[misc]
    """Its parameters are the fields of `Rules`, and `reward`."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = {**_DEFAULTS, **(params or {})}
        self.reward = choose("reward", params["reward"], REWARDS)
        self.rules = rules = as_rules({name: params[name] for name in params if name != "reward"})
        rounds = most_rounds(rules)
        best = int(rules.scores.max()) / 10
        least, most = {"score": (-13, best), "margin": (-13 - best, 13 + best), "win": (-1, 1)}[self.reward]
        scale = 1 if self.reward == "win" else rounds * rules.score_scale
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=CARDS,
            num_players=4,
            min_utility=least * scale,
            max_utility=most * scale,
            utility_sum=None if self.reward == "score" else 0.0,
            max_game_length=rounds * STEPS,
        )
        self._chance_nodes = 1 + rounds * CARDS
        super().__init__(_game_type(self.reward), info, {**asdict(rules), "reward": self.reward})

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules, self.reward)

    def new_initial_state(self) -> "CallBreakState":
        return CallBreakState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self._chance_nodes

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        if params:
            raise ValueError(f"the observations of {NAME} have no parameters: leave out {params!r:.100}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        return _Observer(kind, SIZES[version_for([self.rules])])


class CallBreakState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: CallBreakGame) -> None:
        super().__init__(game)
        self._rules, self._reward = game.rules, game.reward
        self._match: Game | None = None  # until the dealer is drawn
        self._dealt: list[int] = []  # this round's cards so far

    @property
    def match(self) -> Game | None:
        """The position as a `Game`, with every hand in sight; None at a chance node."""
        return self._match if len(self._dealt) == CARDS else None

    def current_player(self) -> Any:
        if (match := self.match) is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if match.over else match.turn

    def is_terminal(self) -> bool:
        return self._match is not None and self._match.over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = range(4) if self._match is None else sorted(set(range(CARDS)).difference(self._dealt))
        if self._match is None or self._rules.redeal == "never":
            return [(outcome, 1 / len(outcomes)) for outcome in outcomes]
        orders = {card: orders_after(self._rules.redeal, [*self._dealt, card]) for card in outcomes}
        total = sum(orders.values())
        return [(card, count / total) for card, count in orders.items() if count]

    def _may_stand(self, dealt: Sequence[int]) -> bool:
        return self._rules.redeal == "never" or orders_after(self._rules.redeal, dealt) > 0

    def _legal_actions(self, _player: int) -> list[int]:
        return list(self.match.legal_actions()) if self.match else []

    def _apply_action(self, action: int) -> None:
        if self._match is None:
            self._match = Game(self._rules, seed=0, dealer=action)
        elif len(self._dealt) < CARDS:
            if not 0 <= action < CARDS or action in self._dealt:
                raise IllegalActionError(f"{action} is not a card left to deal: pick from chance_outcomes()")
            if not self._may_stand([*self._dealt, action]):
                raise IllegalActionError(
                    f"after {card_name(action)}, redeal={self._rules.redeal} would throw the deal in: "
                    "pick from chance_outcomes()"
                )
            self._dealt.append(action)
            if len(self._dealt) == CARDS:
                self._match.deal(np.reshape(self._dealt, (4, 13)))
        else:
            self._match.step(action)
            if self.move_number() % _ROUND == 0 and not self._match.over:
                self._dealt = []

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return action_name(action)
        return f"seat {action} deals" if self._match is None else f"deal {card_name(action)}"

    def returns(self) -> list[float]:
        if self._match is None or not self._match.over:
            return [0.0] * 4
        totals, first = self._match.totals, self._match.winners
        if self._reward == "win":
            return [(seat in first) / len(first) - 0.25 for seat in range(4)]
        return [total if self._reward == "score" else (4 * total - sum(totals)) / 3 for total in totals]

    def resample_from_infostate(self, player: int, sampler: Any) -> "CallBreakState":
        """A state that `player` cannot tell from this one. `sampler()` gives a number in [0, 1)."""
        history, seed, own = self.history(), int(sampler() * 2**53), slice(13 * player, 13 * player + 13)
        if self._match is None or self._match.over:
            return _replay(self.get_game(), history)
        if self.match is None:
            latest = self._shuffled_around(own, np.random.default_rng(seed))[: len(self._dealt)]
        else:
            latest = _round_so_far(self._match.redeal(player, seed))
            latest[own] = self._dealt[own]
        return _replay(self.get_game(), history[: len(history) - len(latest)] + latest)

    def _shuffled_around(self, own: slice, rng: np.random.Generator) -> list[int]:
        """A whole deal that stands, in which the cards dealt so far to one seat keep their places."""
        while True:
            deck: list[int] = rng.permutation(np.setdiff1d(range(CARDS), self._dealt[own])).tolist()
            deck[own.start : own.start] = self._dealt[own]
            if self._may_stand(deck):
                return deck

    def known_to(self, player: int) -> str:
        """All that `player` has seen. The play of a finished round shows how it was dealt."""
        if self._match is None:
            return f"seat {player}"
        hand = " ".join(_WORDS[card] for card in sorted(self._dealt[13 * player : 13 * player + 13]))
        heading = f"seat {player}, first dealer {self.history()[0]}, dealt {hand}"
        return "\n".join([heading, *self.moves_seen_by(player)])

    def moves_seen_by(self, player: int) -> list[str]:
        """A line for each round. Any `player` but 0-3 is an onlooker."""
        history = self.history()
        rounds = [
            [_WORDS[action] for action in history[start + CARDS : start + _ROUND]]
            for start in range(1, len(history), _ROUND)
        ]
        if self._rules.hidden_calls and (match := self.match) and match.calling:
            step = self._rules.way_round
            rounds[-1] = [
                call if (match.opener + n * step) % 4 == player else "?" for n, call in enumerate(rounds[-1])
            ]
        return [f"round {n + 1}: {' '.join(words)}" for n, words in enumerate(rounds)]

    def __str__(self) -> str:
        if self.match is not None:
            return as_text(self.match, None)
        return "Drawing the dealer" if self._match is None else f"Dealing: {card_names(self._dealt)}"


class _Observer:
    """All that one seat sees is the envs' observation, and with recall, its text is the information state's.
    OpenSpiel's other kinds of observation are text alone: what is public, what is private, or both."""

    def __init__(self, kind: Any, size: int) -> None:
        self._kind = kind
        whole = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        self.tensor = np.zeros(size, np.float32) if whole else None
        self.dict = {"info_state" if kind.perfect_recall else "observation": self.tensor} if whole else {}

    def set_from(self, state: CallBreakState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.match.observe(player)["observation"] if state.match else 0

    def string_from(self, state: CallBreakState, player: int) -> str:
        if self.tensor is None:
            return self._parts(state, player)
        if self._kind.perfect_recall:
            return state.known_to(player)
        return as_text(state.match, player) if state.match else "Dealing"

    def _parts(self, state: CallBreakState, player: int) -> str:
        kinds = pyspiel.PrivateInfoType
        seats = {kinds.NONE: (), kinds.SINGLE_PLAYER: (player,), kinds.ALL_PLAYERS: range(4)}
        private = [self._private(state, seat) for seat in seats[self._kind.private_info]]
        return "\n".join([*(self._public(state) if self._kind.public_info else ()), *private])

    def _public(self, state: CallBreakState) -> list[str]:
        if self._kind.perfect_recall and (history := state.history()):
            return [f"first dealer {history[0]}", *state.moves_seen_by(_ONLOOKER)]
        return [as_text(state.match, _ONLOOKER) if state.match else "Dealing"]

    def _private(self, state: CallBreakState, seat: int) -> str:
        history, match = state.history(), state.match
        hands = [match.hands[seat]] if match else []
        if self._kind.perfect_recall:
            hands = [history[start + 13 * seat :][:13] for start in range(1, len(history), _ROUND)]
        hidden_call = match and match.rules.hidden_calls and match.calls[seat]
        cards = "; ".join(card_names(sorted(hand)) for hand in hands)
        return f"seat {seat}: {cards}" + (f", call {hidden_call}" if hidden_call else "")


def _round_so_far(match: Game) -> list[int]:
    """The chance outcomes and actions that lead from the start of a round to `match`."""
    plays = [play for trick in (*match.tricks, match.trick) for play in trick]
    dealt = [[*hand, *(card for by, card in plays if by == seat)] for seat, hand in enumerate(match.hands)]
    calls = (match.calls[(match.opener + match.rules.way_round * place) % 4] for place in range(4))
    moves = [*(call_action(call) for call in calls if call), *(card for _, card in plays)]
    return [card for hand in dealt for card in sorted(hand)] + moves


def _replay(game: CallBreakGame, history: Iterable[int]) -> CallBreakState:
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def load_game(rules: RulesLike = None, reward: str = "score") -> CallBreakGame:
    """`pyspiel.load_game`, with `rules` as the envs take them."""
    return CallBreakGame({**asdict(as_rules(rules)), "reward": reward})


class ISMCTSBot(FunctionBot):
    """OpenSpiel's Python ISMCTS with random rollouts, playing for its own score in the present round.

    A decision depends only on the observation and `seed`, so the arena's workers agree.
    """

    def __init__(self, simulations: int = 100, seed: int = 0, exploration: float = 2.0) -> None:
        super().__init__(self._search)
        self.simulations = whole_number("simulations", simulations, 2)
        self.seed, self.exploration = whole_number("seed", seed, 0), exploration

    def _search(self, obs: Mapping[str, Any]) -> int:
        Views.from_observation(obs)  # refuses a seat that is not in turn
        view = View.from_observation(obs)
        position = zlib.crc32(view.observation()["observation"].tobytes())
        rng = np.random.RandomState(np.random.MT19937([self.seed, position]))
        game = load_game(replace(view.rules, rounds=1, tiebreak="shared"))
        root = _replay(game, [(view.opener - 1) % 4, *_round_so_far(Game.from_view(view, seed=0))])
        rollouts = mcts.RandomRolloutEvaluator(random_state=rng)
        search = ismcts.ISMCTSBot(game, rollouts, self.exploration, self.simulations, random_state=rng)
        search.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.random_sample))
        return int(search.step(root))


pyspiel.register_game(_game_type("score"), CallBreakGame)
