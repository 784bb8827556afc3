"""The Ethos-U targets against Vela: their rules on single ops, and their cycles and arenas on whole models."""

import json
from collections import Counter

import pytest

from harness import embedded, specimens
from harness.builder import Function, build, op
from harness.environments import MICRO, SUITE
from harness.tensors import const, given, tensor
from test_targets import assert_vela_agrees, attempt, fit, q, quantized, rule_cases

TARGETS = ("ethos-u", "ethos-u85")


def together(cases):
    """One model with the ops side by side, since most of Vela's time on a small one goes to starting."""
    mains = [case.main for case in cases]
    inputs = list(dict.fromkeys(t for main in mains for t in main.inputs))
    return build(Function(inputs, [main.nodes[0] for main in mains], [t for main in mains for t in main.outputs]))


def judged(qtool, cases, target, folder):
    """Pairs each case with its finding, or None."""
    (path := folder / "cases.tflite").write_bytes(together(cases))
    findings = {finding["index"]: finding for finding in fit(qtool, path, target)["findings"]}
    return [(case, findings.get(i)) for i, case in enumerate(cases)]


def assert_placed(pairs, target):
    """Ops for the NPU and for the CPU go in separate models, so that no two mistakes can cancel."""
    on_npu, on_cpu = [case for case, finding in pairs if not finding], []
    for case, finding in pairs:
        # For a U55, Vela may give up on a boolean input or output.
        boolean = target == "ethos-u" and any(t.dtype == "bool" for t in case.main.inputs + case.main.outputs)
        if finding and (boolean or finding["rule"].startswith("Vela stops")):
            left = attempt(embedded.left_on_cpu, together([case]), target)
            assert left is None or (boolean and left), case
        elif finding:
            on_cpu.append(case)
    assert MICRO.call(embedded.left_on_cpu, together(on_npu), target) == Counter()
    assert MICRO.call(embedded.left_on_cpu, together(on_cpu), target) == Counter(case.name for case in on_cpu)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_kernel_tables(qtool, dtype, tmp_path):
    kinds = [kind for kind in specimens.KINDS if dtype != "int32" or kind not in specimens.LAYERS]
    rows = specimens.coverage(qtool)
    cases = [specimens.specimen(kind, dtype, same_scale=rows[kind]["same_scale"]).case for kind in kinds]
    for target in TARGETS:
        pairs = judged(qtool, cases, target, tmp_path)
        if (target, dtype) == ("ethos-u85", "int32"):  # Vela tries even an int32 softmax, and may never return.
            pairs = [(case, finding) for case, finding in pairs if not (finding and finding["refused"])]
        assert_placed(pairs, target)


def u85_cases():
    """Ops on either side of the U85's own rules, and kinds that have no specimen."""
    for axis, batch, shape in (0, 0, (3, 2, 5, 4)), (1, 0, (3, 3, 2, 4)), (-2, 1, (3, 2, 4)):
        yield op("GATHER", q(3, 5, 4), given([[1, 2]] * 3), out=q(*shape), axis=axis, batch_dims=batch)
    for rows in [[2], [0]], [[2], [2]], given([[2], [0]]):
        yield op("SCATTER_ND", rows, q(2), [4], out=q(4))
    for kind in "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR":
        for size, corners in (2, False), (7, False), (7, True), (64, False), (4 * 2048, False):
            yield op(kind, q(1, 1, 4, 2), [1, size], out=q(1, 1, size, 2), align_corners=corners)
    for bias in 2**40, 2**48:
        operands = q(1, 2, dtype="int16"), const(q(1, 2)), const([bias], "int64", q=(0.01, 0))
        yield op("FULLY_CONNECTED", *operands, out=q(1, 1, dtype="int16"))
    yield op("FULLY_CONNECTED", q(1, 65537), const(q(1, 65537), low=0, high=1), None, out=q(1, 1))
    yield op("BATCH_MATMUL", q(2, 3, 4, dtype="int16"), q(2, 4, 5), out=q(2, 3, 5, dtype="int16"))
    mask, ids = tensor("bool", 1, 4), tensor("int32", 1, 4)
    for x, y in (mask, ids), (ids, mask), (ids, tensor("int8", 1, 4)), (ids, tensor("float32", 1, 4)):
        yield op("CAST", x, out=y)
    yield op("CAST", tensor("int64", 1, 4), out=ids)
    yield op("LOGICAL_AND", mask, tensor("bool", 1, 4), out=mask)
    yield op("LOGICAL_NOT", mask, out=mask)
    yield op("REDUCE_ANY", mask, [1], out=tensor("bool", 1))
    yield op("SQUARED_DIFFERENCE", ids, ids, out=ids)
    yield op("SUM", q(1, 4), given([1]), out=q(1))


@pytest.mark.parametrize("target", TARGETS)
def test_rules(qtool, target, tmp_path):
    cases = list(rule_cases())
    if target == "ethos-u85":  # 4-bit weights crash Vela's reader whatever the NPU, and each crash costs a new process.
        cases = [case for case in cases if "int4" not in str(case)] + list(u85_cases())
    assert_placed(judged(qtool, cases, target, tmp_path), target)


@pytest.mark.models("masked-attention", "streaming-conv", "text-sentiment", "tiny-vit")
def test_int16_files_on_a_u85(qtool, model, tmp_path):
    path = quantized(qtool, model, "ethos-u85", tmp_path, "--scheme", "int16x8")
    left = assert_vela_agrees(qtool, path, "ethos-u85")
    assert not left.keys() & {"BATCH_MATMUL", "GATHER", "READ_VARIABLE"}


def assert_costs_as_in_vela(qtool, path, target):
    cost = json.loads(qtool("inspect", path, "--target", target, "--json").stdout)["cost"]
    assert cost["time"] == pytest.approx(MICRO.call(embedded.compile_for, path.read_bytes(), target).cycles, rel=0.25)
    least = MICRO.call(embedded.least_arena, path.read_bytes(), target)
    assert least <= cost["arena_bytes"] <= 1.25 * least + 12_000


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_costs_of_our_own_model(qtool, target, scheme, tmp_path):
    folder, path = SUITE.parent / "testdata/fashion", tmp_path / "model.tflite"
    flags = ["--target", target, "--scheme", scheme, "--effort", "fast", "--limit", 8]
    qtool("quantize", folder / "model.tflite", "--data", folder / "calibration.npz", *flags, "-o", path)
    assert_costs_as_in_vela(qtool, path, target)


@pytest.mark.models("mlperf-kws", "mlperf-resnet8", "mlperf-vww", "tiny-vit")
@pytest.mark.parametrize("target", TARGETS)
def test_costs(qtool, model, target, tmp_path):
    assert_costs_as_in_vela(qtool, quantized(qtool, model, target, tmp_path), target)
