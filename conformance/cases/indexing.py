"""The layout family's ops that look values up, scatter, select, sort or draw them."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from cases.layout import NUMBERS, real, typed
from harness.builder import Case, op
from harness.tensors import Tensor, const, given, tensor


def cases() -> Iterator[Case]:
    for group in (_gathers, _embeddings, _scatters, _selections, _orders, _sparse, _spectra, _draws):
        yield from group()


def _gathers() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool".split():
        yield op("GATHER", typed(dtype, 4, 3), given([[3, 0], [1, 3]]))
        yield op("GATHER_ND", typed(dtype, 3, 2, 2), given([[2, 1], [0, 0]]))
    yield op("GATHER", tensor("string", 4), given([3, 0, 3]))
    yield op("GATHER_ND", tensor("string", 2, 2), given([[1, 0], [0, 1]]))
    for dtype in ("int16", "int32", "int64"):
        yield op("GATHER", real(2, 3, 4), given([3, 1, 1], dtype), axis=-1)
        yield op("GATHER_ND", real(3, 2), given([[[2]], [[0]]], dtype))
    yield op("GATHER", real(3, 2), given(2))
    yield op("GATHER", real(3, 2), tensor("int32", 0))
    for axis, batch_dims in ((1, 1), (2, 1), (2, -1), (3, 2)):
        yield op("GATHER", real(2, 2, 3, 2), tensor("int32", 2, 2, 3, low=0, high=1), axis=axis, batch_dims=batch_dims)
    for index in (-1, 3):
        yield op("GATHER", real(3, 2), given([index]), fails="out of range")
        yield op("GATHER_ND", real(3, 2), given([[index, 0]]), fails="out of range")


def _embeddings() -> Iterator[Case]:
    ids = given([2, 0, 2])
    for dtype in ("float32", "int8", "int32"):
        yield op("EMBEDDING_LOOKUP", ids, const(typed(dtype, 3, 2, 2)), out=typed(dtype))
    for dtype, scales in product(("int8", "uint8", "int4", "int2"), (0.3, [0.1, 0.2, 0.7])):
        yield op("EMBEDDING_LOOKUP", ids, const(tensor(dtype, 3, 8, q=(scales, 0))), out=real())
    block_scales = const(tensor("float16", 3, 2, low=0.1, high=1))
    yield op("EMBEDDING_LOOKUP", ids, const(tensor("int4", 3, 64, blocks=(block_scales, 32))), out=real())
    yield op("EMBEDDING_LOOKUP", given([3]), const(real(3, 2)), out=real(), fails="out of range")
    entries, table = (given([[0, 0, 0], [0, 0, 2], [1, 0, 0], [1, 1, 1]]), [2, 2, 3]), const(real(3, 2))
    weights = given([0.5, 2.0, 1.5, 0.25])
    for combiner in ("SUM", "MEAN", "SQRTN"):
        yield op(
            "EMBEDDING_LOOKUP_SPARSE", given([2, 0, 1, 2]), *entries, weights, table, out=real(), combiner=combiner
        )
    yield op("EMBEDDING_LOOKUP_SPARSE", given([2, 0, 1, 3]), *entries, weights, table, out=real(), fails="out of range")


def _scatters() -> Iterator[Case]:
    for dtype in ("float32", "int8", "uint8", "int32", "int64", "bool"):
        yield op("SCATTER_ND", given([[2], [0], [2]]), tensor(dtype, 3, 2), [4, 2], out=tensor(dtype))
        yield op("ONE_HOT", given([2, -1, 0, 3]), 3, typed(dtype), typed(dtype), out=typed(dtype), axis=-1)
    yield op("SCATTER_ND", given([[[1, 2]], [[0, 0]]]), real(2, 1), given([2, 3]), out=real())
    yield op("SCATTER_ND", given([[4]]), real(1), [4], out=real(), fails="out of range")
    for axis in (0, 1):
        yield op("ONE_HOT", given([[1, 0, 2], [2, 2, 1]], "int64"), given(3), 1.0, 0.0, out=real(), axis=axis)
    for dtype in ("float32", "int8", "uint8", "int32", "int64"):
        x = typed(dtype)
        yield op("SPARSE_TO_DENSE", given([[0, 1], [2, 0]]), [3, 2], typed(dtype, 2), x, out=x)
    yield op("SPARSE_TO_DENSE", given([1, 3], "int64"), given([5], "int64"), 2.0, 0.5, out=real())
    yield op("SPARSE_TO_DENSE", given(2), [4], 2.0, 0.0, out=real())
    for dtype in ("float32", "int32"):
        yield op("SEGMENT_SUM", tensor(dtype, 4, 2), given([0, 0, 1, 2]))
        for kind in ("SUM", "PROD", "MAX", "MIN"):
            yield op(f"UNSORTED_SEGMENT_{kind}", tensor(dtype, 2, 2, 3), given([[2, 0], [-1, 2]]), 4)
    yield op("SEGMENT_SUM", real(2), given([1, 0]), fails="not sorted")
    yield op("UNSORTED_SEGMENT_SUM", real(2), given([0, 2]), 2, fails="out of range")
    for dtype in NUMBERS.split():
        yield op("MATRIX_DIAG", typed(dtype, 2, 3))
        yield op("MATRIX_SET_DIAG", typed(dtype, 2, 3, 3), typed(dtype, 2, 3))
    yield op("MATRIX_SET_DIAG", real(2, 4), real(2))
    yield op("MATRIX_SET_DIAG", real(4, 2), real(2))


def _selections() -> Iterator[Case]:
    for dtype in f"{NUMBERS} bool".split():
        x = typed(dtype)
        yield op("SELECT", tensor("bool", 2, 3), typed(dtype, 2, 3), typed(dtype, 2, 3), out=x)
        yield op("SELECT_V2", tensor("bool", 3, 1), typed(dtype, 2, 1, 2), typed(dtype), out=x)
    for kind, condition in product(("SELECT", "SELECT_V2"), ([True, False, False], True)):
        yield op(kind, given(condition), real(3, 3), real(3, 3), out=real())
    for dtype in ("bool", "int8", "uint8", "int32", "int64", "uint32"):
        yield op("WHERE", tensor(dtype, 2, 3, 2, low=0, high=1), out=tensor("int64"), steps=2)
    yield op("WHERE", given([0.0, -0.0, 1e-30, -2.0]), out=tensor("int64"))
    yield op("WHERE", given([[False, False]]), out=tensor("int64"))


def _orders() -> Iterator[Case]:
    for dtype in NUMBERS.split():
        yield op("TOPK_V2", typed(dtype, 2, 9), 3, out=[typed(dtype), tensor("int32")])
        few = tensor(dtype, 9, low=0, high=4) if dtype != "float32" else given([1.5, 0.0, 1.5, -0.0, 2.0])
        yield op("UNIQUE", few, out=[tensor(dtype), tensor("int32")], idx_out_type="INT32", steps=2)
    for k in (0, 1, 7, 40):
        yield op("TOPK_V2", tensor("int8", 40, low=0, high=5), given(k), out=[tensor("int8"), tensor("int32")])
    yield op("TOPK_V2", real(2, 1, 5), given(2, "int16"), out=[real(), tensor("int16")])
    yield op("TOPK_V2", real(3), 4, out=[real(), tensor("int32")], fails="want at most")
    yield op("UNIQUE", given([4, 4, 1]), out=[tensor("int32"), tensor("int64")], idx_out_type="INT64")
    for dtype in ("float32", "float64", "int32", "int64"):
        yield op("BUCKETIZE", given([[-5, 0, 1], [2, 3, 9]], dtype), out=tensor("int32"), boundaries=[0, 1.5, 3])


def _sparse() -> Iterator[Case]:
    for dtype in ("float32", "float16", "int8"):
        yield op("DENSIFY", _compressed(dtype, (3, 4), [0, 1], [], [3, ([0, 2, 2, 3], [0, 3, 1])], 3))
    yield op("DENSIFY", _compressed("float32", (3, 4), [1, 0], [], [([0, 2], [1, 3]), ([0, 1, 3], [2, 0, 1])], 3))
    yield op("DENSIFY", _compressed("float32", (2, 8), [0, 1, 2], [1], [2, ([0, 1, 3], [1, 0, 1]), 4], 12))
    yield op("DENSIFY", _compressed("float32", (4, 6), [0, 1, 2, 3], [0, 1], [2, ([0, 1, 2], [1, 0]), 2, 3], 12))


def _compressed(
    dtype: str,
    shape: tuple[int, ...],
    order: list[int],
    block_map: list[int],
    levels: list[int | tuple[list[int], list[int]]],
    stored: int,
) -> Tensor:
    """A sparse constant. A level is a dense size, or segments and indices."""
    vector = schema.SparseIndexVector.Int32Vector
    dimensions = [
        schema.DimensionMetadataT(schema.DimensionType.DENSE, level)
        if isinstance(level, int)
        else schema.DimensionMetadataT(
            schema.DimensionType.SPARSE_CSR,
            0,
            vector,
            schema.Int32VectorT(level[0]),
            vector,
            schema.Int32VectorT(level[1]),
        )
        for level in levels
    ]
    sparsity = schema.SparsityParametersT(order, block_map or None, dimensions)
    return const(np.arange(1, stored + 1).astype(dtype), shape=shape, extra={"sparsity": sparsity})


def _spectra() -> Iterator[Case]:
    for shape, lengths in (((4, 4), [4, 4]), ((2, 1, 10), [1, 16]), ((2, 5, 3), [2, 8]), ((3, 9), [4, 2])):
        yield op("RFFT2D", real(*shape), lengths, out=tensor("complex64"))
    yield op("RFFT2D", real(4, 6), [4, 6], out=tensor("complex64"), fails="powers of two")
    for kind in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield op(kind, tensor("complex64", 2, 3), out=real())
        yield op(kind, tensor("complex128", 3), out=tensor("float64"))


def _draws() -> Iterator[Case]:
    for seed, seed2 in ((7, 0), (2**40 + 1, -5)):
        yield op("RANDOM_UNIFORM", [3, 3], out=real(), seed=seed, seed2=seed2, tolerance=0)
        yield op("RANDOM_STANDARD_NORMAL", given([2, 5]), out=real(), seed=seed, seed2=seed2)
    for dtype in ("int32", "int64"):
        logits = given([[0.5, -1.0, 1.0], [-np.inf, 2.0, 2.5]])
        yield op("MULTINOMIAL", logits, 9, out=tensor(dtype), seed=3, seed2=4)
