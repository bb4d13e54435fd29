"""A reference data set in another view than the stored one. Each episode is made anew from its record."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
from minari import MinariDataset
from minari.dataset.minari_storage import MinariStorage

from callbreak_env.arrays import Array
from callbreak_env.cards import ACTIONS, OPTIONS
from callbreak_env.envs import spaces
from callbreak_env.integrations.minari import episode_fields
from callbreak_env.records.record import Record, from_fields


def viewed(dataset: Any, view: dict[str, Any]) -> Any:
    return MinariDataset(_Storage(dataset.storage, view), dataset.episode_indices)


def _match_of(about: dict[str, Any]) -> tuple[Record, int]:
    return from_fields(json.loads(about["options"]["record"])), int(about["options"]["seat"])


def _options_of(record: Record, seat: int) -> Array:
    """The action of each option, or -1, at each of the seat's turns."""
    match = record.replay()
    options: Array = match.options()[0][:-1][match.turn[:-1] == seat]
    return options


def _by_option(chances: Array, options: Array) -> Array:
    """An option has the chances of the actions from it to the next. A forced move is no step."""
    below = np.pad(chances[:-1].cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    edges = np.where(options < 0, ACTIONS, options)
    shares = np.diff(np.take_along_axis(below, edges, axis=1), append=below[:, -1:])
    return np.vstack([shares[options[:, 1] >= 0], np.zeros(OPTIONS)], dtype=np.float32)


class _Storage(MinariStorage):  # type: ignore[misc]
    def __init__(self, stored: Any, view: dict[str, Any]) -> None:
        self._stored, self._form, self.FORMAT = stored, view["observation"], stored.FORMAT
        self._view = view | {"observation_version": int(self._form == "options")}
        shown = spaces.observation_space(self._form, history=view["history"])
        super().__init__(stored.data_path, shown, spaces.action_space(self._form))

    @property
    def metadata(self) -> dict[str, Any]:
        about: dict[str, Any] = super().metadata
        del about["total_steps"]  # the options view has fewer, which are counted if they are asked for
        for key in ("env_spec", "eval_env_spec"):
            spec = json.loads(about[key])
            about[key] = json.dumps(spec | {"kwargs": spec["kwargs"] | self._view})
        return about

    @property
    def total_steps(self) -> int:
        return sum(about["total_steps"] for about in self.get_episode_metadata(range(self.total_episodes)))

    def get_episode_metadata(self, episode_indices: Iterable[int]) -> Iterator[dict[str, Any]]:
        for about in self._stored.get_episode_metadata(episode_indices):
            if self._form == "options":
                about["total_steps"] = np.count_nonzero(_options_of(*_match_of(about))[:, 1] >= 0)
            yield about

    def get_episodes(self, episode_indices: Iterable[int]) -> Iterator[dict[str, Any]]:
        indices, stored = list(episode_indices), self._stored
        for episode, about in zip(
            stored.get_episodes(indices), stored.get_episode_metadata(indices), strict=True
        ):
            match, chances = _match_of(about), episode["infos"]["probabilities"]
            if self._form == "options":
                chances = _by_option(chances, _options_of(*match))
            fields = episode_fields(*match, self._view)
            yield fields | {"id": episode["id"], "infos": fields["infos"] | {"probabilities": chances}}

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError("a view of a data set cannot be changed: copy it with minari.combine_datasets")

    _create = update_episodes = update_episode_metadata = update_metadata = _refuse
