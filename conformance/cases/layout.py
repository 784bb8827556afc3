"""The ops that rearrange values. Each runs once in every type, and over its options in float32."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

from harness.builder import Case, Function, node, op
from harness.tensors import Tensor, const, given, tensor

QUANTIZED: dict[str, Any] = {"int8": (0.1, -3), "uint8": (0.1, 120), "int16": (0.01, 0)}
NUMBERS = "float32 int8 uint8 int16 int32 int64"


def typed(dtype: str, *shape: int) -> Tensor:
    return tensor(dtype, *shape, q=QUANTIZED.get(dtype))


def real(*shape: int) -> Tensor:
    return tensor("float32", *shape)


def cases() -> Iterator[Case]:
    for group in (_reshapes, _joins, _splits, _slices, _strided_slices, _pads, _permutations, _repeats, _blocks):
        yield from group()
    yield from _packed()


def _reshapes() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool string float16 complex64".split():
        x = typed(dtype, 2, 1, 3)
        yield op("RESHAPE", x, [3, -1])
        yield op("SQUEEZE", x)
        yield op("EXPAND_DIMS", x, 2)
        yield op("SHAPE", x, out=tensor("int32"), out_type="INT32")
    yield op("RESHAPE", real(2, 3), new_shape=[-1, 2])
    yield op("RESHAPE", real(1, 1), new_shape=[0])
    yield op("RESHAPE", real(2, 3), given([6, 1]))
    yield op("RESHAPE", real(0, 3), [-1, 3])
    yield op("RESHAPE", real(4, 0), [2, 0, -1])
    yield op("RESHAPE", real(2, 3), [4, -1], fails="cannot become")
    yield op("RESHAPE", real(2, 3), [-1, -1], fails="cannot become")
    yield op("SQUEEZE", real(1, 2, 1, 1), squeeze_dims=[0, -1])
    yield op("SQUEEZE", real(1, 2), squeeze_dims=[1], fails="want 1")
    yield op("EXPAND_DIMS", real(2, 3), given([-1], "int64"))
    yield op("EXPAND_DIMS", real(), 0)
    yield op("SHAPE", real(2, 0, 3), out=tensor("int64"), out_type="INT64")
    yield op("RANK", real(2, 1, 3), out=tensor("int32"))
    for dtype in ("int32", "int64"):
        yield op("BROADCAST_ARGS", given([2, 1, 4], dtype), given([3, 1], dtype))
    for source, target in (("float32", "int32"), ("uint32", "uint8"), ("int16", "uint32")):
        yield op("BITCAST", tensor(source, 3, 2), out=tensor(target))


def _joins() -> Iterator[Case]:
    for dtype in f"{NUMBERS} uint32".split():
        yield op("CONCATENATION", typed(dtype, 2, 3), typed(dtype, 2, 1), axis=1)
        yield op("PACK", typed(dtype, 2, 3), typed(dtype, 2, 3), axis=1, values_count=2)
    yield op("CONCATENATION", tensor("bool", 3), tensor("bool", 2))
    for axis in (0, 1, -1):
        yield op("CONCATENATION", real(2, 3, 2), const(real(2, 3, 2)), real(2, 3, 2), axis=axis)
        yield op("PACK", real(2, 3), real(2, 3), real(2, 3), axis=axis, values_count=3)
    yield op("PACK", real(), real(), values_count=2)
    yield op("CONCATENATION", real(2, 0), real(2, 3), axis=1)
    yield op("CONCATENATION", real(2, 3), real(3, 3), axis=1, fails="apart from axis 1")
    parts = tensor("uint8", 2, 40, q=(0.13, 7)), tensor("uint8", 2, 30, q=(0.31, 200))
    yield op("CONCATENATION", *parts, axis=1, out=tensor("uint8", q=(0.2, 128)))


def _splits() -> Iterator[Case]:
    for dtype in NUMBERS.split():
        yield op("SPLIT", 1, typed(dtype, 2, 4), out=[typed(dtype)] * 2, num_splits=2)
        yield op("SPLIT_V", typed(dtype, 2, 4), [1, 3], 1, out=2, num_splits=2)
    for dtype in ("float32", "int8", "uint8", "int16", "int32", "bool"):
        yield op("UNPACK", typed(dtype, 2, 3), out=3, num=3, axis=1)
    for axis in (0, -1):
        yield op("SPLIT", axis, real(3, 2, 6), out=[real()] * 3, num_splits=3)
        yield op("UNPACK", real(2, 3, 2), out=2, num=2, axis=axis)
    yield op("SPLIT_V", real(5, 2), given([2, -1, 0], "int64"), -2, out=3, num_splits=3)
    yield op("SPLIT", 0, real(5), out=[real()] * 2, num_splits=2, fails="does not split")
    yield op("SPLIT_V", real(5), [2, 2], 0, out=2, num_splits=2, fails="does not split")


def _slices() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool string".split():
        yield op("SLICE", typed(dtype, 3, 4), [1, 1], [-1, 2])
    yield op("SLICE", real(2, 3, 2, 2, 3), given([1, 0, 0, 1, 1], "int64"), given([1, 2, 2, 1, -1], "int64"))
    yield op("SLICE", real(3, 2), [3, 0], [0, 2])
    yield op("SLICE", real(3), [2], [2], fails="does not fit")
    for dtype in ("float32", "int8", "int32", "int64", "bool"):
        yield op("DYNAMIC_UPDATE_SLICE", typed(dtype, 3, 4), typed(dtype, 2, 2), given([1, 1]))
    yield op("DYNAMIC_UPDATE_SLICE", real(3, 4), real(2, 3), given([-1, 9], "int64"))


def _strided_slices() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool string uint32".split():
        yield op("STRIDED_SLICE", typed(dtype, 3, 4), [0, 3], [3, 0], [2, -1])
    for begin, end, step in product((-9, -2, 1, 9), (-9, -1, 3), (1, 2, -1, -3)):
        yield op("STRIDED_SLICE", real(6), [begin], [end], [step])
    masks: list[dict[str, Any]] = [
        {"begin_mask": 5},
        {"end_mask": 6},
        {"shrink_axis_mask": 2},
        {"shrink_axis_mask": 3, "begin_mask": 1},
        {"ellipsis_mask": 2},
        {"ellipsis_mask": 1, "shrink_axis_mask": 2},
        {"new_axis_mask": 2},
        {"new_axis_mask": 1, "ellipsis_mask": 2},
    ]
    for mask in masks:
        yield op("STRIDED_SLICE", real(2, 3, 2, 4), [1, -2, -1], [2, 3, 0], [1, 1, -1], **mask)
    yield op("STRIDED_SLICE", real(3, 5), given([1, 2]), [2, 2], [1, 1], offset=True)
    yield op("STRIDED_SLICE", real(4), [0], [4], [0], fails="stride is 0")


def _pads() -> Iterator[Case]:
    for dtype in NUMBERS.split():
        x = typed(dtype, 1, 2, 3, 2)
        yield op("PAD", x, [[0, 0], [1, 0], [1, 2], [0, 0]])
        yield op("PADV2", x, [[0, 1], [0, 0], [0, 0], [2, 1]], typed(dtype, 1))
        yield op("MIRROR_PAD", typed(dtype, 2, 3), [[1, 0], [2, 1]], mode="REFLECT")
        yield op("DILATE", typed(dtype, 2, 3), [2, 3], typed(dtype))
    yield op("PAD", real(3), given([[2, 1]], "int64"))
    yield op("PAD", real(1, 2, 1, 2, 2), [[0, 0], [1, 1], [0, 1], [0, 0], [1, 0]])
    yield op("PAD", real(0, 2), [[1, 1], [0, 0]])
    yield op("PAD", real(3), [[-1, 1]], fails="want sizes from 0")
    for mode in ("REFLECT", "SYMMETRIC"):
        yield op("MIRROR_PAD", real(2, 3, 4, 2), given([[0, 1], [2, 1], [1, 3], [0, 0]], "int64"), mode=mode)
    yield op("MIRROR_PAD", real(3), [[3, 3]], mode="SYMMETRIC")


def _permutations() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool".split():
        yield op("TRANSPOSE", typed(dtype, 2, 3, 4), [2, 0, 1])
        yield op("REVERSE_V2", typed(dtype, 2, 3), [1])
    for order in permutations(range(4)):
        yield op("TRANSPOSE", tensor("int8", 2, 3, 2, 5), list(order))
    yield op("TRANSPOSE", real(2, 1, 2, 3, 1, 2), [5, 0, -3, 1, 4, 2])
    yield op("TRANSPOSE", tensor("int8", 70, 9), given([1, 0]))
    yield op("TRANSPOSE", real(2, 3), [0, 2], fails="out of range")
    yield op("REVERSE_V2", real(2, 3, 2), [0, 1])
    yield op("REVERSE_V2", real(2, 3, 2), given([-1]))
    for dtype in ("float32", "uint8", "int16", "int32", "int64"):
        yield op("REVERSE_SEQUENCE", typed(dtype, 3, 4, 2), given([4, 1, 3]), batch_dim=0, seq_dim=1)
    yield op("REVERSE_SEQUENCE", real(4, 2, 3), given([2, 0, 4], "int64"), batch_dim=2, seq_dim=0)
    yield op("REVERSE_SEQUENCE", real(1, 2), given([3]), batch_dim=0, seq_dim=1, fails="want at most 2")


def _repeats() -> Iterator[Case]:
    for dtype in ("float32", "int8", "uint8", "int32", "int64", "bool", "string"):
        yield op("TILE", typed(dtype, 2, 3), [2, 2])
    yield op("TILE", real(2, 1, 2), given([1, 3, 2], "int64"))
    yield op("TILE", real(2, 2), [0, 2])
    for dtype in f"{NUMBERS} bool".split():
        yield op("BROADCAST_TO", typed(dtype, 3, 1), [2, 3, 2])
    yield op("BROADCAST_TO", real(), given([2, 9], "int64"))
    yield op("BROADCAST_TO", real(3), [2, 2], fails="does not broadcast")
    for dtype in ("float32", "int8", "int16", "int32", "int64", "bool", "string", "float16"):
        yield op("FILL", given([2, 3]), typed(dtype), out=typed(dtype))
    yield op("FILL", given([-1]), 0.0, out=real(), fails="want sizes from 0")
    for dtype in ("float32", "int32", "int64"):
        yield op("ZEROS_LIKE", typed(dtype, 2, 3))
        for operands in ((2, 11, 3), (5, -4, -2), (3, 3, 1)):
            yield op("RANGE", *(given(operand, dtype) for operand in operands))
    yield op("RANGE", given(0.1), 2.0, 0.1, tolerance=0)
    yield op("RANGE", given(1), 5, 0, fails="do not lead")
    yield op("RANGE", given(1), 5, -1, fails="do not lead")
    for dtype in ("float32", "int8", "uint8", "int16"):
        yield op("RESIZE_NEAREST_NEIGHBOR", typed(dtype, 2, 2, 3, 2), [4, 6])
    for size, corners, half in product(([7, 2], [1, 12], [3, 9]), (False, True), (False, True)):
        image = typed("int8", 1, 4, 5, 1)
        yield op("RESIZE_NEAREST_NEIGHBOR", image, given(size), align_corners=corners, half_pixel_centers=half)


def _blocks() -> Iterator[Case]:
    for dtype in ("float32", "int8", "uint8", "int32", "int64"):
        yield op("SPACE_TO_DEPTH", typed(dtype, 2, 2, 4, 2), block_size=2)
        yield op("DEPTH_TO_SPACE", typed(dtype, 2, 2, 1, 8), block_size=2)
    yield op("SPACE_TO_DEPTH", real(1, 3, 6, 1), block_size=3)
    yield op("DEPTH_TO_SPACE", real(1, 1, 2, 9), block_size=3)
    yield op("DEPTH_TO_SPACE", real(1, 1, 2, 6), block_size=2, fails="whole blocks")
    for dtype in NUMBERS.split():
        yield op("SPACE_TO_BATCH_ND", typed(dtype, 2, 3, 4, 2), [2, 3], [[1, 0], [1, 1]])
        yield op("BATCH_TO_SPACE_ND", typed(dtype, 12, 2, 1, 2), [2, 3], [[1, 0], [0, 1]])
    yield op("SPACE_TO_BATCH_ND", real(1, 5, 2), given([3]), given([[0, 1]]))
    yield op("BATCH_TO_SPACE_ND", real(3, 2, 2), given([3]), given([[0, 1]]))
    yield op("SPACE_TO_BATCH_ND", real(1, 5, 2), [3], [[0, 0]], fails="not made of blocks")


def _packed() -> Iterator[Case]:
    """LiteRT's Python interface takes and gives no int4, so these move a constant and then dequantize it."""
    table = const(tensor("int4", 4, 6, q=(0.5, 0)))
    moves: dict[str, list[Any]] = {
        "GATHER": [given([3, 0, 1])],
        "TRANSPOSE": [given([1, 0])],
        "SLICE": [given([1, 1]), [3, 3]],
    }
    for kind, (varying, *others) in moves.items():
        move = node(kind, table, varying, *others)
        widen = node("DEQUANTIZE", *move.outputs, out=real())
        yield Case(Function([varying], [move, widen], widen.outputs))
