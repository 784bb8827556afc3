"""Streams in LiteRT: save and restore, the commands of docs/state.md, and the recurrent layers of Keras 3."""

import re
import subprocess

import numpy as np
import pytest

from harness import litert, streams
from harness.environments import MAIN, SUITE, TENSORFLOW
from harness.measures import assert_identical, sqnr, worst_sqnr

ROOT = SUITE.parent
STREAM = ROOT / "testdata" / "stream"


def assert_resumes(model, samples, kernels):
    whole = MAIN.call(litert.run, model, samples, kernels, raw=True)
    rest = {name: values[10:] for name, values in whole.items()}
    assert_identical(rest, MAIN.call(streams.resume, model, samples, 10, kernels))
    restarted = MAIN.call(litert.run, model, {name: values[10:] for name, values in samples.items()}, kernels, raw=True)
    assert any((restarted[name] != rest[name]).any() for name in rest), "the state makes no difference"


def test_the_manual(qtool, tmp_path):
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / "state.md").read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python"}
    for language, code in blocks:
        program = ["/bin/sh", "-e"] if language == "sh" else [MAIN.python]
        subprocess.run([*program, "-c", code], cwd=tmp_path, env={"PATH": str(qtool.path.parent)}, check=True)

    second = {"frame": np.loadtxt(STREAM / "second.csv", np.float32, delimiter=",")}
    both = {"frame": np.concatenate([np.loadtxt(STREAM / "first.csv", np.float32, delimiter=","), second["frame"]])}
    want = {"levels": MAIN.call(litert.run, tmp_path / "meter.tflite", both)["levels"][10:]}
    assert worst_sqnr(want, dict(np.load(tmp_path / "second.npz"))) > 25
    assert worst_sqnr(want, MAIN.call(litert.run, tmp_path / "meter_warm.tflite", second)) > 25
    for kernels in litert.KERNEL_SETS:
        assert_resumes(tmp_path / "meter_int8.tflite", both, kernels)


@pytest.mark.models(where=lambda model: model.has_samples and model.about["state"] == "stream")
def test_a_stream_resumes_bit_for_bit(qtool, model, tmp_path):
    data = model.write_samples("calibration", tmp_path, 50)
    qtool("quantize", model.path, "--data", data, "--effort", "fast", "-o", tmp_path / "int8.tflite")
    qtool("opt", model.path, "--pass", "add-save-restore", "-o", tmp_path / "float.tflite")
    for name in ("int8.tflite", "float.tflite"):
        for kernels in litert.KERNEL_SETS:
            assert_resumes(tmp_path / name, model.samples("test", 20), kernels)


@pytest.mark.parametrize("stateful", [False, True], ids=["stateless", "stateful"])
@pytest.mark.parametrize("layer", ["LSTM", "GRU", "Bidirectional"])
def test_keras_layers_run_in_int8(qtool, tmp_path, layer, stateful):
    source, result = tmp_path / "float.tflite", tmp_path / "int8.tflite"
    source.write_bytes(TENSORFLOW.call(streams.convert_keras_layer, layer, stateful))
    assert ("ASSIGN_VARIABLE" in qtool("inspect", source, "--ir").stdout) == stateful
    sequences = np.random.default_rng(0).uniform(-1, 1, (120, *streams.SEQUENCE_SHAPE)).astype(np.float32)
    np.savez(tmp_path / "calibration.npz", x=sequences[:100])
    qtool("quantize", source, "--data", tmp_path / "calibration.npz", "--io", "int8", "-o", result)
    assert "float32" not in qtool("inspect", result, "--ir").stdout

    test = {"x": sequences[100:]}
    want = MAIN.call(litert.run, source, test)
    for kernels in litert.KERNEL_SETS:
        assert worst_sqnr(want, MAIN.call(litert.run, result, test, kernels)) > 20
        if stateful:
            assert_resumes(result, test, kernels)


RNN_CELL = "$W, $R, $B"
LSTM_CELL = "$W, $W, $W, $W, $R, $R, $R, $R, _, _, _, $B, $B, $B, $B, _, _"
LOWERED = {
    "RNN": ("1,4", "1,8", f"{RNN_CELL}, h"),
    "UNIDIRECTIONAL_SEQUENCE_RNN": ("1,5,4", "1,5,8", f"{RNN_CELL}, h"),
    "BIDIRECTIONAL_SEQUENCE_RNN": ("1,5,4", "1,5,16", f"{RNN_CELL}, h, {RNN_CELL}, c, _, _, _, merge_outputs=true"),
    "LSTM": ("1,4", "1,8", f"{LSTM_CELL}, h, c"),
}


@pytest.mark.parametrize("kind", LOWERED)
def test_lowered_recurrent_ops_carry_their_state_in_int8(qtool, tmp_path, kind):
    random = np.random.default_rng(0)

    def weights(match):
        shape = {"W": (8, 4), "R": (8, 8), "B": (8,)}[match[1]]
        numbers = ", ".join(f"{number:.3f}" for number in random.uniform(-0.4, 0.4, shape).flat)
        return f"float32{list(shape)}{{{numbers}}}"

    shape, result, operands = LOWERED[kind]
    text = f"""func main(x: float32[{shape}]) {{
        h: float32[1,8] state
        c: float32[1,8] state
        y: float32[{result}] = {kind}(x, {operands}, fused_activation_function=TANH)
        return y
    }}"""
    source, quantized = tmp_path / "float.tflite", tmp_path / "int8.tflite"
    (tmp_path / "model.qir").write_text(re.sub(r"\$(\w)", weights, text))
    qtool("opt", tmp_path / "model.qir", "-o", source)
    x = random.uniform(-1, 1, (206, *map(int, shape.split(",")))).astype(np.float32)
    np.save(tmp_path / "x.npy", x[6:])
    verdict = qtool("quantize", source, "--data", tmp_path / "x.npy", "--sequence-length", 10, "-o", quantized)
    assert "none is left in float" in verdict.stdout

    steps = [[step] for step in x[:6]]
    want, got = (np.array(MAIN.call(litert.invoke, model.read_bytes(), steps)) for model in (source, quantized))
    assert sqnr(want, got) > 25
