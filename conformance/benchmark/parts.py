"""The parts of the benchmark. Each prepares its files in a folder, and returns its jobs by name."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmark import peers
from benchmark.jobs import Cost, Job
from harness.environments import MAIN, PEERS, TENSORFLOW, Environment
from harness.litert import Arrays
from harness.models import Model
from harness.tool import Qtool

Jobs = dict[str, Job]

_LARGE_SAMPLES = 64
_PHOTOS, _PHOTO_SIZE = 16, (4000, 3000)


def _samples(model: Model) -> Arrays:
    return {name: values for name, values in model.samples("calibration").items() if name != "labels"}


def _save(path: Path, samples: Arrays, count: int | None = None) -> Path:
    """Saves the given number of samples, going round again if there are too few."""
    count = count or min(map(len, samples.values()))
    arrays = {name: np.resize(values, (count, *values.shape[1:])) for name, values in samples.items()}
    np.savez(path, allow_pickle=False, **arrays)
    return path


def _peer(environment: Environment, tool: Callable[[Path, Path, Path], Cost], model: Path, data: Path) -> Job:
    command = environment.python, "-m", "benchmark.peers", tool.__name__, model, data, data.with_name("out.tflite")
    return Job([*command], lambda printed: json.loads(printed.splitlines()[-1]))


def _quantize(qtool: Qtool, model: Model, data: Path, *flags: object) -> Job:
    return Job([qtool.path, "quantize", model.path, "--data", data, "-o", data.with_name("out.tflite"), *flags])


def _run(qtool: Qtool, model: Model, data: Path, *flags: object) -> Job:
    return Job([qtool.path, "run", model.path, "--data", data, "-o", data.with_name("out.npz"), *flags])


def _median(printed: str) -> Cost:
    return {"invoke": json.loads(printed)["signatures"][0]["median_ms"] / 1000}


def usual(qtool: Qtool, model: Model, folder: Path) -> Jobs:
    """time inference and quantization beside the other tools"""
    samples = _samples(model)
    data, one = _save(folder / "calibration.npz", samples), _save(folder / "one.npz", samples, 1)
    tenfold = _save(folder / "tenfold.npz", samples, 10 * min(map(len, samples.values())))
    int8, signed, plain = (folder / f"{name}.tflite" for name in ("int8", "signed", "plain"))
    qtool("quantize", model.path, "--data", data, "--effort", "fast", "-o", int8)
    peers.add_signature(model.path, signed)
    qtool("opt", signed, "--pass", "fold-constants,remove-dead", "-o", plain)
    jobs = {}
    for kind, file in ("float", model.path), ("int8", int8):
        jobs[kind] = Job([qtool.path, "bench", file, "--data", one, "--threads", 1, "--json"], _median)
        jobs[f"xnnpack-{kind}"] = _peer(MAIN, peers.xnnpack_median, file, one)
    return jobs | {
        "fast": _quantize(qtool, model, data, "--effort", "fast"),
        "default": _quantize(qtool, model, data, "--scheme", "int8"),
        "tensorflow": _peer(TENSORFLOW, peers.tensorflow, plain, data),
        "litert-quantizer": _peer(PEERS, peers.litert_quantizer, plain, data),
        "one-thread": _quantize(qtool, model, data, "--effort", "fast", "--threads", 1),
        "two-threads": _quantize(qtool, model, data, "--effort", "fast", "--threads", 2),
        "tenfold": _quantize(qtool, model, tenfold, "--effort", "fast"),
    }


def budget(qtool: Qtool, model: Model, folder: Path) -> Jobs:
    """time --min-sqnr 20 against no budget"""
    data = _save(folder / "calibration.npz", _samples(model))
    return {
        "budget": _quantize(qtool, model, data, "--scheme", "int8", "--min-sqnr", 20),
        "no-budget": _quantize(qtool, model, data, "--scheme", "int8"),
    }


def photos(qtool: Qtool, model: Model, folder: Path) -> Jobs:
    """time 12-megapixel photos against shrunk ones, for a model that takes one RGB image with its channels last"""
    (samples,) = _samples(model).values()
    images = np.resize(samples, (_PHOTOS, *samples.shape[-3:]))
    std = 255 / float(np.ptp(images))
    mean = -float(images.min()) * std
    grain = np.random.RandomState(0).randint(-8, 9, (*_PHOTO_SIZE[::-1], 1), np.int16)  # A smooth JPEG decodes faster.
    for name in "photos", "shrunk":
        (folder / name).mkdir(exist_ok=True)
    for i, values in enumerate(images):
        small = Image.fromarray((values * std + mean).round().astype(np.uint8))
        large = Image.fromarray((np.asarray(small.resize(_PHOTO_SIZE)) + grain).clip(0, 255).astype(np.uint8))
        large.save(folder / "photos" / f"{i}.jpg", quality=90)
        large.resize(small.size, Image.Resampling.BILINEAR).save(folder / "shrunk" / f"{i}.jpg", quality=90)
    jobs, flags = {}, (f"--mean={mean}", f"--std={std}")
    for name in "photos", "shrunk":
        jobs[name] = _quantize(qtool, model, folder / name, "--scheme", "int8", *flags)
        jobs[f"run-{name}"] = _run(qtool, model, folder / name, *flags)
    return jobs


def _one_sample(qtool: Qtool, model: Model, one: Path) -> Jobs:
    return {
        "sample-one-thread": _run(qtool, model, one, "--threads", 1),
        "sample-two-threads": _run(qtool, model, one, "--threads", 2),
    }


def large(qtool: Qtool, model: Model, folder: Path) -> Jobs:
    """time quantize with no flags against one pass of LiteRT, once, for the large model in a folder"""
    samples = _samples(model)
    data = _save(folder / "calibration.npz", samples, _LARGE_SAMPLES)
    return _one_sample(qtool, model, _save(folder / "one.npz", samples, 1)) | {
        "no-flags": replace(_quantize(qtool, model, data), once=True),
        "xnnpack-pass": replace(_peer(MAIN, peers.xnnpack_pass, model.path, data), once=True),
    }


def layers(qtool: Qtool, model: Model, folder: Path) -> Jobs:
    """measure compare --layers on one sample, once, for the large model in a folder"""
    one, int8 = _save(folder / "one.npz", _samples(model), 1), folder / "int8.tflite"
    qtool("quantize", model.path, "--data", one, "--effort", "fast", "-o", int8)
    compare = Job([qtool.path, "compare", model.path, int8, "--data", one, "--layers"], once=True)
    return _one_sample(qtool, model, one) | {"layers": compare}


# Each of these has a flag of its name. The large ones have a table of their own.
NAMED, LARGE = (budget, photos), (large, layers)
