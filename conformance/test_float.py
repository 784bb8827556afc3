"""Whole models, as they come, in our interpreter and in LiteRT."""

import pytest

from harness import litert
from harness.environments import MAIN, RemoteError
from harness.measures import worst_sqnr

SAMPLES = 4
FLOAT_DB = 80
# A hybrid op rounds its input to 8 bits, so a float sum in another order can change a sample by a whole step.
HYBRID_DB = 40


def test_outputs_match(qtool, model):
    hybrid = qtool.json("inspect", model.path)["quantization"] == "dynamic"
    # XNNPACK has the custom transposed convolution, but hybrid kernels that round otherwise.
    kernels = "reference" if hybrid else "xnnpack"
    try:
        samples = model.samples("test", SAMPLES)
        want = MAIN.call(litert.run, model.path, samples, kernels)
    except RemoteError as error:
        if "unresolved custom op" not in str(error):
            raise
        pytest.skip("LiteRT lacks one of the model's custom ops")
    assert worst_sqnr(want, qtool.run(model.path, samples)) >= (HYBRID_DB if hybrid else FLOAT_DB)
