"""What test_frameworks.py does in TensorFlow's environment."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.environments import SUITE


def _package(program: Path) -> Any:
    os.environ["QTOOL_BINARY"] = str(program)
    sys.path.insert(0, str(SUITE.parent / "python"))
    import qtool

    return qtool


def _classifier(names: str) -> Any:
    import keras

    keras.utils.set_random_seed(0)
    inputs = [keras.Input((4,), name=name) for name in names]
    return keras.Model(inputs, keras.layers.Dense(3, activation="softmax")(keras.layers.concatenate(inputs)))


def save(path: Path) -> None:
    model = _classifier("xy")
    if path.suffix:
        model.save(path)
    else:
        model.export(path, verbose=False)


def quantize_from_batches(program: Path, path: Path | None) -> tuple[int, float, list[int]]:
    """Gives the samples, the float accuracy and an input's shape, for a saved model or else for one in memory."""
    import tensorflow as tf

    qtool, names = _package(program), "xy" if path else "qwerty"
    model = _classifier(names)
    inputs = tuple(np.random.default_rng(0).normal(size=(len(names), 70, 4)).astype(np.float32))
    labels = np.argmax(model(list(inputs)), axis=1)
    given = dict(zip(names, inputs, strict=True)) if path else inputs
    data = tf.data.Dataset.from_tensor_slices((given, labels)).batch(32)
    result = qtool.quantize(path or model, data, eval=data, target="micro", effort="fast")
    shape = qtool.inspect(result).signatures[0].inputs[0].shape
    return result.calibration_samples, result.accuracy.metrics[0].float, shape


def resize_noise(path: Path, dtype: str, size: tuple[int, int]) -> NDArray[np.float32]:
    """Writes a PNG of noise, and gives TensorFlow's resizing of it."""
    import tensorflow as tf

    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (61, 83, 3)).astype(dtype)
    path.write_bytes(tf.io.encode_png(pixels).numpy())
    return np.array(tf.image.resize(pixels, size))
