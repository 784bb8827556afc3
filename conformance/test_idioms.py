"""The models of testdata/idioms.txtar, quantized and then run in LiteRT, TFLite Micro and Vela."""

import re
from collections import Counter

import numpy as np
import pytest

from harness import embedded, litert
from harness.environments import MAIN, MICRO, SUITE
from harness.measures import sqnr
from test_tasks import assemble

_, *PARTS = re.split(r"^-- (.*) --\n", (SUITE.parent / "testdata/idioms.txtar").read_text(), flags=re.MULTILINE)
MODELS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_idiom(qtool, name, tmp_path):
    random, (wants, text) = np.random.default_rng(1), MODELS[name].split("\n", 1)

    def weights(match):
        numbers = random.uniform(-1, 1, np.prod([int(size) for size in match[1].split(",")]))
        return f"[{match[1]}] = {{{', '.join(f'{x:.3f}' for x in numbers)}}}"

    path = assemble(qtool, tmp_path, re.sub(r"\[([\d,]+)\] = \{9\}", weights, text))
    [(port, (shape, dtype))] = MAIN.call(litert.describe_inputs, path).items()
    samples = random.uniform(-4, 4, (64, *shape))
    samples = (samples.round() if "whole numbers" in wants else samples).astype(dtype)
    np.savez(data := tmp_path / "samples.npz", **{port: samples})
    [want] = MAIN.call(litert.run, path, {port: samples}).values()

    def quantized(target):
        result = tmp_path / f"{target}.tflite"
        qtool("quantize", path, "--data", data, "--scheme", "int8", "--target", target, "-o", result)
        return result

    if "litert: -" not in wants:
        result = quantized("litert")
        for kernels in litert.KERNEL_SETS:
            [got] = MAIN.call(litert.run, result, {port: samples}, kernels).values()
            assert sqnr(want, got) > 25, kernels
    if "micro: -" not in wants:
        result = quantized("micro")
        [signature] = qtool.json("inspect", result)["signatures"]
        [source], [sink] = signature["inputs"], signature["outputs"]
        if source.get("scale"):
            samples = np.clip(np.round(samples / source["scale"]) + source["zero_point"], -128, 127).astype(np.int8)
        got = np.stack([y for [y] in MICRO.call(embedded.invoke, result.read_bytes(), [[x] for x in samples])])
        assert sqnr(want, (got.astype(float) - sink["zero_point"]) * sink["scale"]) > 25
    if "ethos-u: -" not in wants:
        assert MICRO.call(embedded.left_on_cpu, quantized("ethos-u").read_bytes()) == Counter()
