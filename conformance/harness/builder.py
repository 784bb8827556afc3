"""Small models, written with LiteRT's own schema module so that they owe nothing to qtool's writer.

op("PAD", tensor("int8", 2, 3, q=(0.1, -3)), [[1, 1], [0, 2]])
op("ARG_MAX", tensor("float32", 2, 5), 1, out=tensor("int64"), output_type="INT64")
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.environments import MAIN, Environment
from harness.litert import Array, Kernels
from harness.tensors import Tensor, const, pack

# The options tables that are not named after their op.
_TABLES = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL",
    "MaximumMinimum": "MAXIMUM MINIMUM",
    "L2Norm": "L2_NORMALIZATION",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL",
}
_TABLE_OF = {kind: table for table, kinds in _TABLES.items() for kind in kinds.split()}
_ENUMS = {
    "padding": schema.Padding,
    "fused_activation_function": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "kernel_type": schema.LSTMKernelType,
    "weights_format": schema.FullyConnectedOptionsWeightsFormat,
    "combiner": schema.CombinerType,
    "algorithm": schema.RngAlgorithm,
    "reduce_function": schema.ReduceWindowFunction,
}
_LOWEST_VERSIONS = {"BROADCAST_TO": 2}


@dataclass(eq=False)
class Node:
    """An op. A kind that is no builtin names a custom op. Options have the schema's names; enums are strings."""

    kind: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, Any]
    intermediates: Sequence[Tensor] = ()
    custom_options: bytes = b""


@dataclass(eq=False)
class Function:
    """A subgraph. It may stand for its index in an option, such as body_subgraph_index."""

    inputs: list[Tensor]
    nodes: list[Node]
    outputs: list[Tensor]


@dataclass
class Case:
    """A model, and how to judge it. Integers must be equal, and floats within tolerance * max(1, |wanted|)."""

    main: Function
    tolerance: float = 1e-5
    # How many times one interpreter is invoked, each time with newly drawn inputs.
    steps: int = 1
    kernels: Kernels = "reference"
    # With TENSORFLOW as the judge, qtool's dense layers round as under `--rounding double`.
    judge: Environment = MAIN
    # If not empty, LiteRT must refuse the model, and so must qtool, with an error that contains this text.
    fails: str = ""
    # A case that is not recorded is checked against the live LiteRT alone.
    recorded: bool = True
    name: str = ""

    def __post_init__(self) -> None:
        self.name = self.name or self.main.nodes[0].kind

    def inputs(self) -> list[list[Array]]:
        return [[t.values(100 * step + i) for i, t in enumerate(self.main.inputs)] for step in range(self.steps)]

    def __str__(self) -> str:
        first = self.main.nodes[0]
        operands = ", ".join(f"{t.dtype}{list(t.shape)}" if t else "-" for t in first.inputs)
        return f"{first.kind}({operands}) -> {[t.dtype for t in first.outputs]} {first.options}"


def node(kind: str, *operands: Any, out: Tensor | list[Tensor] | int = 1, **options: Any) -> Node:
    """An operand is a Tensor, None if absent, or the values of a constant.

    `out` gives the outputs, or how many there are of the first operand's type and quantization.
    """
    inputs = [x if x is None or isinstance(x, Tensor) else const(x) for x in operands]
    if isinstance(out, int):
        out = [Tensor(like.dtype, q=like.q) for like in inputs[:1] * out if like]
    extras = {name: options.pop(name) for name in ("intermediates", "custom_options") if name in options}
    return Node(kind, inputs, [replace(t) for t in out] if isinstance(out, list) else [replace(out)], options, **extras)


def op(kind: str, *operands: Any, **settings: Any) -> Case:
    """A case of one op. The settings are the arguments of `node` and the fields of `Case`."""
    judging = {f.name: settings.pop(f.name) for f in fields(Case) if f.name in settings}
    only = node(kind, *operands, **settings)
    inputs = [t for t in dict.fromkeys(only.inputs) if t and not t.constant and not t.variable]
    return Case(Function(inputs, [only], only.outputs), **judging)


def build(main: Function) -> bytes:
    """Returns the .tflite file of a function and those that it calls."""
    writer = _Writer()
    writer.function(main)
    builder = flatbuffers.Builder(1024)
    builder.Finish(writer.model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class _Writer:
    def __init__(self) -> None:
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.functions: dict[Function, int] = {}

    def function(self, function: Function) -> int:
        if function not in self.functions:
            self.functions[function] = len(self.model.subgraphs)
            graph = schema.SubGraphT(tensors=[])
            self.model.subgraphs.append(graph)
            known: dict[Tensor | None, int] = {None: -1}
            graph.inputs = self.tensors(graph, known, function.inputs)
            graph.operators = [self.operator(graph, known, n) for n in function.nodes]
            graph.outputs = self.tensors(graph, known, function.outputs)
        return self.functions[function]

    def tensors(self, graph: Any, known: dict[Tensor | None, int], tensors: Sequence[Tensor | None]) -> list[int]:
        for t in tensors:
            if t and t not in known:
                known[t] = len(graph.tensors)
                graph.tensors.append(self.tensor(t, known[t]))
                if t.blocks:
                    [scales] = self.tensors(graph, known, t.blocks[:1])
                    graph.tensors[known[t]].quantization = schema.QuantizationParametersT(
                        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
                        details=schema.BlockwiseQuantizationT(scales=scales, zeroPoints=-1, blockSize=t.blocks[1]),
                    )
        return [known[t] for t in tensors]

    def tensor(self, t: Tensor, index: int) -> Any:
        dtype = getattr(schema.TensorType, t.dtype.upper())
        written = schema.TensorT(shape=list(t.shape), type=dtype, name=f"t{index}", isVariable=t.variable, **t.extra)
        if t.q:
            scales, zero_points = np.broadcast_arrays(np.atleast_1d(t.q[0]), t.q[1])
            written.quantization = schema.QuantizationParametersT(
                scale=scales.astype(np.float32), zeroPoint=zero_points.astype(np.int64), quantizedDimension=t.axis
            )
        if t.constant:
            written.buffer = len(self.model.buffers)
            self.model.buffers.append(_AlignedBuffer(pack(t.dtype, t.values(1000 + index))))
        return written

    def operator(self, graph: Any, known: dict[Tensor | None, int], n: Node) -> Any:
        builtin = hasattr(schema.BuiltinOperator, n.kind)
        code = getattr(schema.BuiltinOperator, n.kind if builtin else "CUSTOM")
        written = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes))
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), None if builtin else n.kind, _LOWEST_VERSIONS.get(n.kind, 1), code)
        )
        written.inputs = self.tensors(graph, known, n.inputs)
        written.outputs = self.tensors(graph, known, n.outputs)
        written.intermediates = self.tensors(graph, known, n.intermediates) or None
        written.customOptions = list(n.custom_options) or None
        wanted = _TABLE_OF.get(n.kind, n.kind).replace("_", "").lower() + "options"
        for slot, union in (("builtinOptions", schema.BuiltinOptions), ("builtinOptions2", schema.BuiltinOptions2)):
            for table, tag in vars(union).items():
                if table.lower() == wanted:
                    setattr(written, f"{slot}Type", tag)
                    setattr(written, slot, getattr(schema, f"{table}T")(**dict(map(self.option, n.options.items()))))
                    return written
        if n.options:
            raise ValueError(f"{n.kind} has no options table for {n.options}")
        return written

    def option(self, option: tuple[str, Any]) -> tuple[str, Any]:
        name, value = option
        if isinstance(value, Function):
            value = self.function(value)
        elif name == "branch_subgraph_indices":
            value = [self.function(branch) for branch in value]
        elif isinstance(value, str) and (name in _ENUMS or name.endswith("type")):
            value = getattr(_ENUMS.get(name, schema.TensorType), value.upper())
        return re.sub("_(.)", lambda letter: letter[1].upper(), name), value


@dataclass
class _AlignedBuffer:
    """Stands in for the schema module's BufferT, which does not align its data."""

    data: bytes

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self.data))
        vector = builder.CreateByteVector(self.data)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)
