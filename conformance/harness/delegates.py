"""What XNNPACK and LiteRT's GPU accelerator take of a model. Either may abort, so go through `MAIN.call`."""

import contextlib
import math
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from unittest import mock

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.gpu_options import GpuOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options

from harness import litert
from harness.litert import Array, Details

# A Vulkan driver that needs no GPU, from Debian's chromium.
SOFTWARE_GPU = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


def left_by_xnnpack(model: Path | bytes) -> tuple[list[tuple[int, str]], int]:
    """Returns the index and kind of each op that XNNPACK leaves in the main function, and its number of parts."""
    interpreter = litert.load(model, "xnnpack")
    interpreter.allocate_tensors()
    nodes = interpreter._get_ops_details()
    ops = [node for node in nodes if node["op_name"] != "DELEGATE"]
    taken = {index for partition in nodes[len(ops) :] for index in _inside(partition, ops)}
    return [(op["index"], op["op_name"]) for op in ops if op["index"] not in taken], len(nodes) - len(ops)


def _inside(partition: Details, ops: list[Details]) -> Iterator[int]:
    """The interpreter lists only what goes into a partition and what comes out, so walk back from one to the other."""
    inputs, outputs = {-1, *partition["inputs"]}, set(partition["outputs"])
    computable = set(inputs)
    for op in ops:
        if computable.issuperset(op["inputs"]):
            computable.update(op["outputs"])
    needed = set(outputs)
    for op in reversed(ops):
        assigns = op["op_name"] == "ASSIGN_VARIABLE" and computable.issuperset(op["inputs"])
        if not needed.isdisjoint(op["outputs"]) or (assigns and op["inputs"][0] not in outputs):
            needed.update(set(op["inputs"]) - inputs)
            yield op["index"]


@dataclass
class Verdict:
    """The kinds of op that the accelerator lacks, and how many ops it leaves to the CPU for their sake."""

    lacks: set[str]
    left: int


def judge_on_gpu(model: Path) -> Verdict:
    """Reads the accelerator's log. It is told to drop the ops that it has chosen, since shaders are slow to compile."""
    every_op = ",".join(map(str, range(1000)))
    with mock.patch.dict(os.environ, LITERT_GPU_DEBUG_EXCLUDE_NODES=every_op), _captured_log() as log:
        _compile(model, cpu_too=True)
        log.seek(0)
        text = log.read()
    assert "Created a WebGPU environment" in text, text
    found = re.search(
        r"not supported by GPU delegate:\n(.*?)^[^\n]* (\d+) operations will run on the CPU", text, re.S | re.M
    )
    if not found:
        return Verdict(set(), 0)
    return Verdict(set(re.findall(r"^(?:CUSTOM )?(\w+):", found[1], re.M)), int(found[2]))


def run_on_gpu(model: Path, inputs: list[Array]) -> list[Array]:
    """Runs the first signature, whose inputs and outputs must be float, and fails unless the GPU takes every op."""
    with _captured_log():
        compiled = _compile(model, cpu_too=False)
        fed, results = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
        for buffer, values in zip(fed, inputs, strict=True):
            buffer.write(values)
        compiled.run_by_index(0, fed, results)
    shapes = [buffer.get_tensor_details()["shape"] for buffer in results]
    return [
        buffer.read(math.prod(shape), np.float32).reshape(shape) for buffer, shape in zip(results, shapes, strict=True)
    ]


def _compile(model: Path, *, cpu_too: bool) -> Any:
    os.environ["VK_ICD_FILENAMES"] = str(SOFTWARE_GPU)
    units = HardwareAccelerator.GPU | HardwareAccelerator.CPU if cpu_too else HardwareAccelerator.GPU
    options = Options(hardware_accelerators=units, gpu_options=GpuOptions(enforce_f32=True))
    return CompiledModel.from_file(str(model), options=options)


@contextlib.contextmanager
def _captured_log() -> Iterator[IO[str]]:
    saved = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)
