"""Each scheme's files in LiteRT. With QTOOL_EXHAUSTIVE=1 every model meets every scheme, in TensorFlow too."""

import itertools
import os
import zlib

import numpy as np
import pytest

from harness import litert
from harness.environments import MAIN, SUITE, TENSORFLOW
from harness.measures import worst_sqnr

EXHAUSTIVE = bool(os.environ.get("QTOOL_EXHAUSTIVE"))
FASHION = SUITE.parent / "testdata" / "fashion"
SCHEMES = [
    "int16x8",
    "int4",
    "float16",
    *map("".join, itertools.product(("dynamic", "weight-only"), ("", " --weight-bits 4"), ("", " --block-size 32"))),
]
# The reference kernels stop at native blocks, and TensorFlow 2.19 must refuse them.
BLOCKS = "dynamic --weight-bits 4 --block-size 32"


def schemes_for(model, large):
    """Models take the schemes in rotation. LiteRT's int16 kernels are too slow for the large ones."""
    if EXHAUSTIVE:
        return SCHEMES
    schemes, turn = SCHEMES[1:] if large else SCHEMES, zlib.crc32(model.name.encode())
    return [schemes[(turn + 4 * i) % len(schemes)] for i in range(1 if large else 3)]


def quantize(qtool, source, data, scheme, path):
    calibration = ["--data", data] if scheme.startswith("int") else []
    qtool("quantize", source, *calibration, "--effort", "fast", "--scheme", *scheme.split(), "-o", path)


@pytest.mark.models(where=lambda model: model.has_samples)
def test_files_run_as_in_our_interpreter(qtool, model, tmp_path):
    samples = {name: values for name, values in model.samples("calibration", 4).items() if name != "labels"}
    large = sum(values[0].size for values in samples.values()) > 15_000
    samples = {name: values[:1] if large else values for name, values in samples.items()}
    data, path = model.write_samples("calibration", tmp_path, 1 if large else 4), tmp_path / "quantized.tflite"
    want, seen = MAIN.call(litert.run, model.path, samples, "xnnpack"), set()
    for scheme in schemes_for(model, large):
        quantize(qtool, model.path, data, scheme, path)
        if path.read_bytes() in seen:
            continue
        seen.add(path.read_bytes())
        ours = qtool.run(path, samples, "--rounding", "float")
        promised = worst_sqnr(want, ours)
        assert promised > 25 or scheme != "float16"
        judges = [MAIN, TENSORFLOW] if EXHAUSTIVE and scheme != BLOCKS else [MAIN]
        for judge, kernels in itertools.product(judges, ("optimized", "xnnpack")):
            achieved = worst_sqnr(want, judge.call(litert.run, path, samples, kernels))
            assert achieved > min(promised, 25) - 5, (scheme, judge.name, kernels)
        if not large:
            # A hybrid kernel rounds float activations, so their last bits can move a result by a step.
            least = 30 if scheme.startswith("dynamic") else 60
            kernels = "optimized" if scheme == BLOCKS else "reference"
            assert worst_sqnr(MAIN.call(litert.run, path, samples, kernels), ours) > least, scheme


@pytest.mark.parametrize("scheme", SCHEMES)
def test_example_keeps_its_answers(qtool, scheme, tmp_path):
    source, path = FASHION / "model.tflite", tmp_path / "quantized.tflite"
    quantize(qtool, source, FASHION / "calibration.npz", scheme, path)
    with np.load(FASHION / "test.npz") as archive:
        samples = {"image": archive["image"][:100]}
    want = MAIN.call(litert.run, source, samples, "xnnpack")["probabilities"].argmax(-1)
    judges = [MAIN] if scheme == BLOCKS else [MAIN, TENSORFLOW]
    for judge, kernels in itertools.product(judges, ("optimized", "xnnpack")):
        got = judge.call(litert.run, path, samples, kernels)["probabilities"].argmax(-1)
        assert np.mean(got == want) >= (0.85 if "4" in scheme else 0.97), (judge.name, kernels)
