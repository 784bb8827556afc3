"""The other tools, each in its own environment: `python -m benchmark.peers TOOL MODEL SAMPLES OUTPUT`.

Each prints, as JSON on a last line, the seconds that it spent in invoke, or from the end of its imports on.
The quantizers want a model with a signature and plain float weights.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert

Seconds = dict[str, float]


def add_signature(model: Path, output: Path) -> None:
    """Copies a model, with a signature if it has none: LiteRT Quantizer calibrates only through one."""
    schema = importlib.import_module("ai_edge_litert.schema_py_generated")
    root = schema.ModelT.InitFromPackedBuf(model.read_bytes(), 0)
    main = root.subgraphs[0]
    inputs, outputs = (
        [schema.TensorMapT(main.tensors[i].name, i) for i in side] for side in (main.inputs, main.outputs)
    )
    root.signatureDefs = root.signatureDefs or [schema.SignatureDefT(inputs, outputs, "serving_default", 0)]
    builder = importlib.import_module("flatbuffers").Builder()
    builder.Finish(root.Pack(builder), b"TFL3")
    output.write_bytes(builder.Output())


def _entries(interpreter: Any) -> dict[str | None, dict[str, litert.Details]]:
    """Returns the inputs by name, for each signature's key or else for None."""
    keys = interpreter.get_signature_list()
    unnamed = {port["name"]: port for port in interpreter.get_input_details()}
    return {key: interpreter.get_signature_runner(key).get_input_details() for key in keys} or {None: unnamed}


def _feeds(ports: dict[str, litert.Details], samples: Path) -> list[litert.Arrays]:
    with np.load(samples) as archive:
        arrays = [
            [np.array(row, copy=None, ndmin=len(port["shape"])) for row in archive[name]]
            for name, port in ports.items()
        ]
    return [dict(zip(ports, values, strict=True)) for values in zip(*arrays, strict=True)]


def _calibration(model: Path, samples: Path) -> dict[str | None, list[litert.Arrays]]:
    return {key: _feeds(ports, samples) for key, ports in _entries(litert.load(model, "optimized")).items()}


def _invocations(model: Path, samples: Path) -> list[Callable[[], float]]:
    """Gives a function for each sample, which returns the seconds of one invoke with XNNPACK on one thread."""
    interpreter = litert.load(model, "xnnpack")
    ports = next(iter(_entries(interpreter).values()))
    interpreter.allocate_tensors()

    def invoke(feed: litert.Arrays) -> float:
        for name, value in feed.items():
            interpreter.set_tensor(ports[name]["index"], value)
        start = time.perf_counter()
        interpreter.invoke()
        return time.perf_counter() - start

    return [partial(invoke, feed) for feed in _feeds(ports, samples)]


def xnnpack_median(model: Path, samples: Path, _output: Path) -> Seconds:
    """Times the first sample as `qtool bench` does: after one run, at least three more, for half a second."""
    invoke = _invocations(model, samples)[0]
    invoke()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        times.append(invoke())
    return {"invoke": statistics.median_high(times)}


def xnnpack_pass(model: Path, samples: Path, _output: Path) -> Seconds:
    """Adds up the time of invoke over the samples."""
    return {"invoke": sum(invoke() for invoke in _invocations(model, samples))}


def tensorflow(model: Path, samples: Path, output: Path) -> Seconds:
    """Takes the steps that TFLiteConverter takes on a converted model."""
    calibrator = importlib.import_module("tensorflow.lite.python.optimize.calibrator")
    convert = importlib.import_module("tensorflow.lite.python.convert")
    start = time.perf_counter()
    observed = calibrator.Calibrator(calibrator.add_intermediate_tensors(model.read_bytes()))
    listed = [(key, feed) for key, feeds in _calibration(model, samples).items() for feed in feeds]
    output.write_bytes(convert.mlir_quantize(observed.calibrate(lambda: listed)))
    return {"loaded": time.perf_counter() - start}


def litert_quantizer(model: Path, samples: Path, output: Path) -> Seconds:
    """Applies the static int8 recipe."""
    quantizer = importlib.import_module("ai_edge_quantizer.quantizer")
    recipe = importlib.import_module("ai_edge_quantizer.recipe")
    start = time.perf_counter()
    job = quantizer.Quantizer(str(model), recipe.static_wi8_ai8())
    ranges = job.calibrate(_calibration(model, samples), num_threads=os.cpu_count())
    job.quantize(ranges, enable_progress_report=False).export_model(str(output), overwrite=True)
    return {"loaded": time.perf_counter() - start}


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (xnnpack_median, xnnpack_pass, tensorflow, litert_quantizer)}
    print("\n" + json.dumps(tools[sys.argv[1]](*map(Path, sys.argv[2:]))))
