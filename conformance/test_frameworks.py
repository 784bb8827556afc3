"""Holds the Python package, the printed lines that convert a model, and resizing to the real TensorFlow."""

import textwrap

import numpy as np
import pytest

from harness import frameworks
from harness.environments import TENSORFLOW


def test_a_keras_model_takes_batches_in_the_order_of_its_inputs(qtool):
    assert TENSORFLOW.call(frameworks.quantize_from_batches, qtool.path, None) == (70, 100, [1, 4])


@pytest.mark.parametrize("name", ["saved", "model.keras"])
def test_a_saved_model_is_converted(qtool, tmp_path, name):
    TENSORFLOW.call(frameworks.save, tmp_path / name)
    assert TENSORFLOW.call(frameworks.quantize_from_batches, qtool.path, tmp_path / name) == (70, 100, [1, 4])

    lines = textwrap.dedent(qtool("inspect", tmp_path / name, status=1).stderr.partition("\n\n")[2])
    TENSORFLOW.call(exec, lines.replace("float.tflite", str(tmp_path / "float.tflite")), {})
    assert len(qtool.json("inspect", tmp_path / "float.tflite")["signatures"][0]["inputs"]) == 2


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("size", [(12, 17), (100, 40)])
def test_no_antialias_resizes_as_tensorflow(qtool, tmp_path, dtype, size):
    image, model, outputs = tmp_path / "noise.png", tmp_path / "m.tflite", tmp_path / "out.npz"
    expected = TENSORFLOW.call(frameworks.resize_noise, image, dtype, size)
    (tmp_path / "m.qir").write_text(f"func main(x: float32[1,{size[0]},{size[1]},3]) {{ return x }}")
    qtool("opt", tmp_path / "m.qir", "-o", model)
    qtool("run", model, "--data", image, "--raw-pixels", "--no-antialias", "-o", outputs)
    with np.load(outputs) as got:
        assert np.abs(got["x"] - expected).max() < 1.5  # Each of the two passes rounds.
