"""Arithmetic, activations and conversions, and what is refused of these and of the ops in reductions.py."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from harness.builder import Case, op
from harness.environments import MAIN, TENSORFLOW
from harness.tensors import Tensor, const, given, tensor

QUANTIZED = ("int8", "uint8", "int16")
ACTIVATIONS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
BROADCASTS = [
    ((3, 37), (37,)),
    ((3, 1), (3, 37)),
    ((), (41,)),
    ((), ()),
    ((2, 1, 3, 1), (1, 4, 1, 5)),
    ((2, 3, 1, 2, 1), (3, 2, 2, 3)),
]
# The range of an input and the ratio of the output's to it.
SPREADS = [(3.1, 1.0), (7.7, 0.43), (0.37, 2.9), (21.0, 0.81)]


def cases() -> Iterator[Case]:
    groups = (arithmetic, quantized_arithmetic, comparisons, float_functions, quantized_functions, quantizations, casts)
    for group in (*groups, refusals, drawn_scales):
        yield from group()


def spanning(dtype: str, reach: float, *shape: int, zero: int = -5, **fields: Any) -> Tensor:
    """A tensor whose real values reach about this far from 0. The zero point is given as for int8."""
    if dtype not in QUANTIZED:
        return tensor(dtype, *shape, **fields)
    q = (reach / 32768, 0) if dtype == "int16" else (reach / 128, zero + 128 * (dtype == "uint8"))
    return tensor(dtype, *shape, q=q, **fields)


def sweep(dtype: str, reach: float, zero: int = -5, least: int | None = None) -> Tensor:
    """Every byte, or as many int16 values, in order."""
    limits = np.iinfo(dtype)
    values = np.linspace(limits.min if least is None else least, limits.max, 256).round()
    return given(values, dtype, q=spanning(dtype, reach, zero=zero).q)


def arithmetic() -> Iterator[Case]:
    for (a, b), dtype in product(BROADCASTS, ("float32", "int32", "int8")):
        yield op("SUB", spanning(dtype, 3, *a), spanning(dtype, 2, *b))
    for a, b in [((0, 3), (1, 3)), ((2, 1100), (2, 1)), ((400, 3), (3,)), ((2, 1100), (1100,))]:
        yield op("SUB", tensor("float32", *a), tensor("float32", *b))
    for kind, activation in product(("ADD", "SUB", "MUL", "DIV"), ACTIVATIONS):
        x, y = tensor("int32", 19, low=-20, high=20), tensor("int32", 19, low=1, high=4)
        yield op(kind, x, y, fused_activation_function=activation)
        yield op(kind, tensor("float32", 19), tensor("float32", 19), fused_activation_function=activation)
    for kind, dtypes in {
        "ADD": "int16 int64",
        "SUB": "int64",
        "MUL": "int16 int64",
        "MAXIMUM": "float32 int8 uint8 int16 int32 int64",
        "MINIMUM": "float32 int8 uint8 int16 int32 int64",
        "SQUARED_DIFFERENCE": "float32 int32",
        "BITWISE_XOR": "int8 uint8 int16 uint16 int32 uint32",
        "LOGICAL_AND": "bool",
        "LOGICAL_OR": "bool",
        "PRELU": "float32",
    }.items():
        for dtype in dtypes.split():
            small = {"low": -99, "high": 99} if dtype == "int16" else {}
            yield op(kind, tensor(dtype, 3, 7, **small), tensor(dtype, 7, **small))
    for dtype in ("int8", "uint8", "int16", "uint16", "int32", "uint32"):
        yield op("RIGHT_SHIFT", tensor(dtype, 3, 7), given([0, 1, 3, 7, 8, 40, 0 if "u" in dtype else -2], dtype))
    for kind, dtype in [
        *product(("FLOOR_DIV", "FLOOR_MOD"), ("float32", "int8", "int16", "int32")),
        ("FLOOR_MOD", "int64"),
    ]:
        yield op(kind, given([[-7], [-6], [0], [6], [7]], dtype), given([-3, -1, 2, 7], dtype))
    for dtype in ("float32", "float64"):
        yield op("ATAN2", tensor(dtype, 19), tensor(dtype, 19))
    for exponent in (0.0, 1.0, 2.0, 3.0, 8.0, -2.0):
        yield op("POW", tensor("float32", 19), exponent)
    yield op("POW", tensor("float32", 3, 3, low=0.1), [2.0, 0.5, -1.3])
    yield op("POW", tensor("int32", 19, low=-5, high=5), tensor("int32", 19, low=0, high=9))
    for dtype, count in product(("float32", "int32"), (2, 4)):
        yield op("ADD_N", *(tensor(dtype, 2, 9) for _ in range(count)))


def quantized_arithmetic() -> Iterator[Case]:
    for kind, dtype in product(("ADD", "SUB", "MUL"), QUANTIZED):
        for (reach, ratio), activation in zip(SPREADS, ACTIVATIONS, strict=True):
            a, b = spanning(dtype, reach, 5, 41), spanning(dtype, 2.3, 41, zero=17)
            yield op(kind, a, b, out=spanning(dtype, 2 * reach * ratio, zero=-40), fused_activation_function=activation)
        yield op(kind, spanning(dtype, 3, 99), spanning(dtype, 6, 99), out=spanning(dtype, 12))  # many ties
    for kind, dtype in product(("SUB", "MUL"), QUANTIZED):
        single, x = const(spanning(dtype, 2.3, 1, 1)), sweep(dtype, 3)
        yield op(kind, x, single, out=spanning(dtype, 4))
        yield op(kind, single, x, out=spanning(dtype, 4))
    for judge in (MAIN, TENSORFLOW):  # They work out the multiplier in different precisions.
        x = given(np.arange(24200, 24400), "int16", q=(0.000731, 0))
        yield op(
            "MUL",
            x,
            given(np.arange(301, 331)[:, None], "int16", q=(0.0123, 0)),
            out=spanning("int16", 93),
            judge=judge,
        )
    for kind, reaches, shifts in product(("ADD", "SUB"), ((8, 1), (2, 8)), (True, False)):
        a, b = (spanning("int16", reach, 99) for reach in reaches)
        yield op(kind, a, b, out=spanning("int16", 8), pot_scale_int16=shifts)
    for reach, ratio in SPREADS:
        a, b = spanning("int8", reach, 5, 41), spanning("int8", 2.3, 5, 1, zero=17)
        yield op("SQUARED_DIFFERENCE", a, b, out=spanning("int8", (reach + 2) ** 2 * ratio, zero=-128))
    for dtype, (reach, ratio) in product(QUANTIZED, SPREADS[:2]):
        slopes = const(spanning("uint8" if dtype == "uint8" else "int8", 0.8, 1, 13))
        yield op("PRELU", spanning(dtype, reach, 2, 5, 13), slopes, out=spanning(dtype, reach * ratio, zero=-30))
    for dtype, activation, sign in product(QUANTIZED, ACTIVATIONS[:2], (1, -1)):
        divisor = spanning(dtype, 2.3, zero=0)
        steps = sign * np.array([30, 47, 64, 127]) * (200 if dtype == "int16" else 1)
        b = given(steps + 128 * (dtype == "uint8"), dtype, q=divisor.q)
        yield op("DIV", spanning(dtype, 3, 20, 4), b, out=spanning(dtype, 0.9), fused_activation_function=activation)


def comparisons() -> Iterator[Case]:
    out = tensor("bool")
    for kind in COMPARISONS:
        yield op(kind, given([[-1.5], [0.0], [np.nan], [np.inf]]), given([-1.5, -0.0, np.nan, np.inf]), out=out)
        for dtype in ("int32", "int64"):
            yield op(kind, given([[-1], [0], [7]], dtype), given([-1, 0, 7], dtype), out=out)
        for dtype, reach in product(QUANTIZED, (0.2, 6)):
            middle = {"low": 118, "high": 128} if dtype == "uint8" else {"low": -10, "high": 0}
            a, b = spanning(dtype, reach, 9, 1, **middle), spanning(dtype, reach / 2, 9, **middle)
            if dtype != "int16" or not kind.startswith("GREATER"):
                yield op(kind, a, b, out=out)
    for kind, dtype in product(COMPARISONS[:2], ("bool", "string")):
        yield op(kind, tensor(dtype, 5, 1), tensor(dtype, 7), out=out)


def float_functions() -> Iterator[Case]:
    values = np.concatenate([np.linspace(-9, 9, 37), [-80, -30, -1e-4, 1e-4, 0.3, 30, 80]])
    x, positive = given(values, "float32"), given(np.abs(values) + 1e-6, "float32")
    rectifiers = ("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "HARD_SWISH")
    for kind in (*rectifiers, "LOGISTIC", "TANH", "EXP", "ABS", "NEG", "SIGN", "SQUARE", "SIN", "COS", "FLOOR"):
        yield op(kind, x)
    for kind in ("ELU", "CEIL", "ROUND"):
        yield op(kind, x, kernels="optimized")
    for kind in ("LOG", "SQRT", "RSQRT"):
        yield op(kind, positive)
    for alpha in (0.2, -0.5, 3.0):
        yield op("LEAKY_RELU", x, alpha=alpha)
    for approximate in (False, True):
        yield op("GELU", x, approximate=approximate)
    for kind, dtypes in {"ABS": "int16 int32", "NEG": "int8 int16 int32 int64", "SIGN": "float64 int32"}.items():
        for dtype in dtypes.split():
            yield op(kind, given([-100, -1, 0, 1, 100], dtype))
    yield op("LOGICAL_NOT", tensor("bool", 9))


def quantized_functions() -> Iterator[Case]:
    forms: list[tuple[str, str, dict[str, Any]]] = [
        ("RELU", "int8 uint8 int16", {}),
        ("RELU6", "int8 uint8 int16", {}),
        ("RELU_0_TO_1", "int8 uint8", {}),
        ("RELU_N1_TO_1", "int8 uint8", {}),
        ("LEAKY_RELU", "int8 uint8 int16", {"alpha": 0.21}),
        ("LEAKY_RELU", "int8", {"alpha": -0.5}),
        ("HARD_SWISH", "int8 uint8", {}),
        ("GELU", "int8 uint8 int16", {"approximate": False}),
        ("GELU", "int8 int16", {"approximate": True}),
        ("ELU", "int8", {"kernels": "optimized"}),
        ("ABS", "int8 int16", {}),
        ("LOG", "int8 int16", {}),
    ]
    for (kind, dtypes, settings), (reach, ratio) in product(forms, SPREADS):
        for dtype in dtypes.split():
            yield op(kind, sweep(dtype, reach), out=spanning(dtype, reach * ratio, zero=-31), **settings)
    for reach in (0.05, 1.5, 300):
        yield op("HARD_SWISH", sweep("int8", reach, zero=90), out=spanning("int8", reach))
    for dtype, (reach, ratio) in product(("int8", "int16"), SPREADS):
        yield op("EXP", sweep(dtype, min(reach, 8)), out=spanning(dtype, 40 * ratio, zero=-128))
        for kind in ("SQRT", "RSQRT"):
            x = sweep(dtype, reach, zero=-128, least=0 if dtype == "int16" else None)
            yield op(kind, x, out=spanning(dtype, 2 * ratio, zero=-128))
    for dtype, reach in product(QUANTIZED, (0.37, 4, 7.7, 8, 16, 21)):
        yield op("LOGISTIC", sweep(dtype, reach), out=probabilities(dtype))
        yield op("TANH", sweep(dtype, reach), out=spanning(dtype, 1, zero=0))
    for kind in ("LOGISTIC", "TANH"):
        yield op(
            kind, given(np.arange(-32768, 32768), "int16", q=(1 / 2900, 0)), out=probabilities("int16"), recorded=False
        )


def probabilities(dtype: str) -> Tensor:
    return spanning(dtype, 1 if dtype == "int16" else 0.5, zero=-128)


def quantizations() -> Iterator[Case]:
    ties = given(np.arange(-40, 41) / 8, "float32")
    channels = ([0.02, 0.05, 0.011], [0, 1, 1])
    for dtype in QUANTIZED:
        yield op("QUANTIZE", ties, out=spanning(dtype, 32 * (256 if dtype == "int16" else 1)))
        yield op("QUANTIZE", tensor("float32", 3, 19), out=spanning(dtype, 2.2))
        yield op("QUANTIZE", tensor("float32", 2, 3, 5), out=tensor(dtype, 2, 3, 5, q=channels, axis=1))
        yield op("DEQUANTIZE", spanning(dtype, 2.2, 3, 19), out=tensor("float32"))
    for source, target, ratio in product(QUANTIZED, QUANTIZED, (1, 0.43, 2)):
        if (source, target) != ("int16", "uint8"):
            yield op("QUANTIZE", sweep(source, 3), out=spanning(target, 3 * ratio))
    for dtype in ("int8", "int16"):
        yield op("QUANTIZE", tensor("int32", 19, q=(1e-4, 0)), out=spanning(dtype, 3))
    yield op("QUANTIZE", spanning("int16", 3, 19), out=tensor("int32", q=(1e-6, 0)))
    for dtype, axis in product(("int8", "uint8", "int4", "int2"), (0, 1)):
        yield op("DEQUANTIZE", const(tensor(dtype, 3, 3, q=channels, axis=axis)), out=tensor("float32"))
    for x in (tensor("float16", 19), tensor("int4", 19, q=(0.3, 0))):
        yield op("DEQUANTIZE", const(x), out=tensor("float32"))
    for low, high, bits in [(-1.0, 2.1, 8), (0.3, 2.0, 4), (-2.5, -0.5, 16)]:
        yield op("FAKE_QUANT", tensor("float32", 41), min=low, max=high, num_bits=bits)


def casts() -> Iterator[Case]:
    integers = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")
    dtypes = ("bool", *integers, "float16", "float32", "float64", "complex64")
    for source, target in product(dtypes, dtypes):
        yield op("CAST", tensor(source, 7), out=tensor(target))
    for target in ("int8", "uint8", "int32", "int64", "bool"):
        yield op("CAST", given([np.nan, np.inf, -np.inf, 3e9, -3e9, 1e19, -0.9, 255.5]), out=tensor(target))
    yield op("CAST", given([2**53 + 1, -(2**40) - 3], "int64"), out=tensor("int32"))
    yield op("CAST", const(tensor("int4", 7)), out=tensor("float32"))
    yield op("CAST", tensor("int32", 2100), out=tensor("float32"))


def drawn_scales() -> Iterator[Case]:
    """Many scales and zero points, for roundings that few values show. These are too many to record."""
    random = np.random.RandomState(0)

    def drawn(dtype: str, *shape: int, reach: float = 4) -> Tensor:
        return spanning(dtype, reach * 2 ** random.uniform(-3, 3), *shape, zero=random.randint(-128, 128))

    def far(t: Tensor) -> Tensor:
        """LiteRT's DIV gives noise for a quotient near 0, where it shifts by more than 31 bits."""
        return replace(t, q=(t.q[0] if t.q else 1, 0), low=np.iinfo(t.dtype).max // 3)

    for dtype in ["int8", "int16"] * 8:
        x, y = drawn(dtype, 8, 256), drawn(dtype)
        drawn_cases = [
            *(op(kind, x, drawn(dtype, 8, 1), out=y) for kind in ("ADD", "SUB", "MUL")),
            *(op(kind, x, out=y) for kind in ("RELU6", "GELU", "LOG", "ABS", "QUANTIZE")),
            op("EXP", drawn(dtype, 2048, reach=1), out=y),
            op("LEAKY_RELU", x, out=y, alpha=random.uniform(-1, 1)),
            op("PRELU", x, drawn("int8", 256, reach=0.3), out=y),
            op("DIV", far(drawn(dtype, 2048)), far(drawn(dtype, 2048)), out=drawn(dtype, reach=1)),
            op("LOGISTIC", x, out=probabilities(dtype)),
            op("TANH", x, out=spanning(dtype, 1, zero=0)),
            op("SOFTMAX", x, out=probabilities(dtype), beta=1.0),
            op("MEAN", drawn(dtype, random.randint(2, 99), 99), [0], out=drawn(dtype, reach=1)),
            op("RESIZE_BILINEAR", drawn(dtype, 1, 7, 9, 8), random.randint(1, 40, 2).tolist(), half_pixel_centers=True),
            *(op(kind, sweep(dtype, 2 ** random.uniform(-3, 5), 0, 0), out=y) for kind in ("SQRT", "RSQRT")),
        ]
        older = [c for c in drawn_cases if c.name in ("ADD", "MUL", "RELU6", "ABS", "SOFTMAX", "EXP", "RSQRT", "MEAN")]
        drawn_cases += [replace(case, judge=TENSORFLOW) for case in older]
        if dtype == "int8":
            drawn_cases += [
                op("HARD_SWISH", x, out=y),
                op("SQUARED_DIFFERENCE", x, drawn(dtype, 8, 1), out=drawn(dtype, reach=100)),
                op("LOG_SOFTMAX", x, out=spanning(dtype, 8, zero=127)),
                op("L2_NORMALIZATION", drawn(dtype, 256, 5), out=spanning(dtype, 1, zero=0)),
            ]
        yield from (replace(case, recorded=False) for case in drawn_cases)


def refusals() -> Iterator[Case]:
    """Models that make LiteRT report an error, or stop the process."""
    x, floats, image = spanning("int8", 3, 4), tensor("float32", 2, 3), tensor("float32", 1, 2, 2, 1)
    for kind, dtype, ratio in [("ADD", "int8", 2**19), ("ADD", "int16", 2**14 + 99), ("SUB", "int8", 2**19)]:
        a = spanning(dtype, 3, 4)
        yield op(kind, a, a, out=spanning(dtype, 3 / ratio), fails="LiteRT cannot compute")
    yield op("ADD", spanning("int16", 1, 4), spanning("int16", 2, 4), out=spanning("int16", 4), fails="pot_scale_int16")
    yield op("SQUARED_DIFFERENCE", x, x, out=spanning("int8", 1e-5), fails="LiteRT cannot compute")
    yield op("LESS", replace(x, q=(1.0, 0)), x, out=tensor("bool"), fails="LiteRT cannot compute")
    yield op("SOFTMAX", x, out=probabilities("int8"), beta=0.0, fails="beta times the input scale")
    flat = given([7] * 512, "int8", q=(0.1, 0))
    yield op("SOFTMAX", flat, out=probabilities("int8"), beta=1.0, fails="the sum of the exponentials")
    yield op("SOFTMAX", tensor("float32"), beta=1.0, fails="want rank 1")
    for kind in ("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "LOGISTIC"):
        yield op(kind, x, fails="the output has scale")
    yield op("TANH", spanning("int16", 3, 4), fails="the output has scale")
    yield op("HARD_SWISH", x, out=spanning("int8", 0.01), fails="want less than 128")
    yield op("REDUCE_MAX", x, [0], out=spanning("int8", 2), fails="want the input's")
    for kind, dtype in product(("SQRT", "RSQRT"), ("int8", "int16")):
        yield op(kind, given([3, -9], dtype, q=(0.1, 0)), fails="element 1 of operand 0 is negative")
    for kind in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        yield op(kind, given([1, 2]), given([1, 0]), fails="element 1 of operand 1 is zero")
    yield op("DIV", x, given([-5], "int8", q=x.q), fails="is zero")
    yield op("POW", given([2]), given([-1]), fails="is negative")
    yield op("ADD", floats, tensor("float32", 2), fails="do not broadcast")
    yield op("ADD", floats, tensor("int32", 3), fails="no kernel")
    yield op("SIN", x, fails="no kernel")
    yield op("ADD_N", floats, tensor("float32", 3), fails="want all alike")
    yield op("MEAN", floats, [2], fails="out of range")
    yield op("ARG_MAX", floats, [0, 1], out=tensor("int32"), output_type="INT32", fails="want one")
    yield op("MAX_POOL_2D", image, filter_height=1, filter_width=1, stride_h=0, stride_w=1, fails="stride_h is 0")
    yield op("MAX_POOL_2D", floats, filter_height=1, filter_width=1, stride_h=1, stride_w=1, fails="want rank 4")
    yield op("RESIZE_BILINEAR", image, [0, 2], fails="want a positive height")
    yield op("RESIZE_BILINEAR", image, [2, 2], align_corners=True, half_pixel_centers=True, fails="at most one")
