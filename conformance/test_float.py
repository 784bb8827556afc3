"""Whole models, as they come, in our interpreter and in LiteRT."""

import pytest

from harness import litert
from harness.environments import MAIN
from harness.measures import worst_sqnr

SAMPLES = 4
FLOAT_DB = 80
# A hybrid op rounds its input to 8 bits, so a float sum in another order can change a sample by a whole step.
HYBRID_DB = 40


def test_outputs_match(qtool, model):
    summary = qtool.json("inspect", model.path)
    if lacking := [op["op"] for op in summary["ops"] if not op["runnable"] and not op["op"].isupper()]:
        pytest.skip(f"the custom ops {lacking} are not built in")
    hybrid = summary["quantization"] == "dynamic"
    # XNNPACK has the custom transposed convolution, but hybrid kernels that round otherwise.
    kernels = "reference" if hybrid else "xnnpack"
    samples = model.samples("test", SAMPLES)
    want = MAIN.call(litert.run, model.path, samples, kernels)
    assert worst_sqnr(want, qtool.run(model.path, samples)) >= (HYBRID_DB if hybrid else FLOAT_DB)
