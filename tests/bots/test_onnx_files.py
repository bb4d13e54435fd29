"""ONNX files as bots, built here without torch: the shapes that play, the files refused, and the commands."""

import json
import pickle
import subprocess
import sys
import urllib.request

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.helper import make_function, make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from serving import play_request, served

from callbreak_env import BatchEnv, OptionsBot, make_bot
from callbreak_env.bots import BotError
from callbreak_env.bots.lookup import with_personality
from callbreak_env.cli import build_app
from callbreak_env.observations import OBSERVATION_FIELDS, OPTION_SIZE, POSITION_SIZE
from callbreak_env.records import read_records

WEIGHTS = np.random.default_rng(0).normal(size=(344, 65)).astype(np.float32)
PRODUCT = make_node("MatMul", ["x", "w"], ["y"])


def model(weights=WEIGHTS[:328], inputs=None, nodes=(PRODUCT,), outputs="y", batch="n"):
    """By default, y = x @ w."""
    kind, inputs = onnx.helper.np_dtype_to_tensor_dtype(weights.dtype), inputs or {"x": weights.shape[:1]}
    graph = make_graph(
        nodes,
        "bot",
        [make_tensor_value_info(name, kind, [batch, *shape]) for name, shape in inputs.items()],
        [make_tensor_value_info(name, kind, None) for name in outputs],
        [numpy_helper.from_array(weights, "w")],
    )
    return make_model(graph, opset_imports=[make_opsetid("", 18)], ir_version=10)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(contents, name="mine.onnx"):
        (tmp_path / name).write_bytes(
            contents if isinstance(contents, bytes) else contents.SerializeToString()
        )
        return name

    return save


def batches(rules="standard"):
    env, bot = BatchEnv(7, rules), make_bot("random", seed=0)
    now = env.reset(seed=0)
    for _ in range(10):
        yield now.obs
        now = env.step(bot.act(now.obs))


def logits_for(obs):
    return np.where(obs["action_mask"], obs["observation"] @ WEIGHTS[: obs["observation"].shape[1]], -np.inf)


VECTOR_MODELS = {
    "plain": model(),
    "version 1": model(WEIGHTS),
    "one row at a time": model(batch=1),
    "three rows at a time": model(batch=3),
    "float64": model(WEIGHTS[:328].astype(float)),
    "a value first": model(nodes=[PRODUCT, make_node("ReduceMax", ["y"], ["v"], keepdims=0)], outputs="vy"),
    "squeezed": model(nodes=[PRODUCT, make_node("Squeeze", ["y"], ["z"])], outputs="z"),
    "a mask first": model(inputs={"mask": [65], "x": [328]}),
}


@pytest.mark.parametrize("kind", VECTOR_MODELS)
def test_a_vector_network_plays_its_best_legal_action(save, kind):
    bot = make_bot(save(VECTOR_MODELS[kind]))
    for obs in batches():
        assert bot.act(obs).tolist() == logits_for(obs).argmax(axis=1).tolist()
        odds = np.exp(logits_for(obs))
        np.testing.assert_allclose(bot.probabilities(obs), odds / odds.sum(axis=1, keepdims=True), atol=1e-4)


def test_only_a_version_1_network_plays_under_a_new_rule(save):
    obs = next(batches("min_call=2"))
    assert make_bot(save(model(WEIGHTS))).act(obs).tolist() == logits_for(obs).argmax(axis=1).tolist()
    with pytest.raises(ValueError, match="built for 328 inputs"):
        make_bot(save(model())).act(obs)


def test_the_options_view_is_known_by_its_shapes_in_any_order(save):
    weights = WEIGHTS[:OPTION_SIZE, 0]
    bot = make_bot(save(model(weights, {"x": [13, OPTION_SIZE], "p": [POSITION_SIZE]})))
    twin = OptionsBot(lambda view: np.where(view["action_mask"], view["options"] @ weights, -1e9).argmax(1))
    for obs in batches("min_call=2"):
        assert bot.act(obs).tolist() == twin.act(obs).tolist()


def test_its_spellings_and_a_pickle_that_needs_no_file(save, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    path, obs = tmp_path / save(model(), "Mine.ONNX"), next(batches())
    bots = [make_bot(spec) for spec in (path, "~/Mine.ONNX", type(path)("~/Mine.ONNX"), " Mine.ONNX:Maya ")]
    packed = pickle.dumps(bots[0])
    path.unlink()
    for bot in (*bots, pickle.loads(packed)):
        assert bot.act(obs).tolist() == logits_for(obs).argmax(axis=1).tolist()


def test_it_takes_a_personality_and_a_temperature(save):
    name, obs = save(model(0 * WEIGHTS)), next(batches())
    assert set(make_bot(name).act(obs)) == {52}
    assert set(make_bot(with_personality(f"{name}:pasang", "kiran")).act(obs)) == {53}
    assert len(set(make_bot(name, 0, 1.0).act(obs))) > 2
    with pytest.raises(ValueError, match="Did you mean 'kiran'"):
        make_bot(f"{name}:kirn")


def ending_in(operator):
    return model(WEIGHTS[:328] / 4, nodes=[PRODUCT, make_node(operator, ["y"], ["z"])], outputs="z")


def test_probabilities_and_their_logarithms_are_read_as_the_logits_are(save):
    bots = [make_bot(save(ending_in(each)), 0, 2.0) for each in ("Identity", "Softmax", "LogSoftmax")]
    for obs in batches():
        for bot in bots[1:]:
            np.testing.assert_allclose(bot.probabilities(obs), bots[0].probabilities(obs), atol=1e-4)


@pytest.mark.parametrize(("style", "way"), [("kiran", 1), ("pasang", -1)])
def test_a_personality_changes_a_few_moves_whatever_the_scale(save, style, way):
    env, normal = BatchEnv(500), make_bot("normal")
    calls = now = env.reset(seed=7).obs
    calls = {key: rows.copy() for key, rows in calls.items()}
    for _ in range(4):
        now = env.step(normal.act(now)).obs
    files = [*(model(scale * WEIGHTS[:328]) for scale in (2.0**-12, 1, 2.0**12)), ending_in("Softmax")]
    plain = make_bot(save(model()))
    for file in files:
        bot = make_bot(f"{save(file)}:{style}")
        moved = way * (bot.act(calls) - plain.act(calls))
        assert 0.04 < (moved > 0).mean() < 0.25 and not (moved < 0).any()
        assert 0 < (bot.act(now) != plain.act(now)).mean() < 0.1


def test_a_nan_in_mid_match_is_a_bot_error(save):
    weights = np.ones((328, 65), np.float32)
    weights[OBSERVATION_FIELDS["totals"]] = -1e4
    bot = make_bot(save(model(weights, nodes=[PRODUCT, make_node("Log", ["y"], ["z"])], outputs="z")))
    obs = BatchEnv(2).reset(seed=0, options={"position": {"round": 2, "totals": [3, 3, 3, 3]}}).obs
    for ask in (bot.act, bot.probabilities):
        with pytest.raises(BotError, match=r"mine\.onnx rates legal moves as NaN"):
            ask(obs)


def external():
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[328, 65])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def with_external_weights():
    made = model()
    made.graph.initializer[0].CopyFrom(external())
    return made


def in_a_branch(node):
    branch = make_graph([node], "branch", [], [make_tensor_value_info("c", TensorProto.FLOAT, None)])
    return model(nodes=[PRODUCT, make_node("If", ["x"], ["z"], then_branch=branch, else_branch=branch)])


def in_a_function(node):
    made = model()
    made.functions.append(make_function("", "f", [], ["c"], [node], made.opset_import))
    return made


CONSTANT, CUSTOM = make_node("Constant", [], ["c"], value=external()), make_node("Op", [], ["c"], domain="my")
BAD_FILES = {
    "empty": (b"", "cut off.*export it again"),
    "text": (b"hello", "not an ONNX file"),
    "cut off": (model().SerializeToString()[:-100], "cut off"),
    "a lost layer": (model(nodes=[make_node("MatMul", ["x", "gone"], ["y"])]), "damaged.*gone"),
    "not finite": (model(np.nan * WEIGHTS), "NaN.*diverged"),
    "wrong input": (model(WEIGHTS[:100]), r"takes inputs shaped \[\('n', 100\)\].*\(N, 328\)"),
    "no options": (model(WEIGHTS[:POSITION_SIZE]), "takes inputs shaped"),
    "both views": (model(inputs={"x": [328], "o": [13, OPTION_SIZE]}), "takes inputs shaped"),
    "wrong output": (model(WEIGHTS[:, :13]), r"returns \[\(8, 13\)\].*to \(N, 65\)"),
    "external weights": (with_external_weights(), "another file.*external_data=False"),
    "external in a branch": (in_a_branch(CONSTANT), "another file"),
    "external in a function": (in_a_function(CONSTANT), "another file"),
    "custom": (model(nodes=[PRODUCT, CUSTOM]), "custom operator 'Op' of the domain 'my'.*standard"),
    "custom in a branch": (in_a_branch(CUSTOM), "custom operator"),
    "custom in a function": (in_a_function(CUSTOM), "custom operator"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file(save, fault, capfd):
    contents, message = BAD_FILES[fault]
    save(WEIGHTS[:328].tobytes(), "weights.bin")
    with pytest.raises(ValueError, match=f"^mine.onnx .*{message}"):
        make_bot(save(contents))
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_and_a_missing_extra(save, monkeypatch):
    with pytest.raises(ValueError, match=r"no ONNX file at mine.onnx.*export_onnx"):
        make_bot("mine.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match=r"need onnxruntime.*pip install 'callbreak-env\[onnx\]'"):
        make_bot(save(model()))


def test_eval_and_league_take_it_and_export_web_does_not(save, capsys):
    def run(command):
        build_app(command.split()[0])(command.split(), standalone_mode=False)
        return capsys.readouterr().out

    save(model())
    result = json.loads(run("eval mine.onnx mine.onnx --matches 8 --json"))
    assert result["margin"]["mean"] == pytest.approx(0)
    assert "2. mine.onnx" in run("league mine.onnx normal --matches 16")
    with pytest.raises(ValueError, match="cannot be exported"):
        run("export-web site --bot mine.onnx")


@pytest.mark.parametrize("command", ["play --level", "serve --port 0 --offer easy --bot"])
def test_a_command_refuses_rules_that_it_cannot_read_before_it_starts(save, tmp_path, command):
    words = [*command.split(), save(model()), "--rules", "min_call=2"]
    with pytest.raises(ValueError, match="built for 328 inputs"):
        build_app(words[0])(words, standalone_mode=False)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.onnx"]


@pytest.mark.slow
def test_play_takes_it_with_no_torch(save):
    script = "import sys; sys.modules['torch'] = None; from callbreak_env.cli import main; main()"
    command = [sys.executable, "-c", script, "play", "--level", save(model(0 * WEIGHTS)), "--seed", "1"]
    done = subprocess.run(command, input="5\nquit\n", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    calls = next(read_records("matches.jsonl")).game().view(0).calls
    assert list(calls) == [5, 1, 2, 1]  # Kiran, in seat 2, is bold


@pytest.mark.slow
def test_serve_takes_it_as_its_bot_and_as_an_offer(save):
    def post(route, body):
        with urllib.request.urlopen(url + route, json.dumps(body).encode()) as answer:
            return json.load(answer)

    name, hand = save(model(0 * WEIGHTS)), "KS 7S 3S QH 9H 4H JC 8C 2C AD TD 6D 2D"
    with served("--bot", name, "--offer", f"mine={name}", "--offer", "hard-v1") as url:
        assert post("/play", play_request()) == {"value": "QH"}
        for bot, call in {"default": 1, "kiran": 2, "mine": 1, "mine:kiran": 2}.items():
            assert post("/v1/advice", {"hand": hand, "bot": bot})["action"] == call
        bold, plain = (post("/v1/advice", {"hand": hand, "bot": bot}) for bot in ("hard-v1:kiran", "hard-v1"))
        assert bold["probabilities"][0] < plain["probabilities"][0]
