"""Fused recurrent ops and look-ups, quantized from float one-op models and run in LiteRT."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from cases import recurrent
from harness import embedded, litert
from harness.builder import build, op
from harness.environments import MAIN, MICRO, TENSORFLOW
from harness.expose import kinds
from harness.measures import sqnr, worst_sqnr
from harness.tensors import const, tensor

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
BATCH, STEPS = recurrent.BATCH, recurrent.STEPS


def shaped(case, *shape):
    """Declares the output's shape, as converters do."""
    case.main.outputs[0].shape = shape
    return case


def models():
    for i, flags in enumerate(itertools.product((False, True), repeat=4)):
        cifg, peephole, projection, norm = flags
        cell, major = recurrent.Cell("float", cifg, peephole, projection * (9 if peephole else 5), norm), i % 3 == 0
        name = "-".join(["lstm", *itertools.compress(("cifg", "peephole", "projection", "norm"), flags)])
        x = recurrent.sequence(major)
        yield name, shaped(cell.case(LSTM, x, time_major=major), *x.shape[:2], cell.width)
    clipped = recurrent.Cell("float", projection=5).case(LSTM, recurrent.sequence(False), cell_clip=0.6, proj_clip=0.3)
    yield "lstm-clipped", shaped(clipped, BATCH, STEPS, 5)
    yield "lstm-step", shaped(recurrent.Cell("float").case("LSTM", tensor("float32", BATCH, 7)), BATCH, 9)
    for activation in "TANH", "RELU":
        for kind, rows in ("RNN", (BATCH,)), ("UNIDIRECTIONAL_SEQUENCE_RNN", (BATCH, STEPS)):
            operands = tensor("float32", *rows, 24), recurrent.weights("float", 9, 24), *recurrent.rnn("float")[1:]
            yield f"{kind}-{activation}", shaped(op(kind, *operands, fused_activation_function=activation), *rows, 9)
    for rank in 1, 2:
        weights = recurrent.weights("float", 12, 24), recurrent.weights("float", 12, 3)
        operands = (
            tensor("float32", BATCH, 24),
            *weights,
            recurrent.bias("float", 12 // rank),
            recurrent.state(BATCH, 36),
        )
        yield (
            f"svdf-{rank}",
            shaped(op("SVDF", *operands, rank=rank, fused_activation_function="RELU"), BATCH, 12 // rank),
        )
    table, ids = const(tensor("float32", 20, 17)), tensor("int32", 5, low=0, high=19)
    yield "embedding", op("EMBEDDING_LOOKUP", ids, table, out=tensor("float32", 5, 17))
    for adj_y in False, True:
        operands = tensor("float32", 2, 3, 17), replace(table, shape=(2, 17, 17))
        yield f"matmul-{adj_y}", shaped(op("BATCH_MATMUL", *operands, adj_y=adj_y), 2, 3, 17)


@pytest.mark.parametrize(("name", "case"), list(models()), ids=lambda value: value if isinstance(value, str) else "")
@pytest.mark.parametrize("scheme", ["int8", "dynamic"])
def test_quantized_forms_are_accurate(qtool, tmp_path, scheme, name, case):
    source, data, path = tmp_path / "float.tflite", tmp_path / "samples.npz", tmp_path / "quantized.tflite"
    source.write_bytes(build(case.main))
    samples = {"t0": np.stack([case.main.inputs[0].values(seed) for seed in range(16)])}
    np.savez(data, **samples)
    result = qtool.json("quantize", source, "--data", data, "--scheme", scheme, "-o", path)
    if scheme == "dynamic":
        assert "DEQUANTIZE" not in kinds(path)
        assert path.stat().st_size < source.stat().st_size or "RNN" in name
    else:
        assert bool(result["exceptions"]) == name.endswith("RNN-RELU")
    want = MAIN.call(litert.run, source, samples)
    for judge, kernels in itertools.product((MAIN, TENSORFLOW), litert.KERNEL_SETS):
        got = judge.call(litert.run, path, samples, kernels)
        assert worst_sqnr(want, got) > 25, (judge.name, kernels)


def test_coupled_gates_run_in_micro(qtool, tmp_path):
    case, source, path = dict(models())["lstm-cifg"], tmp_path / "float.tflite", tmp_path / "quantized.tflite"
    source.write_bytes(build(case.main))
    np.save(data := tmp_path / "samples.npy", np.stack([case.main.inputs[0].values(seed) for seed in range(16)]))
    qtool("quantize", source, "--data", data, "--target", "micro", "--io", "float32", "-o", path)
    want = MAIN.call(litert.invoke, source.read_bytes(), case.inputs())
    got = MICRO.call(embedded.invoke, path.read_bytes(), case.inputs(), 1 << 20)
    assert sqnr(np.array(want), np.array(got)) > 25
