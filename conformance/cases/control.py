"""Loops, branches, composites, variables and hash tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.builder import Case, Function, Node, node
from harness.tensors import Tensor, const, given, tensor

TYPES = [tensor("float32", 2, 3), tensor("int8", 2, 3, q=(0.05, -4)), tensor("int16", 2, 3, q=(1e-3, 0))]


def function(inputs: list[Tensor], *nodes: Node) -> Function:
    """Returns the outputs of its last op."""
    return Function(inputs, list(nodes), nodes[-1].outputs)


def loop(values: list[Tensor], turns: Tensor, body: Function) -> Node:
    """Counts `turns` down. The body takes and returns the values alone."""
    left, counter = tensor("int32", 1), tensor("int32", 1)
    condition = function([left, *map(replace, values)], node("GREATER", left, [0], out=tensor("bool", 1)))
    less = node("SUB", counter, [1], out=counter)
    counted = Function([counter, *body.inputs], [less, *body.nodes], [*less.outputs, *body.outputs])
    outputs = [tensor("int32", 1), *(Tensor(v.dtype, v.shape, v.q) for v in values)]
    return node("WHILE", turns, *values, out=outputs, cond_subgraph_index=condition, body_subgraph_index=counted)


def shifted(like: Tensor, kind: str) -> Function:
    x = replace(like)
    return function([x], node(kind, x, const(replace(like, low=-3, high=3)), out=like, pot_scale_int16=False))


def loops(like: Tensor) -> Iterator[Case]:
    for count in (0, 1, 4):
        turns, x, y, a, b = given([count]), replace(like), replace(like), replace(like), replace(like)
        total = node("ADD", a, b, out=like, pot_scale_int16=False)
        for body in (Function([a, b], [total], [b, *total.outputs]), Function([a, b], [total], [*total.outputs, b])):
            yield Case(function([turns, x, y], loop([x, y], turns, body)), steps=2, name="WHILE")
        grow = function([a], node("CONCATENATION", a, const(like), out=like, axis=0))
        yield Case(function([turns, x], loop([x], turns, grow)), steps=2, name="WHILE")
        inner = loop([a], const([3]), shifted(like, "ADD"))
        yield Case(function([turns, x], loop([x], turns, Function([a], [inner], inner.outputs[1:]))), name="WHILE")


def calls(like: Tensor) -> Iterator[Case]:
    x = replace(like)
    branches = {"then_subgraph_index": shifted(like, "ADD"), "else_subgraph_index": shifted(like, "SUB")}
    for holds in (given([True]), given([False])):
        yield Case(function([holds, x], node("IF", holds, x, out=like, **branches)))
    options = {"name": "shift", "decomposition_subgraph_index": shifted(like, "ADD"), "composite_attributes": [0]}
    first = node("STABLEHLO_COMPOSITE", x, out=like, **options)
    yield Case(function([x], first, node("STABLEHLO_COMPOSITE", *first.outputs, out=like, **options)))


def handle(kind: str, *shape: int, **options: Any) -> Node:
    return node(kind, out=tensor("resource", *shape), **options)


def variables(like: Tensor) -> Iterator[Case]:
    x = replace(like)
    first, again = (handle("VAR_HANDLE", container="", shared_name="total") for _ in range(2))
    start = function([], first, node("ASSIGN_VARIABLE", *first.outputs, const(like), out=[]))
    read = node("READ_VARIABLE", *again.outputs, out=like)
    total = node("ADD", x, *read.outputs, out=like, pot_scale_int16=False)
    nodes = [again, read, total, node("ASSIGN_VARIABLE", *again.outputs, *total.outputs, out=[])]
    once = node("CALL_ONCE", out=[], init_subgraph_index=start)
    yield Case(Function([x], [once, *nodes], read.outputs + total.outputs), steps=3, name="ASSIGN_VARIABLE")
    yield Case(Function([x], nodes, total.outputs), name="READ_VARIABLE", fails="read before it is assigned")


def tables() -> Iterator[Case]:
    words, numbers = ["a", "", "bc", "a"], [7, -1, 2**40, 5]
    for keys, values, wanted, default in (
        (const(words), const(numbers, "int64"), given([["bc", "x"], ["", "a"]]), const([-9], "int64")),
        (const(numbers, "int64"), const(words), given([5, 0, 2**40, -1], "int64"), const(["none"])),
    ):
        options = {"table_id": 3, "key_dtype": keys.dtype, "value_dtype": values.dtype}
        first, again = (handle("HASHTABLE", 1, **options) for _ in range(2))
        fill = function([], first, node("HASHTABLE_IMPORT", *first.outputs, keys, values, out=[]))
        find = node("HASHTABLE_FIND", *again.outputs, wanted, default, out=tensor(values.dtype))
        size = node("HASHTABLE_SIZE", *again.outputs, out=tensor("int64", 1))
        nodes = [node("CALL_ONCE", out=[], init_subgraph_index=fill), again, find, size]
        yield Case(Function([wanted], nodes, find.outputs + size.outputs), steps=2, name="HASHTABLE_FIND")


def cases() -> Iterator[Case]:
    for like in TYPES:
        yield from loops(like)
        yield from calls(like)
        yield from variables(like)
    yield from tables()
