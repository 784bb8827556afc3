"""What users get at the default effort, judged by LiteRT on samples that the file was not fitted on."""

import os
import re
import wave

import numpy as np
import pytest

from benchmark.accuracy import Judge
from harness import litert
from harness.environments import SUITE
from harness.measures import sqnr

NOISE, SOUND = 1, 20  # dB
LARGE = 40_000  # values in a sample

# The manual's table is the floor, so that neither can change without the other.
MANUAL = (SUITE.parent / "docs/accuracy.md").read_text()
PUBLISHED = {
    name: float(decibels)
    for name, decibels in re.findall(r"^\| ([a-z0-9-]+) (?:\|[^|]*){3}\| \**(-?\d+\.\d)", MANUAL, re.MULTILINE)
}


def judge_of(model):
    values = sum(values[0].size for values in model.samples("test", 1).values())
    if values > LARGE and not os.environ.get("QTOOL_EXHAUSTIVE"):
        pytest.skip("a large model takes QTOOL_EXHAUSTIVE=1")
    return Judge(model)


def decibels(qtool, model, judge, folder, *flags):
    data, path = model.write_samples("calibration", folder), folder / "quantized.tflite"
    qtool("quantize", model.path, "--data", data, "-o", path, *flags)
    return judge.score_file(path).decibels


def test_the_manual_has_its_table():
    assert len(PUBLISHED) >= 20


@pytest.mark.models(*PUBLISHED)
def test_published_accuracy_holds(qtool, model, tmp_path):
    assert decibels(qtool, model, judge_of(model), tmp_path, "--scheme", "int8") >= PUBLISHED[model.name] - NOISE


@pytest.mark.models("face-blendshapes", "lyra-quantizer")
def test_default_mends_what_int8_damages(qtool, model, tmp_path):
    assert PUBLISHED[model.name] < SOUND - NOISE <= decibels(qtool, model, judge_of(model), tmp_path)


@pytest.mark.models(where=lambda model: model.has_samples and model.name not in PUBLISHED)
def test_default_is_no_worse_than_fast(qtool, model, tmp_path):
    judge = judge_of(model)
    fast = decibels(qtool, model, judge, tmp_path, "--effort", "fast")
    assert decibels(qtool, model, judge, tmp_path) >= fast - 2 * NOISE  # Both are noisy.


CLOSED_LOOP = re.findall(r"^\| `--feed-back`(?: `([^`]*)`)? \| (-?\d+\.\d) \|", MANUAL, re.MULTILINE)


def spectra(path):
    with wave.open(str(path)) as file:
        sound = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, (384, 0)), 512)[::128]
    return np.abs(np.fft.rfft(frames))[:, None, None].astype(np.float32)


def masks_in_a_closed_loop(path, recordings):
    interpreter, masks = litert.load(path, "xnnpack"), []
    interpreter.allocate_tensors()
    (spectrum, before), (mask, after) = interpreter.get_input_details(), interpreter.get_output_details()
    for recording in recordings:
        state = np.zeros(before["shape"], np.float32)
        for frame in spectra(recording):
            interpreter.set_tensor(spectrum["index"], frame)
            interpreter.set_tensor(before["index"], state)
            interpreter.invoke()
            state = interpreter.get_tensor(after["index"])
            masks.append(interpreter.get_tensor(mask["index"]))
    return np.stack(masks)


@pytest.mark.models("dtln-1")
def test_published_accuracy_holds_in_a_closed_loop(qtool, model, tmp_path):
    speech, frames, path = model.folder.parents[1] / "samples/speech", tmp_path / "frames", tmp_path / "q.tflite"
    frames.mkdir()
    for recording in (speech / "calibration").glob("*.wav"):
        np.savez(frames / recording.stem, input_2=spectra(recording))
    tests = sorted((speech / "test").glob("*.wav"))
    want, figures = masks_in_a_closed_loop(model.path, tests), {}
    for flags, _ in CLOSED_LOOP:
        qtool("quantize", model.path, "--data", frames, "--feed-back", "Identity_1=input_3", "-o", path, *flags.split())
        figures[flags] = sqnr(want, masks_in_a_closed_loop(path, tests))
    print(figures)
    assert len(figures) > 1
    assert all(figures[flags] >= float(published) - NOISE for flags, published in CLOSED_LOOP)
