"""The other tools, each in its own environment: `python -m benchmark.peers TOOL MODEL SAMPLES OUTPUT`.

Each prints, as JSON on a last line, the seconds from the end of its imports to the end of its job.
The quantizers want a model with a signature and plain float weights.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert

Seconds = dict[str, float]


def add_signature(model: Path, output: Path) -> None:
    """Copies a model, with a signature if it has none: AI Edge Quantizer calibrates only through one."""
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


def xnnpack(model: Path, samples: Path, output: Path) -> Seconds:
    """Does the job of `qtool run`, and also times the calls of invoke alone."""
    importlib.import_module("ai_edge_litert.interpreter")
    start, invoking = time.perf_counter(), 0.0
    interpreter = litert.load(model, "xnnpack")
    ports = next(iter(_entries(interpreter).values()))
    interpreter.allocate_tensors()
    results: dict[int, list[litert.Array]] = {port["index"]: [] for port in interpreter.get_output_details()}
    for feed in _feeds(ports, samples):
        for name, value in feed.items():
            interpreter.set_tensor(ports[name]["index"], value)
        invoking -= time.perf_counter()
        interpreter.invoke()
        invoking += time.perf_counter()
        for index, values in results.items():
            values.append(interpreter.get_tensor(index))
    np.savez(output, *map(np.stack, results.values()))
    return {"loaded": time.perf_counter() - start, "invoking": invoking}


def tensorflow(model: Path, samples: Path, output: Path) -> Seconds:
    """Takes the steps that TFLiteConverter takes on a converted model."""
    calibrator = importlib.import_module("tensorflow.lite.python.optimize.calibrator")
    convert = importlib.import_module("tensorflow.lite.python.convert")
    start = time.perf_counter()
    observed = calibrator.Calibrator(calibrator.add_intermediate_tensors(model.read_bytes()))
    listed = [(key, feed) for key, feeds in _calibration(model, samples).items() for feed in feeds]
    output.write_bytes(convert.mlir_quantize(observed.calibrate(lambda: listed)))
    return {"loaded": time.perf_counter() - start}


def ai_edge_quantizer(model: Path, samples: Path, output: Path) -> Seconds:
    """Applies the static int8 recipe."""
    quantizer = importlib.import_module("ai_edge_quantizer.quantizer")
    recipe = importlib.import_module("ai_edge_quantizer.recipe")
    start = time.perf_counter()
    job = quantizer.Quantizer(str(model), recipe.static_wi8_ai8())
    statistics = job.calibrate(_calibration(model, samples), num_threads=os.cpu_count())
    job.quantize(statistics, enable_progress_report=False).export_model(str(output), overwrite=True)
    return {"loaded": time.perf_counter() - start}


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (xnnpack, tensorflow, ai_edge_quantizer)}
    print("\n" + json.dumps(tools[sys.argv[1]](*map(Path, sys.argv[2:]))))
