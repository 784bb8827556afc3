"""Every model, from .tflite to text and back."""

import zipfile

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness import litert
from harness.environments import MAIN, RemoteError
from harness.measures import assert_identical

STALE = {b"min_runtime_version", b"CONVERSION_METADATA"}


def plain(value):
    """Makes the schema module's objects compare by content. An empty or zero field equals an absent one."""
    if isinstance(value, list | np.ndarray):
        return [plain(item) for item in value] or None
    if hasattr(value, "Pack"):
        return {name: plain(field) for name, field in vars(value).items() if plain(field)} or None
    return value


def meaning(path):
    """What a file says, as LiteRT's own schema module reads it, without its tensor, buffer and operator numbers."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    named = {entry.buffer for entry in model.metadata or []}

    def data(buffer):
        return b"" if model.buffers[buffer].data is None else model.buffers[buffer].data.tobytes()

    def tensors(graph, indices):
        return [tensor(graph.tensors[i]) if i >= 0 else None for i in plain(indices) or []]

    def tensor(t):
        q, shape, dynamic = t.quantization, plain(t.shape) or [], plain(t.shapeSignature) or []
        scales = q and plain(q.scale) and plain([q.scale, q.zeroPoint, q.quantizedDimension * (len(shape) > 1)])
        levels = t.sparsity and [plain([d.denseSize, d.arraySegments, d.arrayIndices]) for d in t.sparsity.dimMetadata]
        return t.name or b"", t.type, shape, -1 in dynamic and dynamic, scales or None, levels, data(t.buffer)

    def operator(graph, op):
        code = model.operatorCodes[op.opcodeIndex]
        lists = [tensors(graph, indices) for indices in (op.inputs, op.outputs, op.intermediates)]
        options = plain([op.builtinOptions, op.builtinOptions2, op.customOptions])
        custom = (code.customCode, code.version) if code.customCode else None
        return max(code.builtinCode, code.deprecatedBuiltinCode), custom, lists, options

    def ports(signature, pairs):
        graph = model.subgraphs[signature.subgraphIndex]
        return [(pair.name, tensors(graph, [pair.tensorIndex])) for pair in pairs or []]

    return {
        "borders": [(g.name or b"", tensors(g, g.inputs), tensors(g, g.outputs)) for g in model.subgraphs],
        "ops": [operator(g, op) for g in model.subgraphs for op in g.operators or []],
        "signatures": [(s.signatureKey, ports(s, s.inputs), ports(s, s.outputs)) for s in model.signatureDefs or []],
        "metadata": [(entry.name, data(entry.buffer)) for entry in model.metadata or [] if entry.name not in STALE],
        "nameless": [data(i) for i in plain(model.metadataBuffer) or [] if i not in named],
        "files": appended_files(path),
    }


def appended_files(path):
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def test_nothing_is_lost(qtool, model, tmp_path):
    text, copy = tmp_path / "model.qir", tmp_path / "copy.tflite"
    for original in sorted(model.folder.glob("*.tflite")):
        qtool("opt", original, "-o", text)
        qtool("opt", text, "-o", copy)
        before, after = meaning(original), meaning(copy)
        assert [part for part in before if before[part] != after[part]] == [], original
        assert copy.stat().st_size <= original.stat().st_size

        inputs = MAIN.call(litert.describe_inputs, original)
        samples = model.samples("test", 2) if original == model.path else {}
        samples |= {name: np.ones((1, *shape)) for name, (shape, _) in inputs.items() if name not in samples}
        try:
            wanted = MAIN.call(litert.run, original, samples, "optimized", raw=True)
        except RemoteError as error:
            assert "unresolved custom op" in str(error)
        else:
            assert_identical(MAIN.call(litert.run, copy, samples, "optimized", raw=True), wanted)
