"""A runtime that is too old for a file must refuse it, and never compute something else."""

import sys

import numpy as np
import pytest

from harness import layers, litert
from harness.environments import MAIN, OLD, TENSORFLOW, RemoteError
from harness.measures import worst_sqnr
from test_schemes import FASHION, SCHEMES, quantize, schemes_for

no_wheel = pytest.mark.skipif(sys.version_info >= (3, 12), reason="tflite-runtime ends at Python 3.11")
JUDGES = [pytest.param(OLD, marks=no_wheel, id="old"), pytest.param(TENSORFLOW, id="tensorflow")]


def is_run(judge, path, samples, want):
    """Returns False if the judge refuses the file, and fails if it comes much less close to `want` than LiteRT."""
    stateful, ran = MAIN.call(litert.has_state_tensors, path), False
    for kernels in ("optimized", "xnnpack"):
        try:
            got = judge.call(litert.run, path, samples, kernels, stateful=stateful)
        except RemoteError as error:
            assert "interpreter.py" in str(error), "the harness failed, not the runtime"
            continue
        current, ran = worst_sqnr(want, MAIN.call(litert.run, path, samples, kernels)), True
        # Where the scheme has ruined a model, chance decides which kernels come closer.
        assert worst_sqnr(want, got) > min(current, 30) - 5 or current < 12, kernels
    return ran


def schemes_that_run(qtool, judge, source, samples, schemes, folder):
    data, want = folder / "samples.npz", MAIN.call(litert.run, source, samples, "xnnpack")
    np.savez(data, **samples)
    found = []
    for scheme in schemes:
        path = folder / f"{scheme}.tflite"
        quantize(qtool, source, data, scheme, path)
        if is_run(judge, path, samples, want):
            found.append(scheme)
    return found


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("name", layers.NAMES)
def test_layer_is_right_or_refused(qtool, judge, name, tmp_path):
    source, samples = layers.write(qtool, name, tmp_path)
    found = schemes_that_run(qtool, judge, source, samples, ["int8", *SCHEMES], tmp_path)
    assert ("int8" if (name, judge) == ("composite", OLD) else "float16") in found  # It knows no composites.


@no_wheel
def test_example_is_right_or_refused(qtool, tmp_path):
    with np.load(FASHION / "test.npz") as archive:
        samples = {"image": archive["image"][:32]}
    found = schemes_that_run(qtool, OLD, FASHION / "model.tflite", samples, ["int8", *SCHEMES], tmp_path)
    assert {"int8", "weight-only", "float16"} <= set(found)


@no_wheel
@pytest.mark.models(where=lambda model: model.has_samples)
def test_model_is_right_or_refused(qtool, model, tmp_path):
    samples = {name: values for name, values in model.samples("calibration", 12).items() if name != "labels"}
    if sum(values[0].size for values in samples.values()) > 20_000:
        pytest.skip("the kernels of so old a runtime are too slow for it")
    schemes_that_run(qtool, OLD, model.path, samples, {*schemes_for(model, large=True), "int8", "dynamic"}, tmp_path)
