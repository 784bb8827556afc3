"""What Vela writes, in qtool's commands."""

import json

import pytest

from harness.environments import MICRO, SUITE

TESTDATA = SUITE.parent / "testdata"
MODELS = {
    "whole": ("fashion/model.tflite", "fashion/calibration.npz", "ethos-u", "ethos-u55-128"),
    "with variables on the CPU": ("stream/model.qir", "stream/calibration.csv", "ethos-u", "ethos-u55-128"),
    "with variables on the NPU": ("stream/model.qir", "stream/calibration.csv", "ethos-u85", "ethos-u85-512"),
}


@pytest.mark.parametrize("name", MODELS)
def test_output_of_vela(qtool, tmp_path, name):
    source, data, target, npu = MODELS[name]
    source, data = TESTDATA / source, TESTDATA / data
    original, plain, compiled = (tmp_path / f"{stem}.tflite" for stem in ("float", "int8", "int8_vela"))
    qtool("opt", source, "-o", original)
    qtool("quantize", original, "--data", data, "--target", target, "--effort", "fast", "-o", plain)
    vela = MICRO.run("vela", plain, "--output-dir", tmp_path, "--accelerator-config", npu)
    assert vela.returncode == 0, vela.stderr

    summary = qtool.json("inspect", compiled, "--target", "micro")
    assert (summary["compiled_for"], summary["quantization"]) == ("an Ethos-U, by Vela", "int8")
    assert summary["signatures"] == qtool.json("inspect", plain)["signatures"]
    on_target = json.loads(qtool("inspect", compiled, "--target", target, "--json", status=None).stdout)["target"]
    assert not [finding for finding in on_target["findings"] if finding["refused"] or finding["op"] == "ethos-u"]

    output = tmp_path / "output.tflite"
    for command in (
        ["opt", compiled, "-o", output],
        ["quantize", compiled, "--data", data, "-o", output],
        ["run", compiled, "--data", data, "-o", output.with_suffix(".npz")],
        ["compare", original, compiled, "--data", data],
    ):
        assert "by Vela" in qtool(*command, status=1).stderr
    assert not output.exists()
