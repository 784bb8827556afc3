"""The schemes that leave activations in float, on small layers: each kernel set must give what qtool promised."""

import pytest

from harness import layers, litert
from harness.environments import MAIN
from harness.measures import worst_sqnr
from test_schemes import BLOCKS, quantize


@pytest.mark.parametrize("scheme", ["dynamic", "dynamic --weight-bits 4", BLOCKS, "weight-only", "float16"])
@pytest.mark.parametrize("name", layers.NAMES)
def test_kernel_sets_agree(qtool, name, scheme, tmp_path):
    (source, samples), path = layers.write(qtool, name, tmp_path), tmp_path / "quantized.tflite"
    quantize(qtool, source, None, scheme, path)
    ours = qtool.run(path, samples)
    assert worst_sqnr(MAIN.call(litert.run, source, samples), ours) > (14 if "4" in scheme else 30)
    # The builtin kernels round their input as we do, and XNNPACK in its own way.
    assert worst_sqnr(MAIN.call(litert.run, path, samples, "optimized"), ours) > 55
    assert worst_sqnr(MAIN.call(litert.run, path, samples, "xnnpack"), ours) > 35
    assert path.stat().st_size < source.stat().st_size * (1.1 if name == "narrow" else 0.7)
    assert (b"test.both" in path.read_bytes()) == (name == "composite")
