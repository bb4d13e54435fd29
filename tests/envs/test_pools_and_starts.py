"""What each match draws: its opponents from a pool, and its start from a list."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from playing import game_after, random_actions, same

from callbreak_env import BatchEnv, Game, View, advise, evaluate, make_bot
from callbreak_env.bots.pool import Pool
from callbreak_env.records import read_records

ID = "CallBreak-v0"


def tables_drawn(opponents, count=2000):
    envs = gymnasium.make_vec(ID, count, opponents=opponents)
    envs.reset(seed=0)
    return Counter(envs.opponents_at(table) for table in range(count))


def test_a_pool_draws_whole_tables_and_lone_bots_by_their_weights():
    drawn = tables_drawn({("random",) * 3: 2, ("easy", "random", "easy"): 1, "normal": 0.75, "easy": 0.25})
    expected = {("random",) * 3: 1 / 2, ("easy", "random", "easy"): 1 / 4, ("normal",) * 3: 0.75**3 / 4}
    for table, share in expected.items():
        assert drawn[table] / 2000 == pytest.approx(share, abs=0.035)
    assert len(drawn) == 2 + 8


@pytest.mark.parametrize(
    ("text", "pool"),
    [
        ("easy", "easy"),
        (" normal = 3, easy:kiran=0.5,", {"normal": 3, "easy:kiran": 0.5}),
        ("3xeasy,3*normal", [["easy"] * 3, ["normal"] * 3]),
        ("easy+normal+random", ["easy", "normal", "random"]),
        ("easy+normal+easy=2,random", {("easy", "normal", "easy"): 2, "random": 1}),
    ],
)
def test_a_pool_may_be_typed(text, pool):
    assert tables_drawn(text, 40) == tables_drawn(pool, 40) == tables_drawn(str(Pool(pool)), 40)


def test_a_path_or_an_address_is_one_bot(tmp_path):
    (tmp_path / "lr=0.1,seed=2").mkdir()
    for spec in (
        f"{tmp_path}/lr=0.1,seed=2",
        f"{tmp_path}/lr=0.1,seed=2:kiran",
        "http://a+http://b#budget=5",
    ):
        assert Pool(spec).specs == [spec]
    assert Pool("easy=2,http://a#budget=5").specs == ["easy", "http://a#budget=5"]


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        ({}, "empty"),
        ([], "empty"),
        ("easy=0", "not all 0"),
        ("easy=-1,normal=2", "0 or more"),
        ("easy=many", "no number"),
        ({("easy", "easy"): 1}, "three bots"),
    ],
)
def test_a_bad_pool_is_refused(pool, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make(ID, opponents=pool)


@pytest.mark.parametrize("direction", ["clockwise", "anticlockwise"])
def test_an_env_names_its_opponents_in_play_order(direction):
    def five(obs):
        return 56 if obs["action_mask"][56] else obs["action_mask"].argmax()

    env = gymnasium.make(ID, opponents=[five, "easy", "normal"], rules=f"direction={direction}").unwrapped
    env.reset(seed=0)
    assert env.opponents_at(0) == ("five", "easy", "normal")
    assert View.from_observation(env.step(52)[0]).calls[1] == 5


def test_each_seat_draws_a_style_of_varied_but_a_bot_object_keeps_its_own():
    def calls(opponents):
        envs, hands = gymnasium.make_vec(ID, 60, opponents=opponents, seat=0), np.arange(52).reshape(13, 4).T
        obs, _ = envs.reset(seed=0, options={"hands": hands, "dealer": 0})
        return {View.from_observation(row).calls for row in obs["observation"]}

    assert len(calls("varied")) > 4 and len(calls(make_bot("varied", seed=1))) == 1


def test_every_match_of_a_batch_draws_its_start(tmp_path):
    games, rng = [game_after(steps, "rounds=2", steps) for steps in (100, 107)], np.random.default_rng(0)
    wanted = [game.observe(game.turn, history=True) for game in games]
    env = BatchEnv(20, "rounds=2", starts=games, history=True, record=tmp_path / "a.jsonl", threads=2)
    now, begun, paid = env.reset(seed=0), Counter(), 0
    fresh = range(20)
    for _ in range(40):
        for row in fresh:
            (number,) = [
                n for n in (0, 1) if same({key: rows[row] for key, rows in now.obs.items()}, wanted[n])
            ]
            begun[number] += 1
        now = env.step(random_actions(now.obs, rng))
        fresh, paid = np.flatnonzero(now.done), paid + now.rewards.sum()
        assert same(now.round["ended"], now.done) and np.allclose(now.round["score"], now.rewards)
    records = list(read_records(tmp_path / "a.jsonl"))
    assert min(begun.values()) > 30 and len(records) > 80
    assert paid == pytest.approx(sum(sum(record.game().history[1].points) for record in records), abs=0.01)


def test_a_start_holds_across_resets_unless_the_reset_gives_its_own():
    env = gymnasium.make(ID, starts=[{"round": 5}]).unwrapped
    hands = set()
    for seed in (0, None, None):
        env.reset(seed=seed)
        hands.add(env.game.hands)
        assert env.game.round == 4
    env.reset(options={"dealer": 1})
    assert env.game.round == 0 and len(hands) == 3


def test_a_bad_start_is_refused_at_once():
    late = game_after(55)
    for settings, cause in [
        ({"starts": []}, "one position or more"),
        ({"starts": {"round": 5}}, "must be a list"),
        ({"starts": [{}, {"round": 3}], "rules": ["standard", "rounds=2"]}, r"starts\[1\]: round must be"),
        ({"starts": [late], "seat": (late.turn + 1) % 4}, "no move left"),
    ]:
        with pytest.raises(ValueError, match=cause):
            gymnasium.make_vec(ID, 2, **settings)


@pytest.mark.parametrize("kind", ["sync", "vector_entry_point"])
def test_a_reset_may_choose_the_seat_of_one_match(kind):
    envs = gymnasium.make_vec("callbreak_env:CallBreak-v0", 3, kind, seat=1)
    assert envs.reset(seed=0, options={"seat": 2})[1]["seat"].tolist() == [2] * 3
    assert envs.reset(seed=0)[1]["seat"].tolist() == [1] * 3
    with pytest.raises(ValueError, match="seat must be a whole number from 0 to 3"):
        envs.reset(options={"seat": 4})


def test_the_deals_after_a_start_come_from_the_seed():
    def second_deal(seed, **options):
        env = gymnasium.make("callbreak_env:CallBreak-v0", starts=[game]).unwrapped
        env.reset(seed=seed, options=options)
        while env.game.round == 0:
            env.step(env.action_masks().argmax())
        return tuple(env.game.moves_so_far().deals)

    game = Game(seed=0)
    firsts, seconds = zip(*map(second_deal, [0, 1, 2, 0]), strict=True)
    assert (len(set(firsts)), len(set(seconds))) == (1, 3)
    assert second_deal(0, position=game) == second_deal(1, position=game)


@pytest.mark.parametrize("more", [{}, {"round": 1}])
def test_totals_need_a_later_round(more):
    position = {"totals": [14, 9, 9, 13], **more}
    for attempt in (
        lambda: advise(range(13), **position),
        lambda: BatchEnv(2).reset(options={"position": position}),
        lambda: BatchEnv(2, starts=[position]),
    ):
        with pytest.raises(ValueError, match="give its round"):
            attempt()


@pytest.mark.parametrize(
    "first", ["{run}", "{run}:kiran", "http://127.0.0.1:1", "http://127.0.0.1:1#budget=9"]
)
def test_a_pool_is_read_alike_in_any_order(first, tmp_path):
    first = first.format(run=tmp_path)
    assert Pool(first).specs == [first]
    for text in (f"{first}=1,normal=3", f"{first},normal", f"{first} = 2, normal", f"{first}+normal+{first}"):
        assert Pool(text).specs[:2] == [first, "normal"]
    assert Pool(f"normal=3,{first}=1").specs == ["normal", first]


def test_snapshots_and_other_objects_have_names_that_tell_them_apart():
    import torch

    from callbreak_env.integrations.torch import TorchBot, mlp

    torch.manual_seed(0)
    first, second = mlp(65), mlp(65)
    assert TorchBot(first).name == TorchBot(first).name != TorchBot(second).name
    functions = [lambda obs: obs["action_mask"].argmax() for _ in range(2)]
    bots = [TorchBot(first, name="mine"), make_bot("hard:kiran"), make_bot("varied", 3), *functions]
    assert Pool(bots).names == ["mine", "hard:kiran", "varied with seed 3", "<lambda>", "<lambda> (2)"]
    assert evaluate(*functions, matches=4, rules="rounds=1").players == ("<lambda>", *["<lambda> (2)"] * 3)


@pytest.mark.parametrize("kind", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
@pytest.mark.parametrize("limit", [None, 5])
def test_an_ending_names_who_played_it(kind, mode, limit):
    how = {"vector_kwargs": {"autoreset_mode": mode}} if kind == "sync" else {"autoreset_mode": mode}
    pool = dict.fromkeys(["easy", "normal", "varied", "random"], 1)
    envs = gymnasium.make_vec(ID, 4, kind, opponents=pool, rules="rounds=1", max_episode_steps=limit, **how)
    (obs, _), seated = envs.reset(seed=0), envs.call("opponents_at")
    for _ in range(limit or 14):
        obs, _, terminated, truncated, info = envs.step(obs["action_mask"].argmax(axis=1))
    assert (terminated | truncated).all() and tuple(info.get("final_info", info)["opponents"]) == seated
    assert (envs.call("opponents_at") != seated) == ("final_info" in info)


@pytest.mark.parametrize("start", [None, {"round": 2, "totals": [3, 1, -2, 2]}, "game"])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_vector_envs_games_know_their_finished_rounds(start, threads):
    rules = "rounds=3,direction=anticlockwise"
    settings = {"rules": rules, "starts": [game_after(70, rules) if start == "game" else start]}
    native = gymnasium.make_vec(ID, 2, threads=threads, **settings)
    sync = gymnasium.make_vec(ID, 2, "sync", **settings)
    obs, rounds = (native.reset(seed=0), sync.reset(seed=0))[0][0], set()
    for _ in range(50):
        actions = obs["action_mask"].argmax(axis=1)
        obs = (native.step(actions), sync.step(actions))[0][0]
        for ours, theirs in zip(native.call("game"), sync.call("game"), strict=True):
            assert ours.history == theirs.history
            assert isinstance(start, dict) or ours.moves_so_far() == theirs.moves_so_far()
            np.testing.assert_equal(ours.observe(0, history=True), theirs.observe(0, history=True))
            rounds.add(len(ours.history))
    assert max(rounds) >= 2
