"""Whole quantized models in our interpreter, against the reference kernels."""

import numpy as np
import pytest

from harness import litert
from harness.environments import MAIN, TENSORFLOW
from harness.expose import expose, kinds

JUDGES = {"float": MAIN, "double": TENSORFLOW}


def few_samples(model):
    """The reference kernels are slow, so large inputs get one sample."""
    samples = model.samples("test", 8)
    count = 1 if sum(values[0].size for values in samples.values()) > 40_000 else 8
    return {name: values[:count] for name, values in samples.items() if name != "labels"}


def differences(qtool, path, samples, rounding):
    """Describes the outputs that differ, in the order of their names. Only floats may be a rounding apart."""
    want = JUDGES[rounding].call(litert.run, path, samples, raw=True)
    got = qtool.run(path, samples, "--raw", "--rounding", rounding)
    assert got.keys() == want.keys()
    for name in sorted(want):
        assert got[name].dtype == want[name].dtype, name
        ours, theirs = got[name].ravel(), want[name].ravel()
        wrong = ours != theirs
        if theirs.dtype.kind == "f":
            wrong = ~np.isclose(ours, theirs, 1e-5, 1e-6 * min(np.abs(theirs).max(initial=0), 1))
        if wrong.any():
            yield f"{name}: {wrong.sum()} of {wrong.size} differ, as {ours[wrong][:5]} for {theirs[wrong][:5]}"


def assert_same(qtool, path, samples, rounding, tmp_path):
    if found := next(differences(qtool, path, samples, rounding), None):
        expose(path, exposed := tmp_path / "exposed.tflite")
        pytest.fail(f"--rounding {rounding}: {found}\nFirst at {next(differences(qtool, exposed, samples, rounding))}")


@pytest.mark.models(where=lambda model: model.has_samples)
def test_our_files_match_bit_for_bit(qtool, model, tmp_path):
    quantized, samples = tmp_path / "int8.tflite", few_samples(model)
    data = model.write_samples("calibration", tmp_path, 8)
    qtool("quantize", model.path, "--data", data, "--effort", "fast", "--io", "int8", "-o", quantized)
    assert_same(qtool, quantized, samples, "float", tmp_path)
    if "SUM" not in kinds(quantized):  # The reference SUM of TensorFlow 2.19 ignores quantization.
        assert_same(qtool, quantized, samples, "double", tmp_path)


@pytest.mark.models(where=lambda model: (model.folder / "published-int8.tflite").exists())
def test_files_from_other_tools_match(qtool, model, tmp_path):
    published, samples = model.folder / "published-int8.tflite", few_samples(model)
    inputs = MAIN.call(litert.describe_inputs, published)
    if inputs.keys() != samples.keys():
        samples = dict(zip(inputs, samples.values(), strict=True))
    assert_same(qtool, published, samples, "float", tmp_path)
