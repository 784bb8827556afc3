"""Small transformers with outlier tokens, in the spellings of several exporters, judged in LiteRT."""

import subprocess

import numpy as np
import pytest

from harness import embedded, litert
from harness.environments import MAIN, MICRO, SUITE
from harness.measures import worst_sqnr

STYLES = ("bert", "gpt", "llama", "keras", "onnx")
CALIBRATION = 48


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    subprocess.run(["go", "run", "./randomgraphs", "-transformers", "-o", folder], cwd=SUITE, check=True)
    for style in STYLES:
        with np.load(folder / f"{style}.npz") as archive:
            np.savez(folder / f"{style}-calibration.npz", **{name: x[:CALIBRATION] for name, x in archive.items()})
    return folder


def judged(qtool, folder, style, *flags):
    """Returns the verdict, and the SQNR on samples that qtool has not seen."""
    source, path = folder / f"{style}-float.tflite", folder / "quantized.tflite"
    verdict = qtool.json("quantize", source, "--data", folder / f"{style}-calibration.npz", "-o", path, *flags)
    with np.load(folder / f"{style}.npz") as archive:
        samples = {name: x[CALIBRATION:] for name, x in archive.items()}
    return verdict, worst_sqnr(*(MAIN.call(litert.run, model, samples, "xnnpack") for model in (source, path)))


def in_float(verdict):
    return [op for op in verdict["exceptions"] or [] if op["precision"] == "float32"]


@pytest.mark.parametrize("style", STYLES)
def test_default_is_sound(qtool, folder, style):
    verdict, sqnr = judged(qtool, folder, style)
    assert verdict["scheme"] == "dynamic"
    assert sqnr > 30


@pytest.mark.parametrize("style", STYLES)
def test_int16x8_has_no_float_op(qtool, folder, style):
    verdict, sqnr = judged(qtool, folder, style, "--scheme", "int16x8")
    assert not in_float(verdict)
    assert sqnr > 34


@pytest.mark.parametrize("style", STYLES)
def test_int8_gains_on_plain_min_max(qtool, folder, style):
    verdict, sqnr = judged(qtool, folder, style, "--scheme", "int8")
    assert sqnr > verdict["guard"]["minmax_sqnr"] + 4


@pytest.mark.parametrize("style", STYLES)
def test_budget_widens_the_stream_and_stays_on_the_npu(qtool, folder, style):
    verdict, sqnr = judged(qtool, folder, style, "--full-integer", "--min-sqnr", 26, "--target", "ethos-u85")
    assert sqnr > 26
    assert verdict["widening"]["multiply_adds"] < 0.25
    left = MICRO.call(embedded.left_on_cpu, (folder / "quantized.tflite").read_bytes(), "ethos-u85")
    assert left.keys() <= {"GATHER"}
