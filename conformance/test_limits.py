"""Ops at the limits of the integer kernels. Where the float model runs, so must what we make of it."""

import itertools

import numpy as np
import pytest

from harness import embedded, litert
from harness.builder import Function, build, node, op
from harness.environments import MAIN, MICRO, TENSORFLOW
from harness.measures import sqnr
from harness.tensors import const, given, tensor


def real(*shape, **fields):
    return tensor("float32", *shape, **fields)


def cases():
    """A case names its kernels if the float model does not run in every set."""
    five, six = real(1, 2, 2, 2, 3), real(1, 2, 2, 2, 2, 3)
    yield op("PRELU", five, const(real(1, 2, 1, 1, 3)), out=five, kernels="xnnpack")
    yield op("SOFTMAX", five, out=five, beta=1.0)
    yield op("MAXIMUM", six, real(2, 1, 1, 1, 3), out=six, kernels="xnnpack")
    yield op("SOFTMAX", real(8, 8), out=real(8, 8), beta=-1.0)
    yield op("SOFTMAX", real(1, 1000, low=0, high=0.1), out=real(1, 1000), beta=1.0)
    peaked_and_flat = np.float32([np.linspace(-300, 3, 600), np.zeros(600)])
    yield op("SOFTMAX", given(peaked_and_flat), out=real(2, 600), beta=1.0)
    yield op("LOG_SOFTMAX", real(1, 5000, low=0, high=0.1), out=real(1, 5000))
    yield op("FULLY_CONNECTED", real(1, 2000, low=2.5), const(real(2, 2000, low=2.9)), None, out=real(1, 2))
    yield op("BATCH_MATMUL", real(1, 2, 70_000, low=2.5), real(1, 70_000, 2, low=2.9), out=real(1, 2, 2))
    yield op("GATHER", real(4, 4), const([1, 2], "int64"), out=real(2, 4))
    yield op("PAD", real(4, 4), const([[0, 0], [1, 1]], "int64"), out=real(4, 6))
    yield op("ONE_HOT", given([[2, 0], [1, 7]]), 3, 1.0, 0.0, out=real(2, 2, 3), axis=-1)


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize("case", list(cases()), ids=lambda case: case.name)
def test_result_is_right_in_every_runtime(qtool, case, scheme, tmp_path):
    (source := tmp_path / "float.tflite").write_bytes(build(case.main))
    steps, data, result = case.inputs(), tmp_path / "samples.npz", tmp_path / "result.tflite"
    np.savez(data, **{f"t{i}": values[None] for i, values in enumerate(steps[0])})
    [[want]] = MAIN.call(litert.invoke, source.read_bytes(), steps)

    def quantized(target):
        flags = "--effort", "fast", "--io", "float32", "--scheme", scheme, "--target", target
        qtool("quantize", source, "--data", data, "-o", result, *flags)
        return result.read_bytes()

    model = quantized("litert")
    kernel_sets = litert.KERNEL_SETS if case.kernels == "reference" else [case.kernels]
    for judge, kernels in itertools.product((MAIN, TENSORFLOW), kernel_sets):
        assert sqnr(want, judge.call(litert.invoke, model, steps, kernels)[0][0]) > 15, f"{judge.name}, {kernels}"
    assert sqnr(want, MICRO.call(embedded.invoke, quantized("micro"), steps, 1 << 23)[0][0]) > 15


@pytest.mark.parametrize("between", [[], [("MUL", 2.0)]], ids=["float", "guarded"])
def test_verdict_holds_in_micro_around_a_logarithm(qtool, between, tmp_path):
    """An int8 1 + exp(x) is 0 for small x. One op before LOG stays float; two are rounded, and LOG is guarded."""
    x = real(1, 64, low=-8, high=8)
    steps = [("EXP",), *between, ("ADD", 1.0), ("LOG",), ("TANH",)]
    nodes, y = [], x
    for kind, *constants in steps:
        nodes.append(node(kind, y, *constants, out=real(1, 64)))
        [y] = nodes[-1].outputs
    (source := tmp_path / "float.tflite").write_bytes(build(Function([x], nodes, [y])))
    samples = np.stack([x.values(seed) for seed in range(16)])
    np.savez(data := tmp_path / "samples.npz", t0=samples)
    result = tmp_path / "result.tflite"
    qtool("quantize", source, "--data", data, "--target", "micro", "--io", "float32", "-o", result)
    [ours] = qtool.run(result, {"t0": samples}).values()
    theirs = np.stack([y for [y] in MICRO.call(embedded.invoke, result.read_bytes(), [[x] for x in samples])])
    assert theirs.min() >= 0
    np.testing.assert_allclose(theirs, ours.reshape(theirs.shape), rtol=0, atol=1 / 64)
