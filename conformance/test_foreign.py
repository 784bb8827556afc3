"""Models with Flex and StableHLO ops, run in qtool, and quantized for stock LiteRT."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from cases import stablehlo
from harness import embedded, flex, litert
from harness.builder import Function, build, node
from harness.environments import MAIN, MICRO, TENSORFLOW
from harness.expose import kinds
from harness.measures import sqnr, worst_sqnr
from harness.tensors import tensor
from test_roundtrip import meaning


def quantized(qtool, folder, model, samples, *flags):
    source, data, path = folder / "float.tflite", folder / "samples.npz", folder / "quantized.tflite"
    source.write_bytes(model)
    np.savez(data, **samples)
    return source, path, qtool.json("quantize", source, "--data", data, "--scheme", "int8", "-o", path, *flags)


@pytest.mark.parametrize("make", [flex.stacked, flex.masked, flex.growing, flex.keywords], ids=lambda f: f.__name__)
def test_flex_models_need_no_delegate(qtool, tmp_path, make):
    model, x, want = TENSORFLOW.call(make)
    source, path, result = quantized(qtool, tmp_path, model, {"x": x})
    assert b"Flex" in model and not result["warnings"]
    assert [e["op"] for e in result["exceptions"]] == ["AudioSpectrogram", "Mfcc"] * (make is flex.keywords)
    [got] = qtool.run(source, {"x": x}).values()
    assert sqnr(want, got) > 100
    for judge, kernels in itertools.product((MAIN, TENSORFLOW), litert.KERNEL_SETS):
        [got] = judge.call(litert.run, path, {"x": x}, kernels).values()
        assert sqnr(want, got) > 22, (judge.name, kernels)
    if make is flex.stacked:
        quantized(qtool, tmp_path, model, {"x": x}, "--target", "micro", "--full-integer", "--io", "float32")
        got = MICRO.call(embedded.invoke, path.read_bytes(), [[sample] for sample in x], 1 << 20)
        assert sqnr(want, np.array(got)[:, 0]) > 22


def replaced_cases():
    """Those on floats that builtin ops can spell, but for products, which int8 suits too little."""
    for case in stablehlo.cases():
        first, x = case.main.nodes[0], case.main.outputs[0]
        functions = [value for name, value in first.options.items() if name.endswith("subgraph_index")]
        combining = {n.kind for function in functions for n in function.nodes}
        if x.dtype != "float32" or len(x.shape) > 5 or case.fails or "STABLEHLO_MULTIPLY" in combining:
            continue
        padded_sum = combining == {"STABLEHLO_ADD"} and first.inputs[1].data == 0.5
        extreme_scatter = first.kind == "STABLEHLO_SCATTER" and combining - {"STABLEHLO_ADD"}
        if first.kind != "REDUCE_WINDOW" and not np.any(padded_sum) and not extreme_scatter:
            yield case


@pytest.mark.parametrize("case", list(replaced_cases())[::3], ids=lambda case: case.name)
def test_stablehlo_ops_become_integer(qtool, tmp_path, case):
    ports = {f"t{i}": t for i, t in enumerate(case.main.inputs)}
    if case.name == "STABLEHLO_CASE":
        ports["t0"] = replace(ports["t0"], data=None, low=-1, high=4)
    samples = {
        name: np.stack([t.values(50 * i + seed) for seed in range(32)]) for i, (name, t) in enumerate(ports.items())
    }
    source, path, result = quantized(qtool, tmp_path, build(case.main), samples, "--effort", "fast")
    assert not result["exceptions"] and not any("STABLEHLO" in kind for kind in kinds(path))
    want = MAIN.call(litert.run, source, samples)
    for judge, kernels in itertools.product((MAIN, TENSORFLOW), litert.KERNEL_SETS):
        assert worst_sqnr(want, judge.call(litert.run, path, samples, kernels)) > 30, (judge.name, kernels)


def test_ops_without_kernels_survive(qtool, tmp_path):
    x, y, original, copy = tensor("float32", 1, 4, 2), tensor("float32"), tmp_path / "a.tflite", tmp_path / "b.tflite"
    spatial = {f"{side}_spatial_dimensions": [1] for side in ("input", "kernel", "output")}
    nodes = [
        node("STABLEHLO_CONVOLUTION", x, x, padding=[1, -2], window_reversal=[True], feature_group_count=2, **spatial),
        node("STABLEHLO_DOT_GENERAL", x, x, lhs_contracting_dimensions=[2, 2**40], precision_config=[2, 1]),
        node("STABLEHLO_COMPARE", x, x, out=tensor("bool"), comparison_direction=3),
        node("STABLEHLO_REDUCE", x, y, dimensions=[0], body_subgraph_index=stablehlo.combining("STABLEHLO_ADD")),
        node("STABLEHLO_CUSTOM_CALL", x, call_target_name="blend", called_computations=[1, 1], custom_attributes=[7]),
        node("STABLEHLO_CBRT", x),
    ]
    original.write_bytes(build(Function([x, y], nodes, [n.outputs[0] for n in nodes])))
    qtool("opt", original, "-o", tmp_path / "model.qir")
    qtool("opt", tmp_path / "model.qir", "-o", copy)
    assert meaning(copy) == meaning(original)
