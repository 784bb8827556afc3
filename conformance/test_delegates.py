"""What qtool foresees of XNNPACK and of the GPU accelerator, against both themselves."""

import json

import numpy as np
import pytest

from harness import delegates, litert, specimens
from harness.builder import Function, build, node, op
from harness.environments import MAIN, CrashError, RemoteError
from harness.measures import sqnr
from harness.tensors import const, tensor

needs_gpu = pytest.mark.skipif(not delegates.SOFTWARE_GPU.exists(), reason="chromium is not installed")
STEP = {"stride_w": 1, "stride_h": 1}


def f(*shape):
    return tensor("float32", *shape)


def q(*shape, scale=0.1, zero=0, dtype="int8"):
    return tensor(dtype, *shape, q=(scale, zero))


def side_by_side(cases):
    """One function that does the work of several cases or functions."""
    parts = [getattr(case, "main", case) for case in cases]
    inputs = list(dict.fromkeys(x for part in parts for x in part.inputs))
    return Function(inputs, [n for part in parts for n in part.nodes], [y for part in parts for y in part.outputs])


def expanded(stored, kind, x, *rest, **settings):
    """An op whose second operand comes through a DEQUANTIZE."""
    first = node("DEQUANTIZE", const(stored), out=f(*stored.shape))
    second = node(kind, x, first.outputs[0], *rest, **settings)
    return Function([x], [first, second], second.outputs)


def write(qtool, function, folder):
    """The accelerator looks at operator versions, which qtool sets."""
    (folder / "built.tflite").write_bytes(build(function))
    qtool("opt", folder / "built.tflite", "-o", folder / "written.tflite")
    return folder / "written.tflite"


def assert_xnnpack_foreseen(qtool, path):
    cost = qtool.json("inspect", path)["cost"]
    left, partitions = MAIN.call(delegates.left_by_xnnpack, path)
    assert [place["op"] for place in cost["off_accelerator"] or []] == [kind for _, kind in left]
    assert cost["partitions"] == partitions


def on_gpu(qtool, path):
    return json.loads(qtool("inspect", path, "--target", "gpu", "--json", status=None).stdout)


def assert_gpu_foreseen(qtool, path):
    report = on_gpu(qtool, path)
    lacks = {finding["op"] for finding in report["target"]["findings"] or []}
    real = MAIN.call(delegates.judge_on_gpu, path)
    assert lacks == real.lacks
    assert len(report["cost"]["off_accelerator"] or []) == real.left


@pytest.fixture(scope="module", params=["float32", "int8"])
def every_kind(qtool, request, tmp_path_factory):
    """One model with an op of each kind."""
    rows, dtype = specimens.coverage(qtool), request.param
    kinds = [kind for kind in specimens.KINDS if dtype == "float32" or rows[kind][dtype]]
    cases = [specimens.specimen(kind, dtype, same_scale=rows[kind]["same_scale"]).case for kind in kinds]
    return write(qtool, side_by_side(cases), tmp_path_factory.mktemp(dtype))


def test_xnnpack_kernels(qtool, every_kind):
    assert_xnnpack_foreseen(qtool, every_kind)


@needs_gpu
def test_gpu_kernels(qtool, every_kind):
    assert_gpu_foreseen(qtool, every_kind)


def xnnpack_cases():
    """Ops on either side of each condition."""
    x, bias = f(1, 4, 4, 2), const(f(2))
    for scale in 0.001, 0.1, 30, 200:
        yield op("ADD", q(4, scale=scale), q(4), out=q(4))
        yield op("MUL", q(4, scale=scale), q(4, scale=1), out=q(4))
        yield op("QUANTIZE", q(4, scale=scale), out=q(4))
        yield op("LEAKY_RELU", q(4, scale=scale), out=q(4), alpha=0.25)
    yield op("QUANTIZE", q(4), out=q(4, dtype="uint8"))
    yield op("ADD", *(q(4, dtype="int16") for _ in "ab"), out=q(4, dtype="int16"), pot_scale_int16=False)
    yield op("MAX_POOL_2D", x, out=f(1, 2, 2, 2), stride_w=3, stride_h=3, filter_width=2, filter_height=2)
    yield op("BATCH_MATMUL", q(2, 2), q(2, 2), out=q(2, 2))
    yield op("BATCH_MATMUL", f(2, 2), const(q(2, 2)), out=f(2, 2))
    for kind, shape in ("CONV_2D", (2, 1, 1, 2)), ("DEPTHWISE_CONV_2D", (1, 1, 1, 2)):
        options = STEP | ({} if kind == "CONV_2D" else {"depth_multiplier": 1})
        yield op(kind, x, const(q(*shape)), bias, out=x, **options)
        yield op(kind, x, f(*shape), bias, out=x, **options)
        for dtype in "int8", "int4":
            yield expanded(q(*shape, dtype=dtype), kind, f(*x.shape), bias, out=x, **options)
    for depth in 3, 4:
        yield op("FULLY_CONNECTED", f(1, depth), const(q(2, depth, dtype="int4")), None, out=f(1, 2))
    yield op("FULLY_CONNECTED", f(1, 2), f(2, 2), None, out=f(1, 2))
    yield op("CONV_2D", x, const(f(2, 1, 1, 2)), bias, out=x, fused_activation_function="TANH", **STEP)
    for value in f(2), tensor("int32", 2):
        handle = node("VAR_HANDLE", out=tensor("resource"), container="", shared_name=value.dtype)
        read = node("READ_VARIABLE", *handle.outputs, out=value)
        yield Function([value], [handle, node("ASSIGN_VARIABLE", *handle.outputs, value, out=[]), read], read.outputs)
    yield expanded(tensor("float16", 4), "POW", f(4), out=f(4))
    for count in 5, 6:
        yield op("CONCATENATION", *(f(1) for _ in range(count)), out=f(count))
        yield op("SPLIT", 0, f(count - 1), out=[f(1)] * (count - 1), num_splits=count - 1)
    yield op("SOFTMAX", f(1, 4), out=f(1, 4), beta=2.0)
    yield op("RESHAPE", f(2, 2), [-1], out=f(4))
    yield op("SLICE", f(4), [1], [-1], out=f(3))
    yield op("STRIDED_SLICE", f(4), [0], [4], [2], out=f(2))
    yield op("STRIDED_SLICE", f(2, 2), [0, 0], [1, 2], [1, 1], out=f(2), shrink_axis_mask=1)
    yield op("PAD", f(2), const([[1, 1]], "int64"), out=f(4))
    yield op("PRELU", f(1, 4), f(4), out=f(1, 4))


def test_xnnpack_conditions(qtool, tmp_path):
    assert_xnnpack_foreseen(qtool, write(qtool, side_by_side(xnnpack_cases()), tmp_path))


@pytest.mark.models("tiny-vit", "conv-variants")
@pytest.mark.parametrize("scheme", ["int8", "int4", "dynamic", "float16"])
def test_xnnpack_on_whole_models(qtool, model, scheme, tmp_path):
    data, path = model.write_samples("calibration", tmp_path, 2), tmp_path / "quantized.tflite"
    qtool("quantize", model.path, "--data", data, "--scheme", scheme, "--effort", "fast", "-o", path)
    assert_xnnpack_foreseen(qtool, path)


def gpu_cases():
    """Ops that each break one rule, and some that look as if they did. Those of one list differ in kind."""
    x, filters, sums = q(1, 4, 4, 2), const(q(2, 1, 1, 2, dtype="int4")), const(q(2, scale=0.01, dtype="int32"))
    same, pads = f(4), [[0, 0], [1, 1], [0, 0]]
    yield [
        op("RELU", f(1, 1, 1, 1, 2), out=f(1, 1, 1, 1, 2)),
        op("ARG_MAX", f(1, 4), 1, out=tensor("int64", 1), output_type="int64"),
        op("BATCH_MATMUL", const(f(1, 2, 2)), f(1, 2, 2), out=f(1, 2, 2)),
        op("SUB", same, same, out=same),
        op("MUL", f(1, 4), f(), out=f(1, 4)),
        op("CONV_2D", x, filters, sums, out=x, **STEP),
        op("DEPTHWISE_CONV_2D", x, const(q(1, 1, 1, 2, dtype="int4")), sums, out=x, depth_multiplier=1, **STEP),
        op("FULLY_CONNECTED", q(1, 2), const(q(2, 2, dtype="int4")), sums, out=q(1, 2)),
        op("GATHER", f(4, 2), [[1]], out=f(1, 1, 2)),
        op("STRIDED_SLICE", f(2, 2), [0, 0], [1, 2], [1, 1], out=f(2), shrink_axis_mask=1),
        op("PAD", f(1, 2), pads[:2], out=f(1, 4)),
        op("MIRROR_PAD", f(1, 2, 2), pads, out=f(1, 4, 2), mode="SYMMETRIC"),
        op("PRELU", f(1, 2, 2, 4), const(f(1)), out=f(1, 2, 2, 4)),
        op("SOFTMAX", f(1, 4), out=f(1, 4), beta=2.0),
        op("SELECT_V2", tensor("bool", 2, 4), f(2, 4), f(4), out=f(2, 4)),
        expanded(q(4), "ADD", f(1, 4), out=f(1, 4)),
    ]
    image, clamped = f(1, 4, 4, 2), STEP | {"fused_activation_function": "RELU"}
    yield [
        op("TRANSPOSE_CONV", list(image.shape), const(f(2, 1, 1, 2)), image, const(f(2)), out=image, **clamped),
        op("STRIDED_SLICE", f(4), [3], [0], [-1], out=f(3)),
        op("ADD", f(), f(), out=f()),
        op("GATHER", f(4, 2), const([1], "int64"), out=f(1, 2)),
        op("EMBEDDING_LOOKUP", tensor("int32", 2), const(q(4, 4)), out=f(2, 4)),
        op("FULLY_CONNECTED", q(1, 2, dtype="int16"), const(q(2, 2)), None, out=q(1, 2, dtype="int16")),
    ]


@needs_gpu
@pytest.mark.parametrize("cases", list(gpu_cases()))
def test_gpu_rules(qtool, cases, tmp_path):
    assert_gpu_foreseen(qtool, write(qtool, side_by_side(cases), tmp_path))


@needs_gpu
def test_gpu_stops_at_a_matrix_behind_dequantize(qtool, tmp_path):
    path = write(qtool, expanded(q(3, 4), "FULLY_CONNECTED", f(1, 4), None, out=f(1, 3)), tmp_path)
    assert [finding["refused"] for finding in on_gpu(qtool, path)["target"]["findings"]] == [True]
    with pytest.raises((RemoteError, CrashError)):
        MAIN.call(delegates.run_on_gpu, path, [np.ones((1, 4), np.float32)])


def assert_wholly_on_gpu(qtool, source, data, sample, scheme, folder):
    """The GPU keeps floats between its ops where the CPU rounds, so the two agree only roughly."""
    path = folder / "quantized.tflite"
    qtool("quantize", source, "--data", data, "--scheme", scheme, "--target", "gpu", "-o", path)
    assert not qtool.json("inspect", path, "--target", "gpu")["cost"]["off_accelerator"]
    [want] = MAIN.call(litert.invoke, path.read_bytes(), [[sample]])[0]
    [got] = MAIN.call(delegates.run_on_gpu, path, [sample])
    assert sqnr(want, got) > 20


@needs_gpu
@pytest.mark.models("tiny-vit")
def test_transformer_is_wholly_on_the_gpu(qtool, model, tmp_path):
    sample = model.samples("test", 1)["image"].reshape(MAIN.call(litert.describe_inputs, model.path)["image"][0])
    data = model.write_samples("calibration", tmp_path, 32)
    assert_wholly_on_gpu(qtool, model.path, data, sample, "int8", tmp_path)


@needs_gpu
@pytest.mark.parametrize("scheme", ["int8", "weight-only"])
def test_respelled_ops_are_on_the_gpu(qtool, scheme, tmp_path):
    x, nodes = f(1, 4, 4, 8), []

    def then(kind, *operands, shape, **options):
        nodes.append(node(kind, *operands, out=f(*shape), **options))
        return nodes[-1].outputs[0]

    clamped = STEP | {"fused_activation_function": "RELU"}
    y = then("TRANSPOSE_CONV", [1, 4, 4, 32], const(f(32, 1, 1, 8)), x, const(f(32)), shape=(1, 4, 4, 32), **clamped)
    y = then("STRIDED_SLICE", y, [0, -1, 0, 0], [1, 0, 4, 32], [1] * 4, shape=(1, 4, 32), shrink_axis_mask=2)
    y = then("GATHER", y, 2, shape=(1, 32), axis=1)
    y = then("PAD", y, [[0, 0], [16, 16]], shape=(1, 64))
    y = then("FULLY_CONNECTED", y, const(f(32, 64)), const(tensor("float32", 32, low=-99, high=99)), shape=(1, 32))
    nodes.append(node("SPLIT", 1, y, out=[f(1, 16)] * 2, num_splits=2))
    y = then("SQUEEZE", nodes[-1].outputs[1], shape=(16,), squeeze_dims=[0])
    source, data = write(qtool, Function([x], nodes, [y]), tmp_path), tmp_path / "data.npy"
    np.save(data, [x.values(seed).astype(np.float32) for seed in range(8)])
    assert_wholly_on_gpu(qtool, source, data, x.values(0), scheme, tmp_path)
