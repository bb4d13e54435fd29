"""Every kind of bot makes the same moves at every kind of table."""

import io

import gymnasium
import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from playing import game_after, random_rules
from rich.console import Console
from serving import asking, outside_bot, serving_in_thread

from callbreak_env import BatchEnv, OptionsBot, advise, evaluate, make_bot
from callbreak_env.arena.duplicate import Contest
from callbreak_env.arena.forgetting import ForgetfulEntrant, can_forget
from callbreak_env.bots import BotError, Memory, player_for
from callbreak_env.cards import CALL_ZERO, card_name
from callbreak_env.integrations.torch import TorchBot, export_onnx
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE
from callbreak_env.records import Record, read_records
from callbreak_env.rules import as_rules
from callbreak_env.server.app import create_app
from callbreak_env.server.players import ServedBot
from callbreak_env.terminal import Match
from callbreak_training.config import Config
from callbreak_training.opponents import PoolPlay
from callbreak_training.simulation.tables import TrainingTables

ID, RULES = "callbreak_env:CallBreak-v0", "rounds=3,hidden_calls,direction=anticlockwise"
KINDS = [
    "function",
    "object",
    "options",
    "act_at",
    "recurrent",
    "recurrent vector",
    "onnx",
    "url",
    "url of onnx",
]


class Recurrent(torch.nn.Module):
    """Its state is a sum that never fades, so a single step more or less changes its later moves."""

    hidden_size = 8

    def __init__(self):
        super().__init__()
        self.read, self.wish = torch.nn.Linear(POSITION_SIZE + 57, 8), torch.nn.Linear(8, OPTION_SIZE)

    def forward(self, position, options, habits, hidden):
        hidden = hidden + self.read(torch.cat([position, habits.flatten(1)], 1))
        return (options * self.wish(hidden.sin())[:, None]).sum(2), hidden


class RecurrentVector(torch.nn.Module):
    hidden_size = 8

    def __init__(self):
        super().__init__()
        self.read, self.wish = torch.nn.Linear(328, 8), torch.nn.Linear(8, 65)

    def forward(self, observation, hidden):
        hidden = hidden + self.read(observation)
        return self.wish(hidden.sin()), hidden


def pick(obs, number):
    """The legal action that a number selects."""
    legal = np.flatnonzero(obs["action_mask"])
    return legal[int(number) % len(legal)]


def function(obs):
    return pick(obs, 128 * obs["observation"].sum())


class Object:
    history = True

    def act(self, obs):
        if obs["observation"].ndim == 2:
            return np.array(
                [self.act({key: obs[key][row] for key in obs}) for row in range(len(obs["moves"]))]
            )
        return pick(obs, obs["moves"].sum() + 100 * obs["habits"].sum())


class Remembering:
    """It has no `act`."""

    def __init__(self):
        self.memory = Memory()

    def act_at(self, obs, seats):
        self.memory.write(seats, total := self.memory.read(seats) + obs["observation"].sum(axis=1).round())
        return np.array(
            [pick({"action_mask": mask}, n) for mask, n in zip(obs["action_mask"], total, strict=True)]
        )


@pytest.fixture(scope="module")
def networks():
    torch.manual_seed(0)
    return {"options": Recurrent(), "dict": RecurrentVector()}


@pytest.fixture(scope="module")
def bots(networks, tmp_path_factory):
    export_onnx(networks["options"], file := tmp_path_factory.mktemp("bots") / "mine.onnx", "options")
    with serving_in_thread(Object()) as url, serving_in_thread(make_bot(file)) as url_of_onnx:
        options = OptionsBot(lambda view: (view["action_mask"] * (9 + view["options"].sum(2))).argmax(1))
        recurrent = TorchBot(networks["options"], "options"), TorchBot(networks["dict"])
        kinds = [function, Object(), options, Remembering(), *recurrent, file, url, url_of_onnx]
        yield dict(zip(KINDS, kinds, strict=True))


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=[pytest.mark.slow] * ("url" in kind)) for kind in KINDS]
)
def played(request, bots, tmp_path_factory):
    """A bot, and a match that four of it played in the arena."""
    bot, path = bots[request.param], tmp_path_factory.mktemp("records") / "matches.jsonl"
    evaluate(bot, bot, matches=4, rules=RULES, seed=0, record=path)
    (record,) = read_records(path)  # which shows that all four seatings made the same moves
    return bot, record


def start_of(record):
    return {"hands": record.deals, "dealer": record.dealer}


def turns(record):
    """The game before each move, and that move."""
    game = record.game(0)
    for move in record.moves:
        yield game, move
        game.step(move)


def moves_of(record, seat):
    return [move for game, move in turns(record) if game.turn == seat]


def test_in_a_loop_of_the_users_own(played):
    bot, record = make_bot(played[0]), played[1]
    assert [bot.act(game.observe(game.turn, history=True)) for game, _ in turns(record)] == list(record.moves)


def test_in_the_one_seat_envs_and_in_a_pool(played):
    bot, record = played
    env = gymnasium.make(ID, opponents=bot, rules=RULES, seat=0, on_illegal="raise")
    envs = gymnasium.make_vec(ID, 2, opponents={bot: 1, "easy": 0}, rules=RULES, seat=0, on_illegal="raise")
    for _ in range(2):  # nothing is left of the match before
        (
            env.reset(options=start_of(record)),
            envs.reset(options={**start_of(record), "hands": [record.deals] * 2}),
        )
        for move in moves_of(record, 0):
            env.step(move), envs.step([move] * 2)
        for game in (env.unwrapped.game, *envs.call("game")):
            assert Record.from_game(game).actions == record.actions


def test_one_that_forgets_plays_each_round_as_if_it_sat_down_there(played):
    bot, entrant = played[0], ForgetfulEntrant(played[0])
    (block,) = Contest([(entrant,) * 4], as_rules(RULES), 0, keep_records=True).play(range(1))
    (record,) = block.records
    assert record.actions[0] == played[1].actions[0]
    assert (record.actions == played[1].actions) != can_forget(player_for(bot))
    position = {"round": 3, "totals": record.game(112).totals, "hands": record.deals[2]}
    env, player = BatchEnv(1, RULES, history=True), make_bot(bot)
    now = env.reset(options={"position": position | {"dealer": (record.dealer - 2) % 4}})
    for move in record.actions[2]:
        assert player.act(now.obs).tolist() == [move]
        now = env.step([move])


def test_in_the_terminal(played, monkeypatch):
    bot, record = played
    typed = (card_name(move) if move <= CALL_ZERO else str(move - CALL_ZERO) for move in moves_of(record, 0))
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    Match(game := record.game(0), [make_bot(bot)] * 3, Console(file=io.StringIO()), 0).play()
    assert Record.from_game(game).actions == record.actions


def test_at_the_trainers_tables(played):
    bot, record = played
    config = Config(tables=16, rules=RULES, against=bot if isinstance(bot, str) else [bot])
    tables, opponents = TrainingTables(config, rng := np.random.default_rng(0)), PoolPlay(config)
    tables.state[:] = record.game(0)._tables.state
    opponents.seat(tables, rng, {})
    for game, move in turns(record):
        if game.round == 0:
            opponents.act(tables, actions := np.full(16, -1 if game.turn else move), np.ones(16, bool))
            assert (actions == move).all()
            tables.play(actions)


def test_in_advice_and_at_the_browsers_table(played):
    bot, record = make_bot(played[0]), played[1]
    page = TestClient(create_app({"default": ServedBot(bot)}, as_rules("tournament"), [], {}, "mine"))
    for step, (game, move) in enumerate(turns(record)):
        if step % 19 == 0:
            expected = card_name(move) if move <= CALL_ZERO else move - CALL_ZERO
            assert advise(**asking(game), bot=bot).action == expected
            assert page.post("/v1/move", json=asking(game, bot="mine")).json() == {"value": expected}


@pytest.mark.slow
def test_a_network_its_file_and_its_server_are_one_bot(bots):
    results = [evaluate(bots[kind], matches=4, rules=RULES) for kind in ("recurrent", "onnx", "url of onnx")]
    assert len({result.margin for result in results}) == 1


@pytest.mark.parametrize("form", ["options", "dict"])
def test_a_recurrent_bot_is_the_network_of_its_training_loop(form, networks, tmp_path):
    network, hidden = networks[form], torch.zeros(1, 8)
    env = gymnasium.make(ID, rules=RULES, observation=form, history=True, on_illegal="raise")
    (obs, info), done = env.reset(seed=0), False
    while not done:
        keys = ("position", "options", "habits") if form == "options" else ("observation",)
        logits, hidden = network(*(torch.tensor(obs[key])[None] for key in keys), hidden)
        obs, _, done, _, _ = env.step(
            int(logits[0].masked_fill(torch.tensor(obs["action_mask"] == 0), -1e9).argmax())
        )
    record = Record.from_game(env.unwrapped.game)

    def plays_alike(bot):
        moves = [
            bot.act(game.observe(game.turn, history=True))
            for game, _ in turns(record)
            if game.turn == info["seat"]
        ]
        return moves == moves_of(record, info["seat"])

    other = TorchBot(network, form, forced_moves=form == "options")
    assert plays_alike(TorchBot(network, form)) and not plays_alike(other)
    export_onnx(other, tmp_path / "other.onnx")
    assert make_bot(tmp_path / "other.onnx").forced_moves == other.forced_moves


def test_act_refuses_a_batch_whose_rows_change_tables(bots):
    bot, env = make_bot(bots["onnx"]), BatchEnv(2, history=True)
    now = env.reset(seed=0)
    for _ in range(8):
        now = env.step(bot.act(now.obs))
    with pytest.raises(ValueError, match="call act_at"):
        bot.act({key: rows[::-1] for key, rows in now.obs.items()})


def recorded(bot, path, **settings):
    evaluate(bot, "normal", matches=4, record=path, **settings)
    return [(record.rules, record.actions) for record in read_records(path)]


@pytest.mark.parametrize("seed", [None, *(pytest.param(n, marks=pytest.mark.slow) for n in range(20))])
def test_hard_over_http_is_hard(seed, tmp_path):
    settings = {} if seed is None else {"rules": random_rules(seed, rounds=2 + seed % 4), "seed": seed}
    with serving_in_thread(make_bot("hard")) as url:
        assert recorded(url, tmp_path / "a.jsonl", **settings) == recorded(
            "hard", tmp_path / "b.jsonl", **settings
        )


@pytest.mark.parametrize(
    "kind", ["hard", pytest.param("expert", marks=pytest.mark.slow), "recurrent vector", "function"]
)
def test_a_served_bot_is_the_same_in_a_match_that_began_midway(kind, bots):
    def match(opponents):
        env = gymnasium.make(ID, opponents=opponents, rules="rounds=4", observation_version=version).unwrapped
        env.reset(seed=0, options={"position": game_after(3 * 56 + 30, "rounds=4")})
        while not env.game.over:
            env.step(env.action_masks().argmax())
        return env.game.tricks

    bot, version = make_bot(bots.get(kind, kind)), int(kind == "function")
    with serving_in_thread(bot) as url:
        assert match(url) == match(bot)


def test_a_failure_of_our_own_server_is_an_error_unless_it_has_a_budget():
    with serving_in_thread(make_bot(lambda obs: 0)) as url:
        with pytest.raises(BotError, match="illegal move"):
            evaluate(url, matches=4)
        with pytest.warns(UserWarning, match="lowest legal move"):
            assert evaluate(f"{url}#budget=60000", matches=4, rules="rounds=1").standings[0].faults


def test_a_stranger_gets_the_tournaments_rules_and_requests():
    bodies = []
    with outside_bot(lambda body, _: bodies.append(body) or 2) as server, pytest.warns(UserWarning):
        assert str(evaluate(server.url, matches=4).rules) == "tournament"
        assert str(evaluate("easy", server.url, matches=4, rules="rounds=1").rules) == "rounds=1"
        assert str(gymnasium.make(ID, opponents=server.url).unwrapped.rules) == "tournament"
    assert not any("callbreak" in body for body in bodies)
