"""Makes and resumes models with state. These functions run in an environment's child process."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert
from harness.litert import Arrays, Kernels

SEQUENCE_SHAPE = (1, 6, 4)


def resume(model: Path, samples: Arrays, stop: int, kernels: Kernels) -> Arrays:
    """Saves the state after `stop` samples, and returns the stored outputs of a new interpreter for the others.

    `restore` is the first call that the new interpreter gets.
    """
    first, second = litert.load(model, kernels), litert.load(model, kernels)
    _feed(first, {name: values[:stop] for name, values in samples.items()})
    second.get_signature_runner("restore")(**first.get_signature_runner("save")())
    return _feed(second, {name: values[stop:] for name, values in samples.items()})


def _feed(interpreter: Any, samples: Arrays) -> Arrays:
    step = interpreter.get_signature_runner("serving_default")
    ports = step.get_input_details()
    results = [
        step(**{name: litert.stored(value, ports[name]) for name, value in zip(ports, sample, strict=True)})
        for sample in zip(*(samples[name] for name in ports), strict=True)
    ]
    return {name: np.stack([result[name] for result in results]) for name in results[0]}


def convert_keras_layer(kind: str, stateful: bool) -> bytes:
    """Converts a seeded Keras model of one recurrent layer and one dense layer. "Bidirectional" wraps an LSTM."""
    keras, tensorflow = importlib.import_module("keras"), importlib.import_module("tensorflow")
    keras.utils.set_random_seed(0)
    cell = keras.layers.GRU if kind == "GRU" else keras.layers.LSTM
    layer = cell(8, return_sequences=True, stateful=stateful)
    if kind == "Bidirectional":
        layer = keras.layers.Bidirectional(layer)
    x = keras.Input(batch_shape=SEQUENCE_SHAPE, name="x")
    model = keras.Model(x, keras.layers.Dense(3)(layer(x)))
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, verbose=False, input_signature=[tensorflow.TensorSpec(SEQUENCE_SHAPE, name="x")])
        converted: bytes = tensorflow.lite.TFLiteConverter.from_saved_model(folder).convert()
    return converted
