"""Small language models in the conventions of both exporters, judged in LiteRT and LiteRT-LM."""

import random
import subprocess

import numpy as np
import pytest

from harness import language
from harness.environments import LM, MAIN, SUITE
from harness.measures import worst_sqnr

STYLES = ("plain", "tied", "embedder", "recurrent")
PREFILL, CONTEXT = 8, 200
UNSEEN = np.random.default_rng(0).integers(0, 96, 100, dtype=np.int32)
BLOCKS = ("--scheme", "dynamic", "--weight-bits", 4, "--block-size", 32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a bundle of each style, with a second model that no text reaches."""
    folder = tmp_path_factory.mktemp("language")
    for flags in ("-decoders", "small"), ("-transformers",):
        subprocess.run(["go", "run", "./randomgraphs", *flags, "-o", folder], cwd=SUITE, check=True)
    (folder / "text.txt").write_text("".join(random.Random(0).choices([*map(chr, range(32, 127))], k=5000)))
    for style in STYLES:
        models = {"prefill_decode": folder / f"{style}-float.tflite", "aux": folder / "bert-float.tflite"}
        if style == "embedder":
            models["embedder"] = folder / "embedder-embedder.tflite"
        axes = {"k": 1, "v": 1} if style == "plain" else {"k": 2, "v": 3}
        caches = {f"kv_cache_{kind}_{block}": axis for kind, axis in axes.items() for block in range(2)}
        LM.call(language.bundle, folder / f"{style}.litertlm", models, caches, CONTEXT)
    return folder


def quantized(qtool, folder, style, *flags):
    path = folder / "quantized.litertlm"
    return path, qtool.json("quantize", folder / f"{style}.litertlm", "--data", folder / "text.txt", "-o", path, *flags)


def in_litert(bundle, kernels="xnnpack"):
    _, _, model, _, *embedder, _ = LM.call(language.sections, bundle)
    return {"logits": MAIN.call(language.logits, model, next(iter(embedder), None), UNSEEN, kernels)}


@pytest.mark.parametrize("style", STYLES)
def test_a_whole_text_gives_what_prefill_and_decode_do(qtool, folder, style):
    ours = qtool.run(folder / f"{style}.litertlm", {"tokens": UNSEEN[None]})["logits"][0, 0, PREFILL:]
    assert worst_sqnr(in_litert(folder / f"{style}.litertlm"), {"logits": ours}) > 90


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("flags", "least"), [((), 33), (BLOCKS, 26), (("--weight-bits", 4), 25)])
def test_the_verdict_holds_in_litert(qtool, folder, style, flags, least):
    path, verdict = quantized(qtool, folder, style, *flags)
    want = in_litert(folder / f"{style}.litertlm")
    for kernels in "xnnpack", "optimized":
        sqnr = worst_sqnr(want, in_litert(path, kernels))
        assert sqnr > least
        assert sqnr == pytest.approx(verdict["accuracy"]["outputs"][0]["sqnr"], abs=2.5)


@pytest.mark.parametrize("style", ["plain", "embedder"])
def test_litert_lm_answers(qtool, folder, style):
    path, verdict = quantized(qtool, folder, style, *BLOCKS)
    assert LM.call(language.answer, path, "What comes after A, B and C? ABC", 6) == "DEFGHI"
    assert verdict["quantized_bytes"] == path.stat().st_size
    before, after = (LM.call(language.sections, bundle) for bundle in (folder / f"{style}.litertlm", path))
    for old, new in zip(before, after, strict=True):
        assert len(new) < len(old) / 2 if old[4:8] == b"TFL3" else new == old


@pytest.mark.parametrize(("scheme", "least"), [("int16x8", 20), ("weight-only", 25), ("float16", 50)])
def test_other_schemes_take_text(qtool, folder, scheme, least):
    path, verdict = quantized(qtool, folder, "embedder", "--scheme", scheme, "--effort", "fast", "--limit", 4)
    assert worst_sqnr(in_litert(folder / "embedder.litertlm"), in_litert(path)) > least
    assert verdict["accuracy"]["metrics"][0]["name"] == "perplexity"
    assert not [warning for warning in verdict["warnings"] if "no sample reached" in warning]
