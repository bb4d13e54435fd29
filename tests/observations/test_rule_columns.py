"""Every value of every rule reaches each form of observation, and comes back."""

import numpy as np
import pytest
import torch

from callbreak_env import Game, Rules, View, unpack
from callbreak_env.networks.packed import unpack as unpack_tensor
from callbreak_env.observations import OBSERVATION_FIELDS, PACKED_FIELDS, POSITION_FIELDS, POSITION_SIZE
from callbreak_env.observations.rule_columns import CODE, rule_columns
from callbreak_env.rules import RULES

SHOWN = [name for name, rule in RULES.items() if rule.version is not None]


@pytest.mark.parametrize("name", SHOWN)
def test_each_value_is_shown_and_read_back(name):
    positions = set()
    for value in RULES[name].codes:
        rules = Rules(**{name: value})
        game = Game(rules, seed=0)
        vector, packed = (game.observe(0, packed=packed)["observation"] for packed in (False, True))
        assert View.from_observation(vector).rules == View.from_observation(packed).rules == rules
        assert np.array_equal(unpack(packed), vector)
        assert np.array_equal(unpack_tensor(torch.tensor(packed)), vector)
        position = game.observe_options(0)[0]["position"]
        columns = np.r_[POSITION_FIELDS["rules"], POSITION_FIELDS["min_call"].start : POSITION_SIZE]
        positions.add(position[columns].tobytes())
    assert len(positions) == len(RULES[name].codes)


def test_by_default_the_spare_columns_are_0():
    """Or a later rule would change what earlier networks and stored observations mean."""
    game = Game(seed=0, observation_version=1)
    assert not game.observe(0)["observation"][OBSERVATION_FIELDS["spare"]].any()
    assert not game.observe(0, packed=True)["observation"][PACKED_FIELDS["spare"]].any()
    assert not game.observe_options(0)[0]["position"][POSITION_FIELDS["reserved"]].any()


def test_a_rule_that_a_form_does_not_list_takes_a_spare_column_or_is_refused():
    listed = [(name, CODE) for name in SHOWN if RULES[name].version == 1 and name != "big_call_score"]
    columns = rule_columns(*listed, room=len(listed) + 1)[0]
    assert columns.numbers[-1, [0, 13, 26]].tolist() == [0, 13 / 32, 26 / 32]
    with pytest.raises(ValueError, match="no spare column is left for big_call_score"):
        rule_columns(*listed, room=len(listed))
