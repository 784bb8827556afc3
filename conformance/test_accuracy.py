"""What users get with no flags, judged by LiteRT on samples that the file was not fitted on."""

import os
import re

import pytest

from benchmark.accuracy import Judge
from harness.environments import SUITE

NOISE = 1  # dB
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
    assert decibels(qtool, model, judge_of(model), tmp_path) >= PUBLISHED[model.name] - NOISE


@pytest.mark.models(where=lambda model: model.has_samples and model.name not in PUBLISHED)
def test_default_is_no_worse_than_fast(qtool, model, tmp_path):
    judge = judge_of(model)
    fast = decibels(qtool, model, judge, tmp_path, "--effort", "fast")
    assert decibels(qtool, model, judge, tmp_path) >= fast - 2 * NOISE  # Both are noisy.
