"""An ONNX file as a bot. The shapes of its inputs say which view it reads."""

from pathlib import Path
from typing import Self

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.custom import vectors_for
from callbreak_env.bots.neural import RatingBot
from callbreak_env.cards import ACTIONS, OPTIONS
from callbreak_env.game.game import Game
from callbreak_env.game.views import Views
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.vector import SIZES
from callbreak_env.policy.onnx import OnnxNetwork, Shape
from callbreak_env.policy.policy import lean
from callbreak_env.rules import Rules

# The part of each view that an input reads, by its shape after the batch axis.
_OPTIONS_VIEW: dict[Shape, str] = {
    (POSITION_SIZE,): "position",
    (OPTIONS, OPTION_SIZE): "options",
    (OPTIONS,): "action_mask",
}
_VECTOR: dict[Shape, str] = {**{(size,): "observation" for size in SIZES}, (ACTIONS,): "action_mask"}
_FIX = (
    f"A bot maps the options view, (N, {POSITION_SIZE}) and (N, {OPTIONS}, {OPTION_SIZE}), to "
    f"(N, {OPTIONS}), or the observation vector, {' or '.join(f'(N, {size})' for size in SIZES)}, to "
    f"(N, {ACTIONS}). Export such a network, as export_onnx does"
)


def trial_views() -> Views:
    """A round's calls and its first trick, to try a network on."""
    game, vectors = Game(seed=0), []
    for _ in range(8):
        vectors.append(game.mover_view().observe()["observation"])
        game.step(game.legal_actions()[0])
    return Views.from_observation(np.concatenate(vectors))


class OnnxBot(RatingBot):
    """Reads the network's output as logits. A network that cannot play is refused at once."""

    def __init__(self, network: OnnxNetwork, boldness: float = 0.0) -> None:
        self.network, self.boldness = network, boldness
        shapes = [shape[1:] for shape in network.shapes]
        self._by_option = (OPTIONS, OPTION_SIZE) in shapes
        parts = _OPTIONS_VIEW if self._by_option else _VECTOR
        self._keys = [parts.get(shape, "") for shape in shapes]
        if not all(self._keys) or len(set(self._keys)) < len(shapes) or set(self._keys) <= {"action_mask"}:
            raise ValueError(f"{network.name} takes inputs shaped {network.shapes}. {_FIX}")
        self._size = next((size for size in SIZES if (size,) in shapes), None)
        actions, ratings = self._run(trial_views())
        if np.isnan(ratings[actions >= 0]).any():
            raise ValueError(
                f"{network.name} rates legal moves as NaN: it is damaged, or its training diverged. "
                "Export it again from sound weights"
            )

    @classmethod
    def load(cls, path: Path, boldness: float = 0.0) -> Self:
        if not path.is_file():
            raise ValueError(
                f"there is no ONNX file at {path}: check the path, or write one with export_onnx"
            )
        return cls(OnnxNetwork(path.read_bytes(), str(path)), boldness)

    def rate(self, views: Views) -> tuple[Array, Array]:
        actions, ratings = self._run(views)
        logits = np.where(actions >= 0, np.nan_to_num(ratings.astype(np.float32)), -np.inf)
        return actions, lean(actions, logits, self.boldness)

    def _run(self, views: Views) -> tuple[Array, Array]:
        """The action behind each column, or -1, and the first output with a column for each."""
        if self._by_option:
            view, actions = views.observe_options()
        else:
            view = views.observe()
            view["observation"] = vectors_for(view, self._size)
            actions = np.where(view["action_mask"], np.arange(ACTIONS), -1)
        outputs = self.network([view[key] for key in self._keys])
        for output in outputs:
            if output.shape == actions.shape:
                return actions, output
        shapes = [output.shape for output in outputs]
        raise ValueError(f"{self.network.name} returns {shapes} for {len(views)} positions. {_FIX}")


def check_reads(bot: object, rules: Rules) -> None:
    """Refuse now, and not at its first move, an ONNX bot whose vector has no room for these rules."""
    if isinstance(bot, OnnxBot):
        bot.rate(Game(rules, seed=0).mover_view())
