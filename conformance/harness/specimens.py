"""One ordinary use of each kind of op, in any activation type, to learn which runtimes have which kernels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert
from harness.builder import Case, build, op
from harness.environments import MAIN
from harness.litert import Array
from harness.tensors import Tensor, const, tensor
from harness.tool import Qtool

_IMAGE = (1, 4, 4, 4)
_QUANTIZATION = {"int8": (0.03, -3), "int16": (0.00012, 0)}
_FIXED_INT8 = {
    "SOFTMAX": (1 / 256, -128),
    "LOGISTIC": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (1 / 16, 127),
}
_WINDOW = {"stride_w": 1, "stride_h": 1, "padding": "SAME"}


@dataclass
class _Maker:
    """Makes operands of one activation type. Their real values are the same in every type, up to rounding."""

    dtype: str
    hybrid: bool
    random: np.random.RandomState = field(default_factory=lambda: np.random.RandomState(0))

    def x(self, *shape: int, low: float = -3, high: float = 3) -> Tensor:
        return self.real(self.random.uniform(low, high, shape or _IMAGE))

    def pair(self) -> list[Tensor]:
        """Two values that agree in a third of their elements. Quantized, they have different scales."""
        a, b = self.x(), self.x()
        if not a.q:
            return [a, replace(b, data=np.where(_MASK, a.values(0), b.values(0)))]
        half = a.values(0) // 2
        return [replace(a, data=2 * half, q=(0.25, 0)), replace(b, data=np.where(_MASK, half, b.values(0)), q=(0.5, 0))]

    def real(self, values: Any) -> Tensor:
        values, q = np.asarray(values), _QUANTIZATION.get(self.dtype)
        stored = np.round(values / q[0]) + q[1] if q else values > 0 if self.dtype == "bool" else values
        return Tensor(self.dtype, values.shape, q=q, data=np.asarray(stored).astype(self.dtype))

    def scalar(self, value: float) -> Tensor:
        return const(self.real(value))

    def weights(self, *shape: int, axis: int = 0) -> list[Tensor]:
        """Weights and a bias."""
        stored = np.random.RandomState(0).randint(-127, 128, shape)
        bias, scales = np.linspace(-1, 1, shape[axis]), np.full(shape[axis], 0.002)
        if self.dtype not in _QUANTIZATION and not self.hybrid:
            return [const(stored * 0.002, "float32"), const(bias, "float32")]
        weights = const(stored, "int8", q=(scales, 0), axis=axis)
        if self.hybrid:
            return [weights, const(bias, "float32")]
        scales = scales * _QUANTIZATION[self.dtype][0]
        return [weights, const(np.round(bias / scales), "int32" if self.dtype == "int8" else "int64", q=(scales, 0))]


_Recipe = Callable[[_Maker], list[Any]]
# The types of the outputs, where there is not just one of the activation type, which is None here.
_INT32, _BOOL, _TWO = {"outputs": ["int32"]}, {"outputs": ["bool"]}, {"outputs": [None, None]}
_PADS = [[0, 0], [1, 1], [1, 1], [0, 0]]
_MASK = np.arange(64).reshape(_IMAGE) % 3 == 0

# Kinds of op, their operands and their options.
_RECIPES: list[tuple[str, _Recipe, dict[str, Any]]] = [
    (
        "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH L2_NORMALIZATION LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 "
        "RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE",
        lambda m: [m.x()],
        {},
    ),
    ("LOG RSQRT SQRT", lambda m: [m.x(low=1)], {}),
    ("ADD SUB", lambda m: [m.x(), m.x()], {"pot_scale_int16": False}),
    ("ADD_N ATAN2 MAXIMUM MINIMUM MUL SQUARED_DIFFERENCE", lambda m: [m.x(), m.x()], {}),
    ("DIV FLOOR_DIV FLOOR_MOD POW", lambda m: [m.x(low=1), m.x(low=1)], {}),
    ("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", _Maker.pair, _BOOL),
    ("SOFTMAX", lambda m: [m.x()], {"beta": 1.0}),
    ("LEAKY_RELU", lambda m: [m.x()], {"alpha": 0.25}),
    ("PRELU", lambda m: [m.x(), const(m.x(1, 1, 4, low=0, high=1))], {}),
    ("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", lambda m: [m.x()], _WINDOW | {"filter_width": 2, "filter_height": 2}),
    ("MEAN SUM REDUCE_MAX REDUCE_MIN", lambda m: [m.x(), [1, 2]], {"keep_dims": True}),
    ("REDUCE_PROD", lambda m: [m.x(8, 2, low=1), [1]], {}),
    ("ARG_MAX ARG_MIN", lambda m: [m.x(), 3], _INT32 | {"output_type": "int32"}),
    ("CUMSUM", lambda m: [m.x(), 3], {}),
    ("TOPK_V2", lambda m: [m.x(), 2], {"outputs": [None, "int32"]}),
    ("CONV_2D", lambda m: [m.x(), *m.weights(4, 3, 3, 4)], _WINDOW),
    ("DEPTHWISE_CONV_2D", lambda m: [m.x(), *m.weights(1, 3, 3, 4, axis=3)], _WINDOW | {"depth_multiplier": 1}),
    ("FULLY_CONNECTED", lambda m: [m.x(1, 8), *m.weights(4, 8)], {}),
    ("TRANSPOSE_CONV", lambda m: [list(_IMAGE), (w := m.weights(4, 3, 3, 4))[0], m.x(), w[1]], _WINDOW),
    ("BATCH_MATMUL", lambda m: [m.x(), m.x()], {}),
    ("RESHAPE", lambda m: [m.x(), [1, 16, 4]], {}),
    ("SQUEEZE", lambda m: [m.x()], {"squeeze_dims": [0]}),
    ("EXPAND_DIMS", lambda m: [m.x(4, 4), 0], {}),
    ("SHAPE", lambda m: [m.x()], _INT32 | {"out_type": "int32"}),
    ("RANK", lambda m: [m.x()], _INT32),
    ("TRANSPOSE", lambda m: [m.x(), [0, 2, 1, 3]], {}),
    ("CONCATENATION", lambda m: [m.x(), m.x()], {"axis": 3}),
    ("PACK", lambda m: [m.x(4, 4), m.x(4, 4)], {"values_count": 2}),
    ("UNPACK", lambda m: [m.x(2, 4, 4)], _TWO | {"num": 2}),
    ("SPLIT", lambda m: [3, m.x()], _TWO | {"num_splits": 2}),
    ("SPLIT_V", lambda m: [m.x(), [1, 3], 3], _TWO | {"num_splits": 2}),
    ("SLICE", lambda m: [m.x(), [0, 1, 1, 0], [1, 2, 2, 4]], {}),
    ("STRIDED_SLICE", lambda m: [m.x(), [0, 1, 1, 0], [1, 3, 3, 4], [1, 1, 1, 1]], {}),
    ("DYNAMIC_UPDATE_SLICE", lambda m: [m.x(), m.x(1, 2, 2, 4), [0, 1, 1, 0]], {}),
    ("PAD MIRROR_PAD", lambda m: [m.x(), _PADS], {}),
    ("PADV2", lambda m: [m.x(), _PADS, m.scalar(1)], {}),
    ("DILATE", lambda m: [m.x(), [1, 2, 2, 1], m.scalar(1)], {}),
    ("TILE", lambda m: [m.x(), [1, 2, 1, 1]], {}),
    ("BROADCAST_TO", lambda m: [m.x(1, 4), [3, 4]], {}),
    ("FILL", lambda m: [[2, 3], m.real(1)], {}),
    ("REVERSE_V2", lambda m: [m.x(), [1]], {}),
    ("REVERSE_SEQUENCE", lambda m: [m.x(), [3]], {"seq_dim": 1}),
    ("SPACE_TO_DEPTH DEPTH_TO_SPACE", lambda m: [m.x()], {"block_size": 2}),
    ("SPACE_TO_BATCH_ND", lambda m: [m.x(), [2, 2], [[1, 1], [0, 0]]], {}),
    ("BATCH_TO_SPACE_ND", lambda m: [m.x(4, 2, 2, 4), [2, 2], [[0, 0], [0, 0]]], {}),
    ("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", lambda m: [m.x(), [8, 8]], {}),
    ("SELECT SELECT_V2", lambda m: [_MASK.tolist(), m.x(), m.x()], {}),
    ("GATHER", lambda m: [m.x(4, 4), [2, 0]], {}),
    ("GATHER_ND", lambda m: [m.x(4, 4), [[2], [0]]], {}),
    ("EMBEDDING_LOOKUP", lambda m: [[2, 0], m.x(4, 4)], {}),
    ("ONE_HOT", lambda m: [[2, 0], 4, m.real(1), m.real(0)], {"axis": -1}),
    ("SPARSE_TO_DENSE", lambda m: [[0, 2], [4], m.x(2), m.scalar(0)], {}),
    ("SCATTER_ND", lambda m: [[[2], [0]], m.x(2), [4]], {}),
    ("MATRIX_DIAG", lambda m: [m.x(4)], {}),
    ("MATRIX_SET_DIAG", lambda m: [m.x(4, 4), m.x(4)], {}),
]
_BY_KIND = {kind: (recipe, options) for kinds, recipe, options in _RECIPES for kind in kinds.split()}
KINDS = sorted(_BY_KIND)
LAYERS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"]


@dataclass
class Specimen:
    """A one-op model with its output shapes declared, and the real values that it should give."""

    case: Case
    wanted: list[Array]

    @property
    def inputs(self) -> list[Array]:
        return self.case.inputs()[0]

    def write(self, qtool: Qtool, folder: Path) -> Path:
        """Saves the model as qtool writes it, with its operator version."""
        (folder / "built.tflite").write_bytes(build(self.case.main))
        qtool("opt", folder / "built.tflite", "-o", folder / "written.tflite")
        return folder / "written.tflite"

    def is_right(self, outputs: list[Array]) -> bool:
        """Allows errors of 3% of the largest value, or 0.04: a few steps."""
        got = [_real(t, values) for t, values in zip(self.case.main.outputs, outputs, strict=True)]
        return all(
            a.shape == b.shape and np.abs(a - b).max() <= max(0.04, 0.03 * np.abs(b).max())
            for a, b in zip(got, self.wanted, strict=True)
        )


@cache
def coverage(qtool: Qtool) -> dict[str, Any]:
    """The rows of `qtool ops`, by kind."""
    return {row["op"]: row for row in qtool.json("ops")["ops"]}


def specimen(kind: str, dtype: str, *, same_scale: bool, hybrid: bool = False) -> Specimen:
    """Unless same_scale is set, a quantized output gets parameters of its own, which the kernel must then obey."""
    recipe, options = _BY_KIND[kind]
    operands, options = recipe(_Maker(dtype, hybrid)), dict(options)
    types = options.pop("outputs", [None])
    twin = op(kind, *map(_as_float, operands), out=[tensor(t or "float32") for t in types], **options)
    wanted = [np.asarray(y, np.float64) for y in MAIN.call(litert.invoke, build(twin.main), twin.inputs())[0]]
    if dtype in ("int32", "int64"):
        wanted = [np.trunc(y) for y in wanted]
    q = [_output(kind, t or dtype, y, same_scale) for t, y in zip(types, wanted, strict=True)]
    outputs = [tensor(t or dtype, *y.shape, q=q[i]) for i, (t, y) in enumerate(zip(types, wanted, strict=True))]
    return Specimen(op(kind, *operands, out=outputs, **options), wanted)


def _as_float(operand: Any) -> Any:
    """Sizes, indices and conditions are plain lists, and stay as they are."""
    if not isinstance(operand, Tensor):
        return operand
    return replace(operand, dtype="float32", q=None, data=_real(operand, operand.values(0)).astype(np.float32))


def _real(t: Tensor, stored: Array) -> Array:
    scale, zero_point = t.q or (1, 0)
    return np.asarray((stored.astype(np.float64) - zero_point) * np.max(scale))  # A specimen's channels have one scale.


def _output(kind: str, dtype: str, wanted: Array, same_scale: bool) -> tuple[float, int] | None:
    if same_scale or dtype not in _QUANTIZATION:
        return _QUANTIZATION.get(dtype)
    if kind in _FIXED_INT8:
        return _FIXED_INT8[kind] if dtype == "int8" else (2.0**-15, 0)
    largest = max(float(np.abs(wanted).max()), 1)
    return (largest / 110, 5) if dtype == "int8" else (largest / 30000, 0)
