"""Convolutions, dense layers and batched products."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.builder import Case, op
from harness.environments import MAIN, TENSORFLOW
from harness.tensors import Tensor, const, given, tensor

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Form:
    """A mix of types. The gain moves the output's scale from one that just holds a typical sum."""

    x: str
    weights: str
    bias: str
    per_channel: bool = False
    gain: float = 1

    def operands(self, x: Shape, weights: Shape, axis: int) -> tuple[Tensor, Tensor, Tensor, dict[str, Any]]:
        """Returns the input, the weights, the bias and the settings of `op`."""
        channels = weights[axis]
        settings: dict[str, Any] = {"tolerance": 1e-4}
        w = const(tensor(self.weights, *weights))
        if self.weights != "float32":
            scales = [0.011 + 0.0013 * (c % 7) for c in range(channels if self.per_channel else 1)]
            w = replace(w, q=(scales, 121 if self.weights == "uint8" else 0), axis=axis)
        if self.x == "float32":
            return tensor("float32", *x), w, const(tensor("float32", channels)), settings
        assert w.q
        x_scale, x_zero, out_zero = {"int8": (0.023, -9, 5), "uint8": (0.023, 140, 99), "int16": (1e-4, 0, 0)}[self.x]
        largest = {"int4": 8, "int16": 32768}.get(self.weights, 128)
        out_scale = x_scale * 0.015 * largest * math.sqrt(math.prod(weights) / channels) / self.gain
        settings["out"] = tensor(self.x, q=(out_scale, out_zero))
        bias = const(tensor(self.bias, channels, q=([x_scale * s for s in w.q[0]], 0), low=-9000, high=9000))
        if self.x == "int16" and self.bias == "int32":
            settings["quantized_bias_type"] = "int32"
        return tensor(self.x, *x, q=(x_scale, x_zero)), w, bias, settings


FLOAT = Form("float32", "float32", "float32")
INT8 = Form("int8", "int8", "int32", per_channel=True)
INT8_WHOLE = replace(INT8, per_channel=False)
INT8_LOUD = replace(INT8, gain=400)  # a multiplier over one half
INT4 = replace(INT8, weights="int4")
UINT8 = Form("uint8", "uint8", "int32")
INT16 = Form("int16", "int8", "int64", per_channel=True)
INT16_SHORT = replace(INT16, bias="int32")
HYBRID = replace(FLOAT, weights="int8", per_channel=True)
HYBRID_WHOLE = replace(HYBRID, per_channel=False)
HYBRID4 = replace(HYBRID, weights="int4")

ACTIVATIONS = ("NONE", "RELU", "NONE", "RELU6", "RELU_N1_TO_1")


def _window(padding: str, stride: Shape = (1, 1), dilation: Shape = ()) -> dict[str, Any]:
    strides = {f"stride_{axis}": step for axis, step in zip("whd", reversed(stride), strict=False)}
    dilations = {f"dilation_{axis}_factor": step for axis, step in zip("whd", reversed(dilation), strict=False)}
    return {"padding": padding, **strides, **dilations}


Geometry = tuple[Shape, Shape, dict[str, Any]]


def _grid(every: list[Form], some: list[Form], geometries: list[Geometry]) -> Iterator[tuple[Form, Geometry, str]]:
    """The common forms meet every geometry, and the others the first three."""
    pairs = [*itertools.product(every, geometries), *itertools.product(some, geometries[:3])]
    for (form, geometry), activation in zip(pairs, itertools.cycle(ACTIVATIONS)):
        yield form, geometry, activation


def _convolutions() -> Iterator[Case]:
    plain: list[Geometry] = [
        ((2, 5, 6, 3), (17, 3, 3, 3), _window("SAME", (2, 1))),
        ((1, 4, 5, 6), (9, 1, 1, 6), _window("VALID")),
        ((1, 3, 2, 5), (5, 3, 2, 5), _window("VALID")),
        ((1, 7, 8, 2), (3, 2, 3, 2), _window("SAME", (1, 1), (2, 3))),
        ((1, 9, 8, 1), (8, 3, 2, 1), _window("VALID", (3, 2), (2, 1))),
        ((1, 2, 3, 4), (2, 5, 5, 4), _window("SAME", (1, 2), (4, 1))),
        ((1, 4, 4, 6), (6, 2, 2, 2), _window("SAME")),
        ((1, 3, 4, 4), (20, 1, 3, 2), _window("VALID")),
    ]
    rare = [INT8_WHOLE, INT8_LOUD, INT4, UINT8, INT16_SHORT, HYBRID_WHOLE, HYBRID4]
    depthwise: list[Geometry] = [
        ((2, 5, 4, 9), (1, 3, 3, 9), _window("SAME")),
        ((1, 6, 7, 3), (1, 5, 5, 3), _window("SAME", (2, 2))),
        ((1, 4, 5, 2), (1, 2, 3, 6), _window("VALID")),
        ((1, 5, 5, 19), (1, 3, 3, 19), _window("VALID", (2, 1))),
        ((1, 6, 6, 8), (1, 3, 2, 8), _window("SAME", (1, 1), (2, 2))),
        ((1, 5, 4, 1), (1, 4, 2, 10), _window("SAME", (2, 2))),
    ]
    for kind, axis, grid in (
        ("CONV_2D", 0, _grid([FLOAT, INT8, INT16, HYBRID], rare, plain)),
        ("DEPTHWISE_CONV_2D", 3, _grid([FLOAT, INT8, INT16, HYBRID], rare[:4], depthwise)),
    ):
        for form, (x, weights, window), activation in grid:
            *operands, settings = form.operands(x, weights, axis)
            if axis:
                settings["depth_multiplier"] = weights[3] // x[3]
            yield op(kind, *operands, fused_activation_function=activation, **window, **settings)
    for form in FLOAT, INT8:
        x_, w, bias, settings = form.operands((1, 4, 4, 3), (9, 2, 2, 3), 0)
        computed = replace(w, constant=False), replace(bias, constant=False)
        yield op("CONV_2D", x_, *computed, steps=2, **_window("SAME"), **settings)


def _transposed() -> Iterator[Case]:
    geometries: list[Geometry] = [
        ((2, 3, 3, 3), (9, 3, 3, 3), {"size": (6, 5), **_window("SAME", (2, 2))}),
        ((1, 2, 3, 4), (2, 2, 2, 4), {"size": (4, 7), **_window("VALID", (2, 2))}),
        ((1, 3, 2, 2), (3, 4, 3, 2), {"size": (6, 4), **_window("VALID")}),
        ((1, 3, 2, 2), (8, 1, 2, 2), {"size": (8, 6), **_window("SAME", (3, 3))}),
        ((1, 1, 4, 5), (1, 1, 6, 5), {"size": (1, 16), **_window("SAME", (1, 4))}),
    ]
    for form, (x, weights, window), activation in _grid([FLOAT, INT8, INT16], [UINT8, INT16_SHORT, HYBRID], geometries):
        x_, w, bias, settings = form.operands(x, weights, 0)
        settings |= window
        shape = [x[0], *settings.pop("size"), weights[0]]
        biases = [bias] if len(set(weights)) > 1 and weights[0] != 3 else []
        yield op(
            "TRANSPOSE_CONV", shape, w, x_, *biases, fused_activation_function=activation, **{"out": x_} | settings
        )
    for padding, kernel, size in (1, 2, (6, 8)), (1, 4, (6, 8)), (2, 3, (7, 9)):
        *operands, settings = FLOAT.operands((1, 3, 4, 3), (2, kernel, kernel, 3), 0)
        settings |= {"out": tensor("float32", 1, *size, 2), "custom_options": struct.pack("<3i", padding, 2, 2)}
        yield op("Convolution2DTransposeBias", *operands, kernels="xnnpack", **settings)


def _volumes() -> Iterator[Case]:
    for window, size in (
        (_window("SAME", (1, 1, 1)), (3, 4, 3)),
        (_window("SAME", (2, 1, 2)), (6, 4, 5)),
        (_window("VALID", (1, 2, 1)), (4, 9, 4)),
        (_window("VALID", (1, 1, 2), (2, 1, 2)), (5, 6, 7)),
        (_window("SAME", (2, 2, 1), (3, 2, 1)), (5, 8, 3)),
    ):
        *operands, settings = FLOAT.operands((2, *size, 2), (2, 3, 2, 2, 3), 4)
        yield op("CONV_3D", *operands, fused_activation_function="RELU6", **window, **settings)
        x, w, bias, settings = FLOAT.operands((1, 3, 4, 3, 3), (2, 3, 2, 2, 3), 3)
        yield op("CONV_3D_TRANSPOSE", [1, *size, 2], w, x, bias, out=tensor("float32"), **window, **settings)


def _dense() -> Iterator[Case]:
    geometries: list[Geometry] = [
        ((1, 37), (9, 37), {}),
        ((7, 5), (18, 5), {}),
        ((2, 2, 6), (3, 6), {"keep_num_dims": True}),
        ((1, 3, 4), (8, 6), {}),
        ((3, 300), (2, 300), {}),
    ]
    rare = [INT8_WHOLE, INT8_LOUD, INT4, UINT8, replace(INT16, per_channel=False), INT16_SHORT]
    for form, (x, weights, options), activation in _grid([FLOAT, INT8, INT16], rare, geometries):
        *operands, settings = form.operands(x, weights, 0)
        for judge in [MAIN] if form in (FLOAT, INT4) else [MAIN, TENSORFLOW]:
            yield op(
                "FULLY_CONNECTED", *operands, fused_activation_function=activation, judge=judge, **options, **settings
            )
    for form, (x, weights, options), activation in _grid([], [HYBRID, HYBRID_WHOLE, HYBRID4], geometries):
        *operands, settings = form.operands(x, weights, 0)
        for asymmetric in False, True:
            settings |= {"asymmetric_quantize_inputs": asymmetric, "fused_activation_function": activation}
            yield op("FULLY_CONNECTED", *operands, **options, **settings)
    for form, rows, judge in itertools.product([FLOAT, INT8_WHOLE], [1, 5], [MAIN, TENSORFLOW]):
        x_, w, _, settings = form.operands((rows, 21), (10, 21), 0)
        computed = replace(w, constant=False, q=w.q and (w.q[0], -17))
        yield op("FULLY_CONNECTED", x_, computed, None, steps=2, judge=judge, **settings)
    for rows in 1, 4:
        blocks = const(tensor("float16", 9, 3, low=0.01, high=0.1)), 32
        w = const(tensor("int4", 9, 96), blocks=blocks)
        bias = const(tensor("float32", 9))
        yield op("FULLY_CONNECTED", tensor("float32", rows, 96), w, bias, kernels="optimized", tolerance=1e-4)
    yield op("FULLY_CONNECTED", tensor("float32", 2, 4), _sparse(), const(tensor("float32", 3)))


def _sparse() -> Tensor:
    rows = schema.DimensionMetadataT(format=schema.DimensionType.DENSE, denseSize=3)
    columns = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT(values=[0, 2, 2, 5]),
        arrayIndicesType=schema.SparseIndexVector.Int32Vector,
        arrayIndices=schema.Int32VectorT(values=[0, 3, 0, 1, 2]),
    )
    sparsity = schema.SparsityParametersT(traversalOrder=[0, 1], dimMetadata=[rows, columns])
    return const([1.5, -2, 3, 0.25, -1], shape=(3, 4), extra={"sparsity": sparsity})


def _batched() -> Iterator[Case]:
    forms = [FLOAT, INT8_WHOLE, Form("int16", "int16", "int64"), replace(INT16, per_channel=False), HYBRID_WHOLE]
    sizes: list[tuple[Shape, Shape, int]] = [((2,), (2,), 4), ((2, 1), (3,), 1), ((), (1, 2), 3)]
    for i, (form, adj_x, adj_y) in enumerate(itertools.product(forms, [False, True], [False, True])):
        for x_outer, w_outer, rows in sizes[i % 3], sizes[(i + 1) % 3]:
            x, weights = (7, rows) if adj_x else (rows, 7), (9, 7) if adj_y else (7, 9)
            a, b, _, settings = form.operands((*x_outer, *x), (*w_outer, *weights), len(w_outer) + (not adj_y))
            b = replace(b, constant=rows != 4, q=(0.011, 11) if form is INT8_WHOLE else b.q)
            asymmetric = form is HYBRID_WHOLE and adj_x != adj_y
            yield op("BATCH_MATMUL", a, b, adj_x=adj_x, adj_y=adj_y, asymmetric_quantize_inputs=asymmetric, **settings)
    a, b, _, _ = INT8_WHOLE.operands((2, 3, 5), (5, 4), 1)
    yield op("BATCH_MATMUL", a, b, out=tensor("int32"))


def _long_sums() -> Iterator[Case]:
    """Sums of int16 that pass 32 bits."""
    x = given(np.full((1, 1, 3, 700), -32768), "int16", q=(1e-4, 0))
    w = const(np.full((2, 1, 1, 700), [[[[127]]], [[[-120]]]]), "int8", q=(0.01, 0))
    out = tensor("int16", q=(0.1, 0))
    yield op(
        "CONV_2D", x, w, const([2**33, -5], "int64", q=(1e-6, 0)), out=replace(out, q=(0.5, 0)), **_window("VALID")
    )
    b = const(np.full((700, 2), [32767, -32768]), "int16", q=(1e-4, 0))
    yield op("BATCH_MATMUL", x, b, out=replace(out, q=(0.3, 0)))


def cases() -> Iterator[Case]:
    for family in _convolutions, _transposed, _volumes, _dense, _batched, _long_sums:
        yield from family()
