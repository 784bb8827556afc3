"""Whole models, as they come, in our interpreter and in LiteRT."""

import pytest

from harness import litert
from harness.environments import MAIN, RemoteError
from harness.measures import worst_sqnr

SAMPLES = 4
# Float sums differ only by their order. A hybrid op rounds its input to 8 bits, where a tiny difference becomes a step.
FLOAT_DB, HYBRID_DB = 80, 60


def test_outputs_match(qtool, model):
    try:
        samples = model.samples("test", SAMPLES)
        want = MAIN.call(litert.run, model.path, samples, "optimized")
    except RemoteError as error:
        if "unresolved custom op" not in str(error):
            raise
        pytest.skip("LiteRT lacks one of the model's custom ops")
    assert worst_sqnr(want, qtool.run(model.path, samples)) >= FLOAT_DB
