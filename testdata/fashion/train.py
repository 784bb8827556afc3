"""Trains the sample model and writes it, with its samples, beside this script.

Needs TensorFlow and Debian's dataset-fashion-mnist package.
"""

import gzip
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

SOURCE = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent


def load(split: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    def read(kind: str, header_bytes: int) -> NDArray[np.uint8]:
        data = gzip.decompress((SOURCE / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header_bytes)

    pixels = read("images-idx3", 16).reshape(-1, 28, 28, 1)
    return (pixels / 255).astype(np.float32), read("labels-idx1", 8)


def build() -> keras.Model:
    def block(layer: keras.Layer, x: keras.KerasTensor) -> keras.KerasTensor:
        return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(layer(x)))

    image = keras.Input((28, 28, 1), name="image")
    x = block(keras.layers.Conv2D(16, 3, strides=2, padding="same"), image)
    x = block(keras.layers.Conv2D(32, 3, strides=2, padding="same"), x)
    branch = block(keras.layers.DepthwiseConv2D(3, padding="same"), x)
    x = keras.layers.Add()([x, keras.layers.Conv2D(32, 1)(branch)])
    x = block(keras.layers.Conv2D(40, 3, padding="same"), x)
    x = keras.layers.Flatten()(keras.layers.MaxPooling2D(3, strides=2)(x))
    return keras.Model(image, keras.layers.Dense(10, activation="softmax")(x))


def convert(model: keras.Model) -> bytes:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default",
        lambda image: {"probabilities": model(image, training=False)},
        input_signature=[tf.TensorSpec((1, 28, 28, 1), name="image")],
    )
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder, verbose=False)
        return bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())


def main() -> None:
    keras.utils.set_random_seed(1)
    images, labels = load("train")
    model = build()
    epochs, batch = 3, 128
    rate = keras.optimizers.schedules.CosineDecay(0.006, epochs * len(images) // batch)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images, labels, batch, epochs, verbose=2)
    (HERE / "model.tflite").write_bytes(convert(model))
    np.savez_compressed(HERE / "calibration.npz", image=images[:200], labels=labels[:200])
    images, labels = load("t10k")
    np.savez_compressed(HERE / "test.npz", image=images[:1000], labels=labels[:1000])
    model.evaluate(images[:1000], labels[:1000], verbose=2)


if __name__ == "__main__":
    main()
