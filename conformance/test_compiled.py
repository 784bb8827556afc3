"""What Vela writes, in qtool's commands."""

import pytest

from harness.environments import MICRO, SUITE

TESTDATA = SUITE.parent / "testdata"
MODELS = {
    "whole": (TESTDATA / "fashion/model.tflite", TESTDATA / "fashion/calibration.npz"),
    "with variables on the CPU": (TESTDATA / "stream/model.qir", TESTDATA / "stream/calibration.csv"),
}


@pytest.mark.parametrize("name", MODELS)
def test_output_of_vela(qtool, tmp_path, name):
    source, data = MODELS[name]
    original, plain, compiled = (tmp_path / f"{stem}.tflite" for stem in ("float", "int8", "int8_vela"))
    qtool("opt", source, "-o", original)
    qtool("quantize", original, "--data", data, "--target", "ethos-u", "--effort", "fast", "-o", plain)
    vela = MICRO.run("vela", plain, "--output-dir", tmp_path, "--accelerator-config", "ethos-u55-128")
    assert vela.returncode == 0, vela.stderr

    summary = qtool.json("inspect", compiled, "--target", "micro")
    assert (summary["compiled_for"], summary["quantization"]) == ("an Ethos-U, by Vela", "int8")
    assert summary["signatures"] == qtool.json("inspect", plain)["signatures"]

    output = tmp_path / "output.tflite"
    for command in (
        ["opt", compiled, "-o", output],
        ["quantize", compiled, "--data", data, "-o", output],
        ["run", compiled, "--data", data, "-o", output.with_suffix(".npz")],
        ["compare", original, compiled, "--data", data],
    ):
        assert "by Vela" in qtool(*command, status=1).stderr
    assert not output.exists()
