"""The examples that need no more than the development install. `make test-frameworks` runs the rest."""

import pytest
from example_runs import assert_it_learns


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain_ppo", "sb3_maskable_ppo", "batch_self_play"])
def test_a_short_run_learns(name, capsys):
    assert_it_learns(name, 200_000)
    assert "Mean call" in capsys.readouterr().out
