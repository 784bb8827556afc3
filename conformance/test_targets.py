"""The target rules against TFLite Micro, and on whole models against Vela. test_npu.py gives Vela single ops."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest

from harness import embedded, specimens
from harness.builder import build, op
from harness.environments import MAIN, MICRO, CrashError, RemoteError
from harness.tensors import const, given, tensor

MLPERF = ("mlperf-ad", "mlperf-kws", "mlperf-resnet8", "mlperf-vww")


def fit(qtool, path, target):
    """Returns what `inspect --target` says, after checking that its exit status agrees."""
    result = qtool("inspect", path, "--target", target, "--json", status=None)
    found = json.loads(result.stdout)["target"]
    assert result.returncode == (3 if found["findings"] else 0)
    return found


def stops_micro(found):
    """The package has the portable kernels, which run what only CMSIS-NN gets wrong."""
    return any(not finding["rule"].startswith("CMSIS-NN") for finding in found["findings"])


def attempt(function, *arguments):
    """Returns None if the tool refuses the model, or crashes on it."""
    try:
        return MICRO.call(function, *arguments)
    except (RemoteError, CrashError):
        return None


@pytest.mark.parametrize("kind", specimens.KINDS)
def test_kernel_tables(qtool, kind, tmp_path):
    row = specimens.coverage(qtool)[kind]
    plain = [] if kind in specimens.LAYERS else ["int32", "int64", "bool"]
    for dtype in ["float32", "int8", "int16", *plain]:
        specimen = specimens.specimen(kind, dtype, same_scale=row["same_scale"])
        path = specimen.write(qtool, tmp_path)
        steps = attempt(embedded.invoke, path.read_bytes(), [specimen.inputs], 1 << 16)
        runs = steps is not None and specimen.is_right(steps[0])
        if (kind, dtype) != ("GREATER", "int16"):  # That kernel is right in some runs and wrong in others.
            assert runs == (not stops_micro(fit(qtool, path, "micro"))), f"{dtype} in TFLite Micro"


def q(*shape, dtype="int8"):
    return tensor(dtype, *shape, q=(0.1, 0))


def conv(kind, x, filters, y, **options):
    bias = const(tensor("int32", y[-1], q=(0.01, 0)))
    operands = [list(y), const(filters), x, bias] if kind == "TRANSPOSE_CONV" else [x, const(filters), bias]
    return op(kind, *operands, out=q(*y), **options)


def rule_cases():
    """Ops on either side of each rule."""
    image, filters = q(1, 12, 12, 2), q(2, 1, 1, 2)
    for stride, padding in itertools.product((3, 4), ("SAME", "VALID")):
        moved, y = {"stride_w": stride, "stride_h": stride, "padding": padding}, (1, 12 // stride, 12 // stride, 2)
        yield conv("CONV_2D", image, filters, y, **moved)
        yield conv("DEPTHWISE_CONV_2D", image, q(1, 1, 1, 2), y, depth_multiplier=1, **moved)
        yield op("MAX_POOL_2D", image, out=q(*y), filter_width=2, filter_height=2, **moved)
    yield conv("CONV_2D", image, q(2, 7, 7, 2), (1, 3, 3, 2), stride_w=4, stride_h=4)
    yield op("MAX_POOL_2D", image, out=q(1, 3, 3, 2), filter_width=7, filter_height=7, stride_w=4, stride_h=4)
    for w, h in (2, 2), (2, 1), (3, 3):
        yield conv("TRANSPOSE_CONV", image, q(2, 3, 3, 2), (1, 12 * h, 12 * w, 2), stride_w=w, stride_h=h)
    yield conv("CONV_2D", image, q(2, 1, 1, 2, dtype="int4"), image.shape, stride_w=1, stride_h=1)
    yield conv("CONV_2D", q(2, 3, 3, 2), filters, (2, 3, 3, 2), stride_w=1, stride_h=1)
    yield conv("TRANSPOSE_CONV", image, q(2, 1, 1, 2, dtype="int4"), image.shape, stride_w=1, stride_h=1)
    for scales in 0.1, [0.1, 0.2]:
        yield op("FULLY_CONNECTED", q(1, 2), const(tensor("int4", 2, 2, q=(scales, 0))), None, out=q(1, 2))
    for size in 8, 9:
        yield op("AVERAGE_POOL_2D", image, out=image, filter_width=size, filter_height=size, stride_w=1, stride_h=1)
    for kind, size, half in itertools.product(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (24, 36, 48), (0, 1)):
        yield op(kind, image, [size, size], out=q(1, size, size, 2), half_pixel_centers=bool(half))
    for shape, axis in ((1, 4, 4, 4), 3), ((1, 1, 4, 4), 3), ((2, 4, 4, 4), 1), ((1, 4095, 2), 1), ((1, 4097, 2), 1):
        yield op("MEAN", q(*shape), [axis], out=q(*shape[:axis], 1, *shape[axis + 1 :]), keep_dims=True)
    for shape, axis in ((1, 2, 127), 2), ((1, 2, 128), 2), ((1, 4, 4), 1), ((2, 1, 1, 4), 3):
        yield op("ARG_MAX", q(*shape), axis, out=tensor("int32", *np.delete(shape, axis)), output_type="int32")
    for strides in (1, 2, 2, 1), (1, 1, 1, 2):
        y = q(*(np.array(image.shape) // strides))
        yield op("STRIDED_SLICE", image, [0] * 4, list(image.shape), list(strides), out=y)
    for size, padding in (23, "SAME"), (25, "VALID"), (26, "VALID"):
        yield conv("TRANSPOSE_CONV", image, q(2, 3, 3, 2), (1, size, size, 2), stride_w=2, stride_h=2, padding=padding)
    for depth in 65536, 65537:
        yield op("BATCH_MATMUL", q(1, 1, depth), q(1, depth, 1), out=q(1, 1, 1))
    yield op("MAXIMUM", q(1, 4), tensor("int8", 1, 4, q=(0.2, 0)), out=q(1, 4))
    for shape in (2, 2, 256, 256), (2, 2, 256, 257), (1, 2, 256, 257):
        yield op("TRANSPOSE", q(*shape), [0, 3, 1, 2], out=q(*np.take(shape, [0, 3, 1, 2])))
    for shape, order in itertools.product(((1, 2, 3, 4), (2, 2, 3, 4)), ([0, 2, 1, 3], [0, 1, 3, 2], [0, 3, 1, 2])):
        yield op("TRANSPOSE", tensor("int32", *shape), order, out=tensor("int32", *np.take(shape, order)))
    yield op("ADD", q(4), q(), out=q(4))
    yield op("HARD_SWISH", tensor("float32", 4), out=tensor("float32", 4))
    yield op("ARG_MAX", q(1, 4), 1, out=tensor("int64", 1), output_type="int64")
    yield op("TRANSPOSE", q(2, 3), given([1, 0]), out=q(3, 2))
    for count in 10, 11:
        yield op("CONCATENATION", *[q(1, 2)] * count, axis=1, out=q(1, 2 * count))
    for rank in 4, 5, 6:
        x, ones = q(*[2] * rank), [1] * rank
        yield op("TRANSPOSE", x, list(range(rank))[::-1], out=x)
        yield op("STRIDED_SLICE", x, [0] * rank, ones, ones, out=q(*ones))
    yield op("FULLY_CONNECTED", tensor("float32", 1, 2), const(q(2, 2)), None, out=tensor("float32", 1, 2))


def assert_vela_agrees(qtool, path, target="ethos-u"):
    findings, left = fit(qtool, path, target)["findings"], attempt(embedded.left_on_cpu, path.read_bytes(), target)
    if left is None:
        assert any(finding["refused"] for finding in findings)
    else:
        assert Counter(finding["op"] for finding in findings) == left
    return left


@pytest.mark.parametrize("case", list(rule_cases()), ids=lambda case: case.name)
def test_rules(qtool, case, tmp_path):
    (path := tmp_path / "case.tflite").write_bytes(build(case.main))
    runs = attempt(embedded.invoke, path.read_bytes(), case.inputs(), 1 << 20) is not None
    assert runs == (not stops_micro(fit(qtool, path, "micro"))), case


def quantized(qtool, model, target, folder, *flags, effort="fast"):
    """With so few samples none is held out, so the default effort uses every method and compares nothing."""
    path, data = folder / f"{target}-{effort}.tflite", model.write_samples("calibration", folder, 4)
    if path.exists():
        return path
    arguments = ["quantize", model.path, "--data", data, "--effort", effort, "--target", target, "-o", path, *flags]
    assert qtool(*arguments, status=None).returncode in (0, 3)
    return path


def assert_micro_agrees(qtool, path, steps):
    """A model that fits must also get by with the estimated arena."""
    found = fit(qtool, path, "micro")
    arena = [] if stops_micro(found) else [found["arena_bytes"]]
    if arena and arena[0] > 2_000_000:  # The portable kernels take seconds on such a model, so it is only loaded.
        steps = []
    assert (attempt(embedded.invoke, path.read_bytes(), steps, *arena) is None) == stops_micro(found), found


def test_files_as_they_come(qtool, model):
    for path in model.folder.glob("*.tflite"):
        assert_micro_agrees(qtool, path, MAIN.call(embedded.steps_of_zeros, path.read_bytes()))
        assert_vela_agrees(qtool, path)


def assert_our_files_run(qtool, model, folder, effort):
    path = quantized(qtool, model, "micro", folder, effort=effort)
    assert_micro_agrees(qtool, path, MAIN.call(embedded.steps_of_zeros, path.read_bytes()))
    assert not [finding for finding in fit(qtool, path, "micro")["findings"] if "CMSIS-NN" in finding["rule"]]
    left = assert_vela_agrees(qtool, quantized(qtool, model, "ethos-u", folder, effort=effort))
    assert model.name not in MLPERF or left == Counter()


def is_small(model):
    return model.path.stat().st_size < 100_000


@pytest.mark.models(where=lambda model: model.has_samples and not is_small(model))
def test_our_large_files(qtool, model, tmp_path):
    assert_our_files_run(qtool, model, tmp_path, "fast")


@pytest.mark.models(where=lambda model: model.has_samples and is_small(model))
def test_our_files_at_the_default_effort(qtool, model, tmp_path):
    assert_our_files_run(qtool, model, tmp_path, "standard")
    for target in "micro", "ethos-u", "edgetpu":
        plain, refined = (
            Counter(
                finding["op"]
                for finding in fit(qtool, quantized(qtool, model, target, tmp_path, effort=effort), target)["findings"]
            )
            for effort in ("fast", "standard")
        )
        assert refined <= plain, f"the methods cost ops their place on {target}"


def test_vela_takes_a_pool_with_a_long_stride(qtool, tmp_path):
    window = {"filter_width": 4, "filter_height": 4, "stride_w": 4, "stride_h": 4, "padding": "VALID"}
    case = op("AVERAGE_POOL_2D", tensor("float32", 1, 8, 8, 2), out=tensor("float32", 1, 2, 2, 2), **window)
    (path := tmp_path / "pool.tflite").write_bytes(build(case.main))
    np.savez(data := tmp_path / "samples.npz", t0=case.inputs()[0][0][None])
    qtool("quantize", path, "--data", data, "--target", "ethos-u", "-o", result := tmp_path / "result.tflite")
    assert MICRO.call(embedded.left_on_cpu, result.read_bytes()) == Counter()


@pytest.mark.models(*MLPERF, "mnist-lstm", "streaming-conv")
@pytest.mark.parametrize("scheme", ["int8", "int4", "int16x8"])
def test_micro_computes_what_we_do(qtool, model, scheme, tmp_path):
    path = quantized(qtool, model, "micro", tmp_path, "--scheme", scheme, effort="standard")
    [signature] = qtool.json("inspect", path)["signatures"]
    [port] = signature["inputs"]
    samples = model.samples("test", 8)[port["name"]]
    limits = np.iinfo(port["type"])
    stored = np.clip(np.round(samples / port["scale"]) + port["zero_point"], limits.min, limits.max)
    [ours] = qtool.run(
        path, {port["name"]: np.float32((stored - port["zero_point"]) * port["scale"])}, "--raw"
    ).values()
    steps = [[sample.reshape(port["shape"]).astype(port["type"])] for sample in stored]
    recurrent = model.about["state"] == "reset"
    theirs = np.stack([y for [y] in MICRO.call(embedded.invoke, path.read_bytes(), steps, reset=recurrent)])
    # Micro's LSTM takes its sigmoid and tanh from a table, which is worth two steps of an int8.
    # Its int16 softmax is one step from LiteRT's in about one value of 500.
    int16_softmax = scheme == "int16x8" and "SOFTMAX" in qtool("inspect", path).stdout
    slack = (limits.max + 1) // 64 if recurrent else int(int16_softmax)
    np.testing.assert_allclose(theirs.astype(int), ours.reshape(theirs.shape), rtol=0, atol=slack)
