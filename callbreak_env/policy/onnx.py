"""Running an ONNX model on one thread. It reads no other file and runs only the standard operators."""

import importlib
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from callbreak_env.arrays import Array

Shape: TypeAlias = tuple[int | str | None, ...]  # an axis of any length has a name, or None
_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_FATAL = 4  # onnxruntime's log level. Lesser errors reach us as exceptions, so it need not print them too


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


class OnnxNetwork:
    """The model in `data`, which messages call `name`. `shapes` are those of its inputs."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self.name = data, name
        runtime, model = import_extra("onnxruntime"), _checked_model(data, name)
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
                import_extra("onnx.helper").tensor_dtype_to_np_dtype,
            )
            kinds = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
            self._dtypes = {each.name: dtype_of(kinds[each.name]) for each in inputs}
        except Exception as error:  # onnxruntime's errors share no other base
            raise ValueError(
                f"{name} is damaged, or is not for this onnxruntime ({error}): "
                "export it again, or upgrade onnxruntime"
            ) from None
        self.shapes: list[Shape] = [tuple(each.shape) for each in inputs]
        self._batch = next((shape[0] for shape in self.shapes if shape and isinstance(shape[0], int)), None)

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
