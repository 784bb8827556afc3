"""Makes the values inside a model its outputs, to find the op at which two interpreters part."""

from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

_KINDS = {code: kind for kind, code in vars(schema.BuiltinOperator).items() if kind.isupper()}


def kinds(source: Path) -> list[str]:
    """Returns the kind of each of the model's operator codes."""
    model = schema.Model.GetRootAs(source.read_bytes())
    codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
    return [_KINDS[max(code.BuiltinCode(), code.DeprecatedBuiltinCode())] for code in codes]


def expose(source: Path, target: Path) -> None:
    """Each signature, or else the main function, gets one output for each result of an op, named in their order."""
    model, kind_of = schema.ModelT.InitFromPackedBuf(source.read_bytes()), kinds(source)
    for signature in model.signatureDefs or [schema.SignatureDefT()]:
        graph = model.subgraphs[signature.subgraphIndex]
        graph.outputs, signature.outputs = [], []
        for position, op in enumerate(graph.operators):
            for index in op.outputs if op.outputs is not None else ():
                tensor = graph.tensors[index]
                if tensor.type != schema.TensorType.RESOURCE:
                    tensor.name = f"op {position:05} {kind_of[op.opcodeIndex]} tensor {index}"
                    graph.outputs.append(index)
                    signature.outputs.append(schema.TensorMapT(name=tensor.name, tensorIndex=index))
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), b"TFL3")
    target.write_bytes(builder.Output())
