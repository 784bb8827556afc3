"""Models that TensorFlow's converter writes with Flex ops. These functions run in the environment that has it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.litert import Array

Converted = tuple[bytes, Array, Array]


def _convert(function: Callable[[Any], Any], declared: list[int | None], samples: Array) -> Converted:
    """Converts as the converter's error message advises. Returns the file, the samples and TensorFlow's results."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    traced = tf.function(function).get_concrete_function(tf.TensorSpec(declared, name="x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [convert_variables_to_constants_v2(traced, lower_control_flow=False)]
    )
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    return converter.convert(), samples, np.stack([traced(tf.constant(sample)) for sample in samples])


def _normal(*shape: int) -> Array:
    return np.random.RandomState(len(shape)).normal(size=shape).astype(np.float32)


def _keras(declared: list[int | None], samples: Array, layers: Callable[[Any], list[Any]]) -> Converted:
    import keras

    keras.utils.set_random_seed(0)
    return _convert(keras.Sequential([keras.Input(declared[1:]), *layers(keras.layers)]), declared, samples)


def stacked() -> Converted:
    def layers(k: Any) -> list[Any]:
        return [k.Bidirectional(k.LSTM(8, return_sequences=True)), k.GRU(6)]

    return _keras([None, 5, 3], _normal(64, 1, 5, 3), layers)


def masked() -> Converted:
    samples = _normal(64, 3, 6, 3)
    samples[:, 1, 4:] = 0
    return _keras([None, None, 3], samples, lambda k: [k.Masking(), k.LSTM(8, return_sequences=True)])


def growing() -> Converted:
    import tensorflow as tf

    def function(x: Any) -> Any:
        def step(i: Any, h: Any, steps: Any) -> Any:
            h = tf.nn.gelu(h @ _normal(3, 3) / 2)
            return i + 1, h, steps.write(i, h)

        empty = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
        return tf.while_loop(lambda i, *_: i < 3, step, (0, x, empty))[2].stack()

    return _convert(function, [None, 3], _normal(64, 2, 3))


def keywords() -> Converted:
    import tensorflow as tf

    def function(x: Any) -> Any:
        powers = tf.raw_ops.AudioSpectrogram(input=x, window_size=480, stride=320, magnitude_squared=True)
        features = tf.reshape(tf.raw_ops.Mfcc(spectrogram=powers, sample_rate=16000), [1, -1])
        hidden = features @ _normal(4 * 13, 8) / 30
        return (hidden * (tf.math.erf(hidden / 2**0.5) + 1) / 2) @ _normal(8, 4)

    return _convert(function, [1600, 1], _normal(64, 1600, 1) / 4)
