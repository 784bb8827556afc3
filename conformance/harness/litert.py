"""Runs models in LiteRT, or in the interpreter of TensorFlow or tflite-runtime in the environments that have them.

Either may abort its process, so go through an environment: `MAIN.call(litert.run, model, samples)`.
"""

import contextlib
import importlib
import importlib.util
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Kernels = Literal["reference", "optimized", "xnnpack"]
Details = dict[str, Any]
KERNEL_SETS: tuple[Kernels, ...] = ("reference", "optimized", "xnnpack")

_PACKAGES = {"tensorflow": "tensorflow.lite.python", "tflite_runtime": "tflite_runtime"}
_PACKAGE = next((package for top, package in _PACKAGES.items() if importlib.util.find_spec(top)), "ai_edge_litert")
_RESOLVERS = {"reference": "BUILTIN_REF", "optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "xnnpack": "AUTO"}


def load(model: Path | bytes, kernels: Kernels = "reference") -> Any:
    """Returns an interpreter with one thread. Where the reference set lacks an op, it has the optimized set."""
    try:
        return _load(model, kernels)
    except ValueError as error:
        if kernels != "reference" or "Didn't find op" not in str(error):
            raise
        return _load(model, "optimized")


def sets_that_load(model: bytes) -> set[Kernels]:
    """Unlike `load`, this lets no set stand in for another."""
    found = set()
    for kernels in KERNEL_SETS:
        with contextlib.suppress(ValueError):
            _load(model, kernels)
            found.add(kernels)
    return found


def invoke(model: bytes, steps: list[list[Array]], kernels: Kernels = "reference") -> list[list[Array]]:
    """Runs the main function once for each list of inputs, in one interpreter. Values are as stored."""
    interpreter = load(model, kernels)
    return [_invoke(interpreter, inputs) for inputs in steps]


def run(
    model: Path | bytes,
    samples: Mapping[str, Array],
    kernels: Kernels = "reference",
    *,
    raw: bool = False,
    stateful: bool | None = None,
) -> Arrays:
    """Does what `qtool run` does: feeds real values by name, sample axis first, and returns the outputs likewise.

    Every signature whose inputs are all there is run. Resource variables carry over, and other state is reset.
    tflite-runtime has no schema module, so it must be told whether the model has such state.
    """
    interpreter = load(model, kernels)
    keys = _signature_keys(interpreter)
    stateful = has_state_tensors(model) if stateful is None else stateful
    if stateful:
        interpreter.allocate_tensors()
    results = defaultdict(list)
    for key in keys or [None]:
        entry = interpreter.get_signature_runner(key) if key else _MainFunction(interpreter)
        inputs, outputs = entry.get_input_details(), entry.get_output_details()
        if not inputs.keys() <= samples.keys():
            continue
        for sample in zip(*(samples[name] for name in inputs), strict=True):
            if stateful:
                interpreter.reset_all_variables()
            fed = {name: stored(value, inputs[name]) for name, value in zip(inputs, sample, strict=True)}
            for name, value in entry(**fed).items():
                results[f"{key}/{name}" if len(keys) > 1 else name].append(
                    value if raw else _real(value, outputs[name])
                )
    if not results:
        raise ValueError(f"the samples {sorted(samples)} feed no signature of the model")
    return {name: np.stack(values) for name, values in results.items()}


def describe_inputs(model: Path | bytes) -> dict[str, tuple[tuple[int, ...], Any]]:
    """Returns the shape and dtype of each input, under the name that `run` feeds it by."""
    interpreter = load(model, "optimized")
    keys = _signature_keys(interpreter)
    entries = [interpreter.get_signature_runner(key) for key in keys] or [_MainFunction(interpreter)]
    return {
        name: (tuple(details["shape"]), details["dtype"])
        for entry in entries
        for name, details in entry.get_input_details().items()
    }


class _MainFunction:
    """A signature runner for a model that has no signature."""

    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter

    def get_input_details(self) -> dict[str, Details]:
        return _by_name(self._interpreter.get_input_details(), "input")

    def get_output_details(self) -> dict[str, Details]:
        return _by_name(self._interpreter.get_output_details(), "output")

    def __call__(self, **inputs: Array) -> Arrays:
        outputs = _invoke(self._interpreter, list(inputs.values()))
        return dict(zip(self.get_output_details(), outputs, strict=True))


def _load(model: Path | bytes, kernels: Kernels) -> Any:
    module = importlib.import_module(f"{_PACKAGE}.interpreter")
    resolver = module.OpResolverType[_RESOLVERS[kernels]]
    return module.Interpreter(model_content=_content(model), num_threads=1, experimental_op_resolver_type=resolver)


def _content(model: Path | bytes) -> bytes:
    return model.read_bytes() if isinstance(model, Path) else model


def _signature_keys(interpreter: Any) -> list[Any]:
    return [key for key in interpreter.get_signature_list() if key not in ("save", "restore")]


def _by_name(ports: list[Details], side: str) -> dict[str, Details]:
    named: dict[str, Details] = {}
    for position, port in enumerate(ports):
        named[port["name"] if port["name"] not in ("", *named) else f"{side}_{position}"] = port
    return named


def _invoke(interpreter: Any, inputs: list[Array]) -> list[Array]:
    ports = interpreter.get_input_details()
    for port, value in zip(ports, inputs, strict=True):
        if tuple(port["shape"]) != value.shape:
            interpreter.resize_tensor_input(port["index"], value.shape)
    interpreter.allocate_tensors()
    for port, value in zip(ports, inputs, strict=True):
        if value.size:
            interpreter.set_tensor(port["index"], value)
    interpreter.invoke()
    return [
        interpreter.get_tensor(port["index"]) if all(port["shape"]) else np.empty(port["shape"], port["dtype"])
        for port in interpreter.get_output_details()
    ]


def has_state_tensors(model: Path | bytes) -> bool:
    schema = importlib.import_module(f"{_PACKAGE}.schema_py_generated")
    root = schema.Model.GetRootAs(_content(model))
    functions = [root.Subgraphs(i) for i in range(root.SubgraphsLength())]
    return any(function.Tensors(i).IsVariable() for function in functions for i in range(function.TensorsLength()))


def stored(value: Any, port: Details) -> Array:
    """Returns a real value as an input takes it."""
    array: Array = np.array(value, ndmin=len(port["shape"]))
    scale, zero_point = port["quantization"]
    if scale and np.issubdtype(port["dtype"], np.integer):
        steps = (array.astype(np.float32) / np.float32(scale)).astype(np.float64)
        limits = np.iinfo(port["dtype"])
        array = np.clip(np.trunc(steps + np.copysign(0.5, steps)) + zero_point, limits.min, limits.max)
    return array.astype(port["dtype"])


def _real(value: Array, port: Details) -> Array:
    scale, zero_point = port["quantization"]
    if not scale or not np.issubdtype(value.dtype, np.integer):
        return value
    return np.asarray((value.astype(np.float32) - np.float32(zero_point)) * np.float32(scale))
