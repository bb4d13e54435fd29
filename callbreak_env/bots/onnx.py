"""An ONNX file as a bot. It runs on one thread, reads no other file and uses only the standard operators."""

import functools
import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeAlias, cast

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.bots.network import FLAGS, HIDDEN, NEXT_HIDDEN, NetworkBot
from callbreak_env.cards import ACTIONS, CALLS, OPTIONS, STEPS
from callbreak_env.game.game import Game
from callbreak_env.game.history import SHAPES
from callbreak_env.game.memory import Seats
from callbreak_env.game.tables import Tables
from callbreak_env.game.views import Views
from callbreak_env.heuristics.players import rule_moves
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.vector import SIZES
from callbreak_env.policy.checkpoint import BEST_ONNX, checkpoint_of, read_file, standing
from callbreak_env.policy.policy import leaning

Shape: TypeAlias = tuple[int | str | None, ...]  # an axis of any length has a name, or None
FLAG_PREFIX = "callbreak_"  # in the metadata, before each of `FLAGS`, whose value is 1 or 0
_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_FATAL = 4  # onnxruntime's log level. Lesser errors reach us as exceptions, so it need not print them too
# The part of each view that an input reads, by its shape after the batch axis.
_OPTIONS_VIEW: dict[Shape, str] = {
    (POSITION_SIZE,): "position",
    (OPTIONS, OPTION_SIZE): "options",
    (OPTIONS,): "action_mask",
}
_VECTOR: dict[Shape, str] = {**{(size,): "observation" for size in SIZES}, (ACTIONS,): "action_mask"}
_HISTORY: dict[Shape, str] = {shape: key for key, shape in SHAPES.items()}
_FIX = (
    f"A bot maps the options view, (N, {POSITION_SIZE}) and (N, {OPTIONS}, {OPTION_SIZE}), to "
    f"(N, {OPTIONS}), or the observation vector, {' or '.join(f'(N, {size})' for size in SIZES)}, to "
    f"(N, {ACTIONS}). It may also take moves, {SHAPES['moves']} a row, and habits, {SHAPES['habits']}; and "
    f"{HIDDEN}, (N, size), if it has the output {NEXT_HIDDEN}. Export such a network, as export_onnx does"
)
# The shares of its calls, and of its free choices of card, that a boldness of 1 changes: the closest ones.
_CHANGED_CALLS, _CHANGED_CARDS = 0.1, 0.015


def import_extra(name: str) -> Any:
    """A package of the `onnx` extra."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to Microsoft
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ValueError(f"ONNX files need {name} ({error}): pip install 'callbreak-env[onnx]'") from None


def parts_of(message: Any) -> Iterator[Any]:
    """A protobuf message and every one inside it, so that no subgraph, function or attribute is missed."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from parts_of(part)


def _checked_model(data: bytes, name: str) -> Any:
    onnx, protobuf = import_extra("onnx"), import_extra("google.protobuf.message")
    try:
        model = onnx.load_model_from_string(data)
    except protobuf.DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.output and model.opset_import):
        raise ValueError(f"{name} is cut off, or is not an ONNX file: copy it or export it again")
    for part in parts_of(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise ValueError(
                f"{name} keeps weights in another file (external data), and a bot must be one file: "
                "export it with export_onnx, or give torch.onnx.export external_data=False"
            )
        if isinstance(part, onnx.NodeProto) and part.domain not in _STANDARD_DOMAINS:
            raise ValueError(
                f"{name} uses the custom operator {part.op_type!r:.60} of the domain {part.domain!r:.60}: "
                "export it with only the standard ONNX operators"
            )
    return model


def require_current(run: Path) -> None:
    """A run of an older release exported only when it stopped, so its ONNX file may lack its weights."""
    checkpoint, exported = checkpoint_of(run), run / BEST_ONNX
    if not checkpoint.is_file() or standing(checkpoint)[1]:
        return
    onnx, parts = import_extra("onnx"), parts_of(_checked_model(exported.read_bytes(), str(exported)))
    held = {
        np.sort(onnx.numpy_helper.to_array(part), None).tobytes()
        for part in parts
        if isinstance(part, onnx.TensorProto)
    }
    learned = (
        array
        for name, array in read_file(checkpoint)[1].items()
        if name.startswith("network") and array.any()
    )
    if not any(
        np.sort(array, None).tobytes() in held for array in learned
    ):  # sorted, as an export may transpose
        raise ValueError(
            f"{exported} is older than the run's checkpoint: renew it with "
            f"callbreak train --resume --out {run} --model, and the run's model"
        )


class OnnxNetwork:
    """The model in `data`, which messages call `name`. `shapes` are those of its inputs, by name."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self.name = data, name
        runtime, model = import_extra("onnxruntime"), _checked_model(data, name)
        said = {entry.key: entry.value == "1" for entry in model.metadata_props}
        self.flags = {flag: said.get(FLAG_PREFIX + flag) for flag in FLAGS}
        self.outputs = [output.name for output in model.graph.output]
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that was checked
        try:
            self._session = runtime.InferenceSession(
                data, options, ["CPUExecutionProvider"], read_config_from_model=0, enable_fallback=0
            )
            inputs, dtype_of = (
                self._session.get_inputs(),
                import_extra("onnx").helper.tensor_dtype_to_np_dtype,
            )
            kinds = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
            self._dtypes = {each.name: dtype_of(kinds[each.name]) for each in inputs}
        except Exception as error:  # onnxruntime's errors share no other base
            raise ValueError(
                f"{name} is damaged, or is not for this onnxruntime ({error}): "
                "export it again, or upgrade onnxruntime"
            ) from None
        self.shapes: dict[str, Shape] = {each.name: tuple(each.shape) for each in inputs}
        self._batch = next((s[0] for s in self.shapes.values() if s and isinstance(s[0], int)), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data, self.name)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        """Every output. A model with a fixed batch size gets that many rows at a time."""
        count, size = len(inputs[0]), self._batch
        if not size:
            return self._run(inputs)
        rows = np.arange(count + -count % size).reshape(-1, size) % count  # the last batch is filled out
        batches = [self._run([array[batch] for array in inputs]) for batch in rows]
        return [np.concatenate(pieces)[:count] for pieces in zip(*batches, strict=True)]

    def _run(self, inputs: list[Array]) -> list[Array]:
        feed = {
            name: array.astype(dtype, copy=False)
            for (name, dtype), array in zip(self._dtypes.items(), inputs, strict=True)
        }
        try:
            return [np.atleast_1d(output) for output in self._session.run(None, feed)]
        except Exception as error:
            raise ValueError(
                f"{self.name} fails on a batch of {len(inputs[0])} ({error}): export it with export_onnx"
            ) from None


def trial_views() -> Views:
    """A round's calls and its first trick, to try a network on."""
    game, vectors = Game(seed=0), []
    for _ in range(8):
        vectors.append(game.mover_view().observe()["observation"])
        game.step(game.legal_actions()[0])
    return Views.from_observation(np.concatenate(vectors))


@functools.cache
def _ordinary_views() -> Views:
    """Positions from rounds that `normal` plays: many calls, and every card of a few tables."""
    tables, vectors = Tables(128), []
    tables.reset(0)
    for step in range(STEPS):
        views = tables.views()
        vectors.append(views.observe()["observation"][: None if step < CALLS else 32])
        tables.step(rule_moves(views))
    return Views.from_observation(np.concatenate(vectors))


def _keys_of(shapes: dict[str, Shape]) -> dict[str, Shape]:
    """Each input's part of the view, with its shape in a row. An input is known by its name, unless its shape
    says otherwise, and else by its shape."""
    by_option = "options" in shapes or any(shape[1:] == (OPTIONS, OPTION_SIZE) for shape in shapes.values())
    parts, keys = (_OPTIONS_VIEW if by_option else _VECTOR) | _HISTORY, {}
    for name, (_, *row) in ((name, shape or (None,)) for name, shape in shapes.items()):
        is_open = not all(isinstance(length, int) for length in row)
        is_named = name == HIDDEN or (name in parts.values() and is_open)
        keys[name if is_named else parts.get(tuple(row), "")] = tuple(row)
    return keys


class OnnxBot(NetworkBot):
    """The network's inputs say which view it reads. One that cannot play is refused at once."""

    def __init__(self, network: OnnxNetwork, boldness: float = 0.0) -> None:
        self.network, self.boldness, self.title = network, boldness, network.name
        rows = _keys_of(network.shapes)
        state: Shape = rows.get(HIDDEN, (0,))
        if (
            "" in rows
            or len(rows) < len(network.shapes)
            or not rows.keys() & {"options", "observation"}
            or list(map(type, state)) != [int]
            or (HIDDEN in rows and NEXT_HIDDEN not in network.outputs)
        ):
            raise ValueError(f"{network.name} takes inputs shaped {list(network.shapes.values())}. {_FIX}")
        size = next((size for size in SIZES if rows.get("observation") == (size,)), None)
        super().__init__(tuple(rows), size, cast(int, state[0]), network.flags["forced_moves"])
        self.history_optional, self.guarded = (
            bool(network.flags["history_optional"]),
            bool(network.flags["guarded"]),
        )
        self._gives_chances, self._leans = False, (0.0, 0.0)
        view, actions = self.view_of(views := trial_views())
        self._gives_chances = _are_chances(actions, self.run(view)[0])
        for some in (views, views.views(np.array([0]))):
            self.rate(some)
        if boldness:
            self._leans = self._fitted_leans()

    @classmethod
    def load(cls, path: Path, boldness: float = 0.0) -> Self:
        if not path.is_file():
            raise ValueError(
                f"there is no ONNX file at {path}: check the path, or write one with export_onnx"
            )
        return cls(OnnxNetwork(path.read_bytes(), str(path)), boldness)

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        actions, logits = super().rate(views, seats)
        if any(self._leans):
            lean = np.where(views.calling, *self._leans)
            logits += lean[:, None] * self._pull(actions, logits)
        return actions, logits

    def _pull(self, actions: Array, logits: Array) -> Array:
        """How much more the personality likes each move than the network's own."""
        pull = np.sign(self.boldness) * leaning(actions, logits)
        gain: Array = pull - np.take_along_axis(pull, logits.argmax(axis=1)[:, None], axis=1)
        return gain

    def _fitted_leans(self) -> tuple[float, float]:
        """For calls and for cards. A network's output may have any scale, so each is sized by its effect."""
        views = _ordinary_views()
        actions, logits = super().rate(views)
        gaps, pull = logits.max(axis=1, keepdims=True) - logits, self._pull(actions, logits)
        # The least lean that changes each move.
        needed = np.divide(gaps, pull, out=np.full(gaps.shape, np.inf), where=pull > 0).min(axis=1)
        free = (actions >= 0).sum(axis=1) > 1

        def lean(rows: Array, share: float) -> float:
            wanted = int(share * abs(self.boldness) * rows.sum())
            within_reach = np.sort(needed[rows & np.isfinite(needed)])[: wanted + 1]
            return 0.999 * float(within_reach.max(initial=1e-30))  # equal gaps hold, and ties give way

        return lean(views.calling, _CHANGED_CALLS), lean(free & ~views.calling, _CHANGED_CARDS)

    def run(self, view: Observation) -> tuple[Array, Array | None]:
        """The ratings are the output named logits, or else the first with a column for each move."""
        outputs = dict(
            zip(self.network.outputs, self.network([view[key] for key in self.inputs]), strict=True)
        )
        following, shape = outputs.pop(NEXT_HIDDEN, None), view["action_mask"].shape
        for name in sorted(outputs, key=lambda name: name != "logits"):
            if outputs[name].shape in (shape, (np.prod(shape),)):  # a network may squeeze a batch of one
                ratings = outputs[name].reshape(shape).astype(np.float64)
                return np.log(ratings.clip(1e-300)) if self._gives_chances else ratings, following
        shapes = [output.shape for output in outputs.values()]
        raise ValueError(f"{self.title} returns {shapes} for {shape[0]} positions. {_FIX}")


def _are_chances(actions: Array, output: Array) -> bool:
    """Whether the network ends in a softmax, over all moves or over the legal ones."""
    totals = output.sum(axis=1), output.sum(axis=1, where=actions >= 0)
    return bool((output >= 0).all()) and any(np.allclose(total, 1, atol=0.01) for total in totals)
