"""TFLite Micro and Vela. Call these through the MICRO environment."""

import contextlib
import ctypes
import importlib
import io
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import litert
from harness.litert import Array

_SCHEMA = "tflite_micro.tensorflow.lite.micro.python.schema_py_generated"
_ROOMY_ARENA = 256 << 20


def invoke(model: bytes, steps: list[list[Array]], arena: int = _ROOMY_ARENA, reset: bool = False) -> list[list[Array]]:
    """Runs a model in TFLite Micro once for each list of inputs. Values are as stored."""
    runtime = importlib.import_module("tflite_micro.python.tflite_micro.runtime")
    schema = importlib.import_module(_SCHEMA)
    outputs = range(schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength())
    with _zeroed_allocations():
        interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena)
    results = []
    for inputs in steps:
        if reset:
            interpreter.reset()
        for i, value in enumerate(inputs):
            interpreter.set_input(value, i)
        interpreter.invoke()
        results.append([interpreter.get_output(i).copy() for i in outputs])
    return results


@contextlib.contextmanager
def _zeroed_allocations() -> Iterator[None]:
    """Some kernels read parts of the arena that nothing has written. In firmware, a static array, those are zeros."""
    mallopt, perturb = ctypes.CDLL(None).mallopt, -6
    mallopt(perturb, 0xFF)  # The C library fills new memory with the complement.
    try:
        yield
    finally:
        mallopt(perturb, 0)


def steps_of_zeros(model: bytes) -> list[list[Array]]:
    """One step of inputs for `invoke`. This alone needs LiteRT, and so the MAIN environment."""
    return [[np.zeros(port["shape"], port["dtype"]) for port in litert.load(model, "optimized").get_input_details()]]


def left_on_cpu(model: bytes) -> Counter[str]:
    """Compiles a model for an Ethos-U55, and counts by kind the ops that Vela did not put on the NPU."""
    vela = importlib.import_module("ethosu.vela.vela")
    schema = importlib.import_module(_SCHEMA)
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
        Path(folder, "model.tflite").write_bytes(model)
        vela.main([f"{folder}/model.tflite", "--output-dir", folder, "--accelerator-config", "ethos-u55-128"])
        if not Path(folder, "model_vela.tflite").exists():
            raise RuntimeError(printed.getvalue())
        compiled = schema.ModelT.InitFromPackedBuf(Path(folder, "model_vela.tflite").read_bytes())
    codes = [compiled.operatorCodes[op.opcodeIndex] for graph in compiled.subgraphs for op in graph.operators or []]
    kinds = [(c.customCode or b"").decode() or names[max(c.builtinCode, c.deprecatedBuiltinCode)] for c in codes]
    return Counter(kind for kind in kinds if kind != "ethos-u")
