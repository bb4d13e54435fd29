"""Records as a data set of the real Minari."""

import sys
from pathlib import Path

import minari
import numpy as np
import pytest

from callbreak_env import evaluate
from callbreak_env.records import read_records, to_arrays, to_minari
from callbreak_env.records.arrays import FORMS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
pytestmark = pytest.mark.filterwarnings("ignore:`.*` is set to None")


@pytest.fixture(autouse=True)
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("observation", FORMS)
def test_an_episode_is_every_round_of_a_seats_match(tmp_path, observation, history):
    for rules in ("standard", "trump_to_win,rounds=2"):  # which need both versions of the observation
        evaluate("normal", "easy", matches=4, rules=rules, record=tmp_path / "a")
    records, settings = list(read_records(tmp_path / "a")), {"observation": observation, "history": history}
    to_minari(iter(records), "callbreak/normal-v0", player="normal", author="me", **settings)
    dataset = minari.load_dataset("callbreak/normal-v0")
    episodes = list(dataset.iterate_episodes())
    assert [len(episode) for episode in episodes] == [70] * 4 + [28] * 4 and dataset.total_steps == 392
    (rows,) = to_arrays(records, player="normal", observation_version=1, **settings)
    assert np.array_equal(np.concatenate([episode.actions for episode in episodes]), rows.action)
    space = dataset.recover_environment().observation_space
    assert space == dataset.observation_space and ("habits" in space.keys()) == history  # noqa: SIM118
    for key in space:
        seen = np.concatenate([episode.observations[key][:-1] for episode in episodes])
        assert np.array_equal(seen, getattr(rows, key))
    for record, episode in zip(records, episodes, strict=True):
        last = {key: values[-1] for key, values in episode.observations.items()}
        assert last in space and not last["action_mask"].any()
        assert episode.rewards.sum() == pytest.approx(record.game().totals[record.players.index("normal")])
        assert np.flatnonzero(episode.terminations).tolist() == [len(episode) - 1]


def test_every_seat_has_an_episode_and_an_unfinished_match_is_truncated():
    episodes = to_minari(read_records(FIXTURE), "all-v0").iterate_episodes()
    assert [(e.terminations[-1], e.truncations[-1]) for e in episodes] == [(1, 0)] * 4 + [(0, 1)] * 4


def test_a_failure_leaves_no_data_set_and_harms_none(monkeypatch):
    records = list(read_records(FIXTURE))
    to_minari(records, "kept-v0")
    for arguments, message in [
        ((records, "kept-v0"), "already a data set"),
        ((records, "mine"), "must be like"),
        (([], "mine-v0"), "no moves"),
        ((records, "mine-v0", "score", "Kirin"), "Did you mean 'Kiran'"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_minari(*arguments)
    assert list(minari.list_local_datasets()) == ["kept-v0"] and len(minari.load_dataset("kept-v0")) == 8
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ValueError, match=r"callbreak-env\[minari\]"):
        to_minari(records, "mine-v0")
