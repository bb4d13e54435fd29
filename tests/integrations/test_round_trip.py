"""Our networks as PyTorch modules, and PyTorch modules as ONNX bots."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from callbreak_env import BatchEnv, as_options, make_bot
from callbreak_env.game.views import Views
from callbreak_env.integrations.torch import OptionScorer, TorchBot, export_onnx, load_network, mlp
from callbreak_training.start import fresh_start

OLD_RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"
RULES = [
    "standard",
    "tournament",
    "stars",
    "rounds=2",
    "rounds=2,hidden_calls,big_call_score=16",
    "min_call=2,big_call_score=13,no_spade_opening=true",
    "min_call=5,max_call=9,overtricks=nothing,trump_to_win=true",
    "min_call=7,big_call_score=26,overtricks=nothing",
]


def batches(rules=RULES, steps=60, history=False):
    """Random play, so that there are wild calls to answer."""
    env, bot = BatchEnv(48, rules, history=history), make_bot("random", seed=0)
    now = env.reset(seed=0)
    for _ in range(steps):
        yield now.obs
        now = env.step(bot.act(now.obs))


def tensors(obs):
    view = as_options(obs)[0]
    return torch.tensor(view["position"]), torch.tensor(view["options"])


@pytest.mark.slow
def test_the_module_and_its_onnx_file_make_the_moves_of_hard(tmp_path, capfd):
    network, path = load_network("hard"), tmp_path / "new" / "hard.onnx"
    export_onnx(network, path, observation="options")
    assert capfd.readouterr() == ("", "") and list(path.parent.iterdir()) == [path]
    assert b"pretrained.py" not in path.read_bytes()
    hard, module, file = make_bot("hard"), TorchBot(network, "options"), make_bot(path)
    assert file.network.shapes["position"][0] == "batch"
    *_, later = batches(steps=58, history=True)
    plain = {key: later[key] for key in ("observation", "action_mask")}
    assert np.abs(hard.probabilities(later) - hard.probabilities(plain)).max() > 0.05
    for obs in (*batches(history=True), plain):
        assert module.act(obs).tolist() == file.act(obs).tolist() == hard.act(obs).tolist()
        np.testing.assert_allclose(file.probabilities(obs), hard.probabilities(obs), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("spec", [" Hard-V1", OLD_RUN, str(OLD_RUN / "best.safetensors")])
def test_the_logits_are_those_of_the_bot_with_hopeless_calls_ruled_out(spec):
    network, policy = load_network(spec), make_bot(spec).network
    for obs in batches(steps=6):
        wanted = policy.judge(Views.from_observation(obs)).logits
        logits, kept = network(*tensors(obs)).detach(), wanted > -1e8
        np.testing.assert_allclose(logits[kept], wanted[kept], atol=1e-3)
        assert logits.softmax(1)[~kept].sum() < 1e-4


@pytest.mark.slow
def test_it_can_be_fine_tuned_and_leaves_the_bot_and_torchs_seed_alone():
    state, network = torch.get_rng_state(), load_network("hard")
    assert torch.equal(state, torch.get_rng_state())
    calls, *_, cards = batches(steps=5)
    position, options = map(torch.cat, zip(tensors(calls), tensors(cards), strict=True))
    options[0] = 0  # a seat that is not in turn
    before, optimiser = make_bot("hard").probabilities(cards), torch.optim.Adam(network.parameters(), 1e-4)
    entropies, habits = [], torch.full((len(position), 3, 19), 0.1)
    for _ in range(5):
        entropy = torch.distributions.Categorical(logits=network(position, options, habits)).entropy().mean()
        optimiser.zero_grad()
        (-entropy).backward()
        assert all(weight.grad.isfinite().all() for weight in network.parameters())
        assert all(weight.grad.any() for weight in network.parameters() if weight.ndim == 2)
        optimiser.step()
        entropies.append(entropy.item())
    assert entropies == sorted(set(entropies))
    assert np.array_equal(make_bot("hard").probabilities(cards), before)
    torch.testing.assert_close(
        network(position[1], options[1]), network(position, options)[1], atol=1e-3, rtol=0
    )


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["normal", "hard:kiran", "runs/none", None])
def test_only_a_checkpoint_has_a_network(spec):
    with pytest.raises(ValueError, match=r"no checkpoint.*hard, hard-v1, hard-v2"):
        load_network(spec)


@pytest.mark.slow
def test_a_run_can_start_from_hard_v1():
    weights = fresh_start({"init": "HARD-v1"})[1].weights
    assert np.array_equal(weights["stem.weight"][:, :256], load_network("hard-v1").stem.weight.detach())


@pytest.mark.slow
@pytest.mark.parametrize(("size", "rules"), [(328, "standard"), (344, RULES)])
def test_a_vector_network_is_exported_as_it_plays_and_left_as_it_was(tmp_path, size, rules):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Dropout(), mlp(65, 16, size))
    bot = TorchBot(network)
    export_onnx(network.double(), str(tmp_path / "mine.ONNX"))
    assert network.training and network[1][0].weight.dtype == torch.float64
    file = make_bot(tmp_path / "mine.ONNX")
    for obs in batches(rules, 8):
        assert file.act(obs).tolist() == bot.act(obs).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("network", "observation", "message"),
    [
        (OptionScorer(), "dict", "give observation='options'"),
        (mlp(65), "options", "give observation='dict'"),
        (mlp(65), "optoins", "Did you mean 'options'"),
        (mlp(13), "dict", r"returned the shape \(8, 13\)"),
        (mlp(65, inputs=100), "dict", r"fails on inputs shaped \(8, 328\).*\(8, 344\)"),
        (lambda x: (x[:, :65], x[:, 0]), "dict", "returned a tuple: return only its logits"),
        (lambda x: x[:, :65] + torch.rand_like(x[:, :65]), "dict", "does not give the logits.*no random"),
        (lambda x: x[:, :65] if x.sum() > 0 else -x[:, :65], "dict", "cannot export.*no branch"),
    ],
)
def test_a_network_that_cannot_play_leaves_the_old_file(tmp_path, capfd, network, observation, message):
    path = tmp_path / "mine.onnx"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=message):
        export_onnx(network, path, observation)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"] and capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_wrong_name_and_a_missing_extra(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"end it in \.onnx"):
        export_onnx(mlp(65), tmp_path / "best.safetensors")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(ValueError, match=r"need onnxscript.*callbreak-env\[onnx\]"):
        export_onnx(mlp(65), tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())
