"""TFLite Micro and Vela. Call these through the MICRO environment."""

import contextlib
import csv
import ctypes
import importlib
import io
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert
from harness.litert import Array

_SCHEMA = "tflite_micro.tensorflow.lite.micro.python.schema_py_generated"
_ROOMY_ARENA = 256 << 20
_WIDE_TYPES = ("int16", "int32", "int64", "float32")
# For each target: Vela's accelerator, system and memory mode.
_DEVICES = {
    "ethos-u": ("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "ethos-u85": ("ethos-u85-512", "Ethos_U85_SYS_DRAM_Mid", "Dedicated_Sram_384KB"),
}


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


@dataclass
class Compiled:
    """What Vela made of a model: the ops that it left on the CPU by kind, its estimate of the cycles, and the arena."""

    left: Counter[str]
    cycles: float
    arena_bytes: int


def compile_for(model: bytes, target: str, *options: str) -> Compiled:
    """Compiles a model for the device that a target's costs are estimated for. Vela's options override that."""
    vela = importlib.import_module("ethosu.vela.vela")
    schema = importlib.import_module(_SCHEMA)
    npu, system, memory = _DEVICES[target]
    flags = ["--accelerator-config", npu, "--config", "Arm/vela.ini", "--system-config", system]
    flags += ["--memory-mode", memory, *options]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
        Path(folder, "model.tflite").write_bytes(model)
        vela.main([f"{folder}/model.tflite", "--output-dir", folder, *flags])
        if not Path(folder, "model_vela.tflite").exists():
            raise RuntimeError(printed.getvalue())
        compiled = schema.ModelT.InitFromPackedBuf(Path(folder, "model_vela.tflite").read_bytes())
        [summary] = csv.DictReader(Path(folder, f"model_summary_{system}.csv").read_text().splitlines())
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    codes = [compiled.operatorCodes[op.opcodeIndex] for graph in compiled.subgraphs for op in graph.operators or []]
    kinds = [(c.customCode or b"").decode() or names[max(c.builtinCode, c.deprecatedBuiltinCode)] for c in codes]
    left = Counter(kind for kind in kinds if kind != "ethos-u")
    return Compiled(left, float(summary["cycles_total"]), _planned_bytes(compiled, schema))


def _planned_bytes(compiled: Any, schema: Any) -> int:
    """Where the last tensor ends, in the plan that Vela leaves for TFLite Micro: three words, then the offsets."""
    [plan] = [entry for entry in compiled.metadata if entry.name == b"OfflineMemoryAllocation"]
    offsets = np.frombuffer(compiled.buffers[plan.buffer].data, "<i4")[3:]
    tensors = [t for graph in compiled.subgraphs for t in graph.tensors]
    sizes = {getattr(schema.TensorType, name.upper()): np.dtype(name).itemsize for name in _WIDE_TYPES}
    return max(
        (
            int(offset) + int(np.prod([] if t.shape is None else t.shape)) * sizes.get(t.type, 1)
            for t, offset in zip(tensors, offsets, strict=True)
            if offset >= 0 and not t.name.endswith(b"scratch_fast")  # That one lies in the NPU's own SRAM.
        ),
        default=0,
    )


def least_arena(model: bytes, target: str) -> int:
    return compile_for(model, target, "--memory-mode", "Shared_Sram", "--optimise", "Size").arena_bytes


def left_on_cpu(model: bytes, target: str = "ethos-u") -> Counter[str]:
    """Counts by kind the ops that Vela does not put on the NPU. It is spared the search for a good schedule."""
    hasty = ["--tensor-allocator", "LinearAlloc", "--disable-buffering", "--disable-cascading"]
    return compile_for(model, target, "--memory-mode", "Shared_Sram", *hasty).left
