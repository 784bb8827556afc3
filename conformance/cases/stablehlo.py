"""The StableHLO ops that LiteRT has kernels for. Results have their shapes declared, as converters write them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from random import Random
from typing import Any

from harness.builder import Case, Function, node, op
from harness.tensors import Tensor, const, given, tensor

INF = float("inf")
NEUTRAL = {"ADD": 0.0, "MULTIPLY": 1.0, "MAXIMUM": -INF, "MINIMUM": INF}


def combining(kind: str, dtype: str = "float32") -> Function:
    """With no kind, the second operand replaces the first."""
    a, b = tensor(dtype), tensor(dtype)
    nodes = [node(kind, a, b)] if kind else []
    return Function([a, b], nodes, nodes[0].outputs if kind else [b])


def elementwise() -> Iterator[Case]:
    for kind, dtype in product(NEUTRAL, ("float32", "float64", "int8", "uint16", "int32", "int64", "bool")):
        x = tensor(dtype, 2, 3, **({} if dtype == "bool" else {"low": 0 if dtype[0] == "u" else -9, "high": 9}))
        yield op(f"STABLEHLO_{kind}", x, replace(x), out=x)
    for dtype in "bool", "int8", "int32":
        yield op("STABLEHLO_AND", x := tensor(dtype, 2, 5), replace(x), out=x)
    for dtype in "int8", "int16", "int32":
        yield op("STABLEHLO_SHIFT_LEFT", x := tensor(dtype, 7), tensor(dtype, 7, low=0, high=7), out=x)


def pad(x: Tensor, value: Any, low: list[int], high: list[int], gaps: list[int]) -> Case:
    shape = [a + b + n + (n - 1) * gap for n, a, b, gap in zip(x.shape, low, high, gaps, strict=True)]
    options: dict[str, Any] = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": gaps}
    return op("STABLEHLO_PAD", x, value, out=tensor(x.dtype, *shape), **options)


def pads() -> Iterator[Case]:
    for dtype, value in ("float32", 0.0), ("float32", given(1.5)), ("int32", -7), ("int8", const(3, "int8")):
        x = tensor(dtype, 4, 5)
        yield pad(x, value, [1, 0], [2, 3], [0, 0])
        yield pad(x, value, [0, 0], [0, 0], [2, 1])
        yield pad(x, value, [-1, 2], [1, -2], [0, 0])
        yield pad(x, value, [-2, 1], [-1, -3], [2, 1])
    yield pad(tensor("float32", 2, 1, 2, 2, 1, 2), 0.5, [0, 1, 0, 0, 0, 1], [0] * 6, [0] * 6)


def window(x: Tensor, kind: str, initial: Any, sizes: list[int], **given_options: list[int]) -> Case:
    ones, rank = [1] * len(sizes), len(sizes)
    options: dict[str, Any] = {"window_strides": ones, "base_dilations": ones, "window_dilations": ones}
    options |= {"padding": [0] * 2 * rank, **given_options}
    shape = []
    for axis, size in enumerate(x.shape):
        padded = (size - 1) * options["base_dilations"][axis] + 1 + sum(options["padding"][2 * axis : 2 * axis + 2])
        reach = (sizes[axis] - 1) * options["window_dilations"][axis] + 1
        shape.append((padded - reach) // options["window_strides"][axis] + 1)
    options |= {"window_dimensions": sizes, "body_subgraph_index": combining(kind, x.dtype)}
    return op("STABLEHLO_REDUCE_WINDOW", x, initial, out=tensor(x.dtype, *shape), **options)


def windows() -> Iterator[Case]:
    image = tensor("float32", 1, 6, 5, 2)
    for name, initial in NEUTRAL.items():
        kind = f"STABLEHLO_{name}"
        yield window(image, kind, initial, [1, 2, 2, 1], window_strides=[1, 2, 2, 1])
        yield window(image, kind, initial, [1, 3, 2, 1], window_strides=[1, 2, 1, 1], padding=[0, 0, 0, 1, 0, 1, 0, 0])
        yield window(image, kind, initial, [1, 3, 3, 1], window_strides=[1, 2, 2, 1], padding=[0, 0, 1, 1, 1, 1, 0, 0])
        yield window(image, kind, initial, [1, 1, 2, 2], window_dilations=[1, 1, 3, 1])
        yield window(image, kind, 0.5, [1, 2, 2, 2], padding=[0, 0, 1, -1, 0, 1, 0, 0])
        yield window(tensor("float32", 2, 7), kind, initial, [1, 7], padding=[0, 0, 6, 0])
        yield window(tensor("float32", 3, 4), kind, initial, [2, 3], base_dilations=[2, 1], padding=[1, 0, -1, 2])
    yield window(image, "STABLEHLO_ADD", given(2.0), [1, 2, 2, 2])
    yield window(image, "MAXIMUM", given(-1.0), [1, 2, 1, 1])
    yield window(tensor("int32", 4, 3), "ADD", 5, [2, 2])
    for kind, initial in ("LOGICAL_OR", False), ("LOGICAL_AND", True):
        yield window(tensor("bool", 4, 5), kind, initial, [2, 1])
    yield replace(window(image, "SUB", 0.0, [1, 2, 2, 1]), fails="not one sum")
    for function, initial in zip(("ADD", "MUL", "MAXIMUM", "MINIMUM"), NEUTRAL.values(), strict=True):
        lists = (const(values, "int64") for values in ([1, 2, 3, 1], [1, 2, 1, 1], [1, 2, 1, 1]))
        yield op("REDUCE_WINDOW", image, initial, *lists, out=tensor("float32", 1, 2, 3, 2), reduce_function=function)


def boxes(seed: int, scatters: bool) -> Case:
    """A gather or scatter with drawn axes and sizes. Some of its indices are out of range."""
    draw = Random(seed)

    def some(count: int, among: int) -> list[int]:
        return sorted(range(among), key=lambda _: draw.random())[:count]

    def number(least: int, most: int) -> int:
        return least + int(draw.random() * (most - least + 1))

    shape = [number(2, 4) for _ in range(number(1, 3))]
    box = [[1, size, number(1, size)][number(0, 2)] for size in shape]
    dropped = [axis for axis, size in enumerate(box) if size == 1 and number(0, 3)]
    kept = [size for axis, size in enumerate(box) if axis not in dropped]
    indexed, batch = some(number(1, len(shape)), len(shape)), [number(1, 3) for _ in range(number(1, 2))]
    # Where boxes overlap, the order of the updates is left open. LiteRT's is that of the boxes if their axes come last.
    rank = len(batch) + len(kept)
    inner = sorted(some(len(kept), rank))
    if scatters and seed % 5 == 0 and any(box[axis] > 1 for axis in indexed):
        inner = list(range(len(batch), rank))
    sizes = iter(kept), iter(batch)
    whole = tensor("float32", *(next(sizes[axis not in inner]) for axis in range(rank)))
    vector = number(0, len(batch))  # LiteRT reads out of bounds where the indices have no axis for their vectors.
    x, dtype = tensor("float32", *shape), ["int32", "int64"][seed % 2]
    indices = tensor(dtype, *batch[:vector], len(indexed), *batch[vector:], low=-1, high=3, constant=seed % 3 == 0)
    options: dict[str, Any] = {"index_vector_dim": vector}
    if not scatters:
        options |= {"offset_dims": inner, "collapsed_slice_dims": dropped, "start_index_map": indexed}
        return op("STABLEHLO_GATHER", x, indices, out=whole, slice_sizes=box, **options)
    kind = ["", "STABLEHLO_ADD", "STABLEHLO_MAXIMUM", "STABLEHLO_MULTIPLY", "STABLEHLO_MINIMUM"][seed % 5]
    options |= {"update_window_dims": inner, "inserted_window_dims": dropped, "scatter_dims_to_operand_dims": indexed}
    return op(
        "STABLEHLO_SCATTER", x, indices, whole, out=x, update_computation_subgraph_index=combining(kind), **options
    )


def distinct_updates() -> Iterator[Case]:
    x, updates = tensor("float32", 2, 5, 3), tensor("float32", 2, 3, 3)
    options: dict[str, Any] = {"update_window_dims": [0, 2], "index_vector_dim": 1}
    options |= {"inserted_window_dims": [1], "scatter_dims_to_operand_dims": [1]}
    for name in NEUTRAL:
        options["update_computation_subgraph_index"] = combining(f"STABLEHLO_{name}")
        yield op("STABLEHLO_SCATTER", x, [[4], [7], [0]], updates, out=x, **options)


def choice(index: Tensor, count: int) -> Case:
    def branch(kind: str) -> Function:
        x = tensor("float32", 2, 3)
        only = node(kind, x, const(x), out=x)
        return Function([x], [only], only.outputs)

    x, branches = tensor("float32", 2, 3), [branch(kind) for kind in ("ADD", "MUL", "SUB", "MAXIMUM")[:count]]
    return op("STABLEHLO_CASE", index, x, out=x, branch_subgraph_indices=branches)


def random_bits() -> Iterator[Case]:
    for (algorithm, words), dtype in product((("THREEFRY", 2), ("PHILOX", 2), ("DEFAULT", 3)), ("uint32", "int64")):
        state = given([2**40 + 7, 2**32 - 2, 2**63 + 5][:words], "uint64")
        outputs = [tensor("uint64", words), tensor(dtype, 3, 3)]
        yield op("STABLEHLO_RNG_BIT_GENERATOR", state, out=outputs, algorithm=algorithm)


def cases() -> Iterator[Case]:
    yield from elementwise()
    yield from pads()
    yield from windows()
    yield from (boxes(seed, scatters=False) for seed in range(40))
    yield from (boxes(seed, scatters=True) for seed in [*range(20), *range(20, 120, 5), *range(21, 80, 5)])
    yield from distinct_updates()
    yield from (choice(given(index), count) for count in (1, 2, 4) for index in (-1, 0, 1, 2, 3, 9))
    yield from random_bits()
