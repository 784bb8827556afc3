"""Models with metadata, in MediaPipe Tasks."""

import base64

import numpy as np
import pytest

from harness import tasks
from harness.environments import RemoteError
from harness.measures import sqnr
from harness.tasks import MEDIAPIPE

LABELS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu"]
CENTRED = [127.5], [127.5]
IMAGENET = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
RANDOM = np.random.RandomState(0)
# Dull images, whose range is far from that of all pixels.
IMAGES = (RANDOM.randint(70, 160, (120, 1, 1, 3)) + RANDOM.randint(0, 40, (120, 4, 4, 3))).astype(np.uint8)
WEIGHTS = RANDOM.normal(0, 0.2, (7, 48)).astype(np.float32)


def quoted(data):
    return f'"{base64.b64encode(bytes(data)).decode()}"'


class Classifier:
    """A dense layer, whose last four scores are multiplied by a gain. Its metadata may leave out the normalization."""

    def __init__(self, qtool, folder, normalization=CENTRED, *, gain=1, stated=True, audio=False, calibration=""):
        self.qtool, self.folder, self.path = qtool, folder, folder / "float.tflite"
        metadata = MEDIAPIPE.call(
            tasks.describe,
            normalization if stated else None,
            "labels.txt",
            audio=audio,
            calibration=calibration and "curves.csv",
        )
        shape, labels = [1, 48] if audio else [1, 4, 4, 3], "\n".join(LABELS).encode()
        (folder / "float.qir").write_text(f"""
            func main(x: float32{shape}) {{
              few: float32[1,3] = FULLY_CONNECTED(x, float32[3,48] {quoted(WEIGHTS[:3])}, _)
              more: float32[1,4] = FULLY_CONNECTED(x, float32[4,48] {quoted(gain * WEIGHTS[3:])}, _)
              y: float32[1,7] = CONCATENATION(few, more, axis=1)
              return y
            }}
            metadata "TFLITE_METADATA" {quoted(metadata)}
            file "curves.csv" {quoted(calibration.encode())}
            file "labels.txt" {quoted(labels)}""")
        qtool("opt", folder / "float.qir", "-o", self.path)
        samples = ((IMAGES - np.array(normalization[0])) / normalization[1]).astype(np.float32)
        np.save(folder / "samples.npy", samples[20:].reshape(-1, *shape))
        self.wanted = samples[:20].reshape(-1, 48) @ WEIGHTS.T * ([1] * 3 + [gain] * 4)

    def quantize(self, *flags):
        """Returns the file, and all that was said of it."""
        path = self.folder / "quantized.tflite"
        result = self.qtool("quantize", self.path, "--data", self.folder / "samples.npy", "-o", path, *flags)
        return path, " ".join((result.stdout + result.stderr).split())

    def accuracy(self, path):
        """The SQNR in MediaPipe of the worse part of the scores, on other images than the samples."""
        results = MEDIAPIPE.call(tasks.classify, path, IMAGES[:20])
        scores = [{label: score for head in heads.values() for label, score in head.items()} for heads in results]
        got = np.array([[by_label[label] for label in LABELS] for by_label in scores])
        return min(sqnr(self.wanted[:, part], got[:, part]) for part in (slice(3), slice(3, 7)))


def folding(normalization):
    return ["--fold-mean", ",".join(map(str, normalization[0])), "--fold-std", ",".join(map(str, normalization[1]))]


@pytest.mark.parametrize("normalization", [CENTRED, ([0], [255]), ([0], [1]), ([-64], [128]), IMAGENET], ids=str)
@pytest.mark.parametrize("flags", ["--input-type uint8", "--io uint8 --effort fast"])
def test_uint8_input_takes_raw_pixels(qtool, tmp_path, normalization, flags):
    model = Classifier(qtool, tmp_path, normalization)
    path, said = model.quantize(*flags.split())
    assert model.accuracy(path) > 20
    assert "takes raw pixels" in said and "refuse" not in said and "warning: MediaPipe" not in said


@pytest.mark.parametrize("input_type", ["float32", "uint8"])
@pytest.mark.parametrize("stated", [True, False])
def test_folding_keeps_the_labels(qtool, tmp_path, input_type, stated):
    model = Classifier(qtool, tmp_path, IMAGENET, stated=stated)
    path, said = model.quantize(*folding(IMAGENET), "--input-type", input_type)
    assert model.accuracy(path) > 20
    assert "warning: MediaPipe" not in said and "refuse" not in said and "not those that were folded" not in said


@pytest.mark.parametrize("flags", [[], folding(CENTRED)], ids=["alone", "folded"])
def test_splitting_divides_the_labels(qtool, tmp_path, flags):
    model = Classifier(qtool, tmp_path, gain=100)
    path, _ = model.quantize("--split-outputs", "--io", "uint8", *flags)
    [heads] = MEDIAPIPE.call(tasks.classify, path, IMAGES[:1])
    assert {name: sorted(head) for name, head in heads.items()} == {"scores_0": LABELS[:3], "scores_1": LABELS[3:]}
    assert model.accuracy(path) > 20


def test_splitting_divides_the_score_calibration(qtool, tmp_path):
    # A curve without a slope gives half of its first number, and an empty row the default score.
    model = Classifier(qtool, tmp_path, gain=100, calibration="0.5,0,0\n1,0,0\n\n0.75,0,0\n\n0.125,0,0\n")
    [heads] = MEDIAPIPE.call(tasks.classify, model.quantize("--split-outputs")[0], IMAGES[:1])
    scores = [0.25, 0.5, 0.125, 0.375, 0.125, 0.0625, 0.125]
    assert heads["scores_0"] | heads["scores_1"] == dict(zip(LABELS, scores, strict=True))


def test_a_slice_keeps_its_input(qtool, tmp_path):
    model = Classifier(qtool, tmp_path)
    qtool("extract", model.path, "--to", "few", "-o", tmp_path / "slice.tflite")
    embedding = MEDIAPIPE.call(tasks.embed, tmp_path / "slice.tflite", IMAGES[0])
    np.testing.assert_allclose(embedding, model.wanted[0, :3], atol=1e-4)


@pytest.mark.parametrize("side", ["--input-type", "--output-type"])
@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8", "int16"])
def test_a_refusal_is_foretold(qtool, tmp_path, side, dtype):
    model = Classifier(qtool, tmp_path)
    path, said = model.quantize(side, dtype, *["--scheme", "int16x8"] * (dtype == "int16"))
    if dtype.startswith("int"):
        assert f"use {side} uint8 or float32" in said
        with pytest.raises(RemoteError, match=f"(got|found) {dtype.upper()}"):
            model.accuracy(path)
    else:
        assert "refuse" not in said
        assert model.accuracy(path) > 20


@pytest.mark.parametrize(("stated", "refusal"), [(True, "Per-channel"), (False, "NormalizationOptions")])
def test_a_float_image_needs_one_normalization(qtool, tmp_path, stated, refusal):
    model = Classifier(qtool, tmp_path, IMAGENET, stated=stated)
    path, said = model.quantize()
    assert "will refuse the float32 input" in said and "--fold-mean" in said
    with pytest.raises(RemoteError, match=refusal):
        model.accuracy(path)


def test_sound_must_be_float(qtool, tmp_path):
    model = Classifier(qtool, tmp_path, stated=False, audio=True)
    path, said = model.quantize("--input-type", "uint8")
    assert "will refuse" in said and "--input-type float32" in said
    with pytest.raises(RemoteError, match="UINT8"):
        MEDIAPIPE.call(tasks.load_for_audio, path)
    MEDIAPIPE.call(tasks.load_for_audio, model.quantize("--input-type", "float32")[0])


@pytest.mark.parametrize(
    ("stated", "flags", "advice"), [(False, [], "--fold-mean"), (True, ["--input-range", "-0.5,0.6"], "--input-range")]
)
def test_a_scale_that_misreads_pixels_is_warned_of(qtool, tmp_path, stated, flags, advice):
    model = Classifier(qtool, tmp_path, stated=stated)
    path, said = model.quantize("--input-type", "uint8", *flags)
    assert "warning: MediaPipe feeds raw pixels" in said and advice in said
    assert model.accuracy(path) < 10
