"""The ops that compute along axes: softmax, normalizations, reductions, scans, pools and bilinear resize."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from cases.arith import QUANTIZED, SPREADS, probabilities, spanning
from harness.builder import Case, op
from harness.tensors import const, given, tensor


def cases() -> Iterator[Case]:
    for group in (softmaxes, normalizations, reductions, scans, pools, resizes):
        yield from group()


def softmaxes() -> Iterator[Case]:
    for shape, beta in [((1,), 1.0), ((3, 5), 0.4), ((2, 2, 37), 1.0), ((2, 9), 30.0)]:
        yield op("SOFTMAX", tensor("float32", *shape), beta=beta)
        yield op("LOG_SOFTMAX", tensor("float32", *shape))
    yield op("SOFTMAX", given([[0.5, -1e9, -np.inf, 2.0], [-1e9] * 4]), beta=1.0)
    for dtype, (reach, beta), length in product(QUANTIZED, [(0.3, 1.0), (5.3, 0.7), (40, 1.0), (9e3, 1.0)], (3, 37)):
        x = spanning(dtype, reach, 4, length)
        if dtype != "int16" or reach < 100:
            yield op("SOFTMAX", x, out=probabilities(dtype), beta=beta)
        if dtype != "int16":
            yield op("SOFTMAX", x, out=tensor("int16", q=(1 / 65536, -32768)), beta=beta)
            yield op("LOG_SOFTMAX", x, out=spanning(dtype, 8, zero=127))
    yield op("SOFTMAX", given([7] * 511, "int8", q=(0.1, 0)), out=probabilities("int8"), beta=1.0)


def normalizations() -> Iterator[Case]:
    for dtype, shape in product(("float32", "int8", "uint8"), [(9, 1), (9, 3), (1, 2, 3, 37)]):
        yield op("L2_NORMALIZATION", spanning(dtype, 3, *shape), out=spanning(dtype, 1, zero=0))
    yield op("L2_NORMALIZATION", given([[0.0, 0.0], [1e-8, 0.0]]))
    yield op("L2_NORMALIZATION", given([[0, 0], [0, 1]], "int8", q=(0.1, 0)), out=spanning("int8", 1, zero=0))
    for radius, beta in [(0, 1.0), (2, 0.5), (20, 0.75)]:
        x = tensor("float32", 1, 2, 2, 9)
        yield op("LOCAL_RESPONSE_NORMALIZATION", x, radius=radius, bias=1.5, alpha=0.3, beta=beta, kernels="optimized")


def reductions() -> Iterator[Case]:
    shape = (2, 3, 2, 17)
    for axes, dtype in product([[], [0], [-1], [1, 2], [2, 1, 1], [0, 2], [1, 3], [0, 1, 2, 3]], ("float32", "int8")):
        for kind in ("MEAN", "REDUCE_MAX"):
            yield op(kind, spanning(dtype, 3, *shape), const(axes, "int32"), keep_dims=len(axes) % 2 == 0)
    for kind, dtypes in {
        "MEAN": "uint8 int16 int32 int64",
        "SUM": "float32 int8 uint8 int32 int64",
        "REDUCE_MAX": "uint8 int16 int32 int64",
        "REDUCE_MIN": "float32 int8 uint8 int16 int32 int64",
        "REDUCE_ANY": "bool",
        "REDUCE_ALL": "bool",
    }.items():
        for dtype, axis in product(dtypes.split(), (1, 3)):
            yield op(kind, spanning(dtype, 3, *shape), [axis])
    for kind, dtype, (reach, ratio) in product(("MEAN", "SUM"), QUANTIZED, SPREADS[1:3]):
        out = spanning(dtype, reach * ratio * (5 if kind == "SUM" else 1), zero=9)
        yield op(kind, spanning(dtype, reach, 7, 19), [0], out=out)
    for axes in ([1], [0, 2]):
        yield op("REDUCE_PROD", tensor("float32", 2, 3, 2), axes)
        for dtype in ("int32", "int64"):
            yield op("REDUCE_PROD", tensor(dtype, 2, 3, 2, low=-9, high=9), axes)
        for dtype in ("int8", "int16"):
            yield op("REDUCE_PROD", spanning(dtype, 1.3, 2, 3, 2, 5), axes, out=spanning(dtype, 0.9, zero=3))
    for kind in ("SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "MEAN"):
        yield op(kind, tensor("float32", 2, 0), [1])
        yield op(kind, tensor("float32"), [0])
    yield op("SUM", tensor("float32", 3, 4), given([-2]))


def scans() -> Iterator[Case]:
    for kind, dtype in product(("ARG_MAX", "ARG_MIN"), ("float32", "int8", "uint8", "int32", "bool")):
        x = tensor(dtype, 2, 5, 4, low=0, high=1 if dtype == "bool" else 3)
        yield op(kind, x, 1, out=tensor("int32"), output_type="INT32")
        yield op(kind, x, const([-1], "int64"), out=tensor("int64"), output_type="INT64")
    for dtype, axis, exclusive, reverse in product(
        ("float32", "int32", "int64"), (1, -1), (False, True), (False, True)
    ):
        yield op("CUMSUM", tensor(dtype, 2, 3, 4), axis, exclusive=exclusive, reverse=reverse)


def pools() -> Iterator[Case]:
    forms = [*product(("AVERAGE_POOL_2D", "MAX_POOL_2D"), ("float32", *QUANTIZED)), ("L2_POOL_2D", "float32")]
    for (kind, dtype), (shape, (height, width), (down, across), padding, activation) in product(
        forms,
        [
            ((1, 4, 3, 17), (2, 2), (2, 1), "VALID", "NONE"),
            ((2, 5, 6, 3), (3, 2), (2, 3), "SAME", "RELU"),
            ((1, 4, 9, 1), (2, 8), (1, 1), "SAME", "RELU_N1_TO_1"),
            ((1, 3, 3, 8), (3, 3), (3, 3), "VALID", "RELU6"),
            ((0, 2, 2, 1), (1, 1), (1, 1), "SAME", "NONE"),
            ((1, 3, 2, 2), (7, 6), (1, 4), "SAME", "NONE"),
        ],
    ):
        window = {"filter_height": height, "filter_width": width, "stride_h": down, "stride_w": across}
        yield op(kind, spanning(dtype, 7, *shape), padding=padding, fused_activation_function=activation, **window)


def resizes() -> Iterator[Case]:
    for dtype, (shape, size), mode in product(
        ("float32", *QUANTIZED),
        [((1, 2, 2, 9), [4, 3]), ((2, 5, 3, 1), [3, 7]), ((1, 1, 6, 2), [2, 1])],
        [{}, {"align_corners": True}, {"half_pixel_centers": True}],
    ):
        yield op("RESIZE_BILINEAR", spanning(dtype, 3, *shape), size, **mode)
