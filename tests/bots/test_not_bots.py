"""What is not a bot is refused at once, with the way to make one of it."""

import pytest
import torch

from callbreak_env import OptionsBot, make_bot
from callbreak_env.integrations.torch import TorchBot, mlp


class NeedsWeights:
    def __init__(self, weights):
        self.weights = weights


class ActsOnNothing:
    def act(self):
        return 52


@pytest.mark.parametrize(
    ("thing", "cause"),
    [
        (mlp(65), "it is a framework's model"),
        (lambda: 52, "it must take one argument"),
        (lambda obs, mask: 52, "it must take one argument"),
        (ActsOnNothing(), "its act must take one argument"),
        (NeedsWeights, "its class needs arguments"),
    ],
)
def test_an_object(thing, cause):
    with pytest.raises(ValueError, match=f"is not a bot: {cause}.*an object with act.*TorchBot"):
        make_bot(thing)


def test_a_module_with_act_and_a_function_with_defaults_are_bots():
    class Agent(torch.nn.Module):
        def act(self, obs, greedy=True):
            return 53

    assert [make_bot(thing).act({"observation": [0]}) for thing in (Agent, lambda obs, n=54: n)] == [53, 54]


def test_the_wrappers_refuse_what_they_cannot_wrap():
    with pytest.raises(ValueError, match="TorchBot"):
        OptionsBot(mlp(13))
    with pytest.raises(ValueError, match="a function of one argument"):
        OptionsBot(lambda position, options: 0)
    with pytest.raises(ValueError, match="saved weights loaded into it"):
        TorchBot(mlp(65).state_dict())


@pytest.mark.parametrize("name", ["model.pt", "model.zip", "bot.py"])
def test_another_frameworks_file(tmp_path, name):
    torch.save(mlp(65).state_dict(), tmp_path / name)
    with pytest.raises(ValueError, match=r"is not a Call Break checkpoint.*module:name.*TorchBot"):
        make_bot(tmp_path / name)
