"""Runs the tools on one model, and notes what each job costs."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark import peers
from harness.environments import MAIN, PEERS, TENSORFLOW, Environment
from harness.litert import Arrays
from harness.models import Model
from harness.tool import Qtool

INFERENCE_SAMPLES = 100

# The measures of meter.py, and for a peer those that it prints itself.
Cost = dict[str, float]
Costs = dict[str, Cost]


@dataclass
class Job:
    command: list[object]
    peer: Environment | None = None

    def run(self) -> Cost:
        command = [str(word) for word in (MAIN.python, "-S", Path(__file__).with_name("meter.py"), *self.command)]
        result = subprocess.run(command, env=MAIN.variables, capture_output=True, text=True, check=True)
        lines = [line for line in result.stdout.splitlines() if line]
        cost: Cost = json.loads(lines[-1])
        if cost.pop("status"):
            raise RuntimeError(f"{' '.join(command[3:])} failed:\n{result.stderr}")
        return cost | (json.loads(lines[-2]) if self.peer else {})


def _peer(environment: Environment, tool: str, *files: Path) -> Job:
    return Job([environment.python, "-m", "benchmark.peers", tool, *files], environment)


def _save(path: Path, samples: Arrays, count: int) -> Path:
    """Saves the given number of samples, going round again if there are too few."""
    arrays = {name: np.resize(values, (count, *values.shape[1:])) for name, values in samples.items()}
    np.savez(path, allow_pickle=False, **arrays)
    return path


def _jobs(qtool: Qtool, model: Model, folder: Path) -> dict[str, Job]:
    samples = {name: values for name, values in model.samples("calibration").items() if name != "labels"}
    count = min(map(len, samples.values()))
    calibration = _save(folder / "calibration.npz", samples, count)
    tenfold = _save(folder / "tenfold.npz", samples, 10 * count)
    inference = _save(folder / "inference.npz", samples, min(count, INFERENCE_SAMPLES))
    int8, plain, output, outputs = (folder / name for name in ("int8.tflite", "plain.tflite", "out.tflite", "out.npz"))
    qtool("quantize", model.path, "--data", calibration, "--effort", "fast", "-o", int8)
    peers.add_signature(model.path, output)
    qtool("opt", output, "--pass", "fold-constants,remove-dead", "-o", plain)

    def quantize(data: Path, *flags: object) -> Job:
        return Job([qtool.path, "quantize", model.path, "--data", data, "-o", output, *flags])

    jobs = {}
    for kind, file in ("float", model.path), ("int8", int8):
        jobs[f"run {kind}"] = Job([qtool.path, "run", file, "--data", inference, "-o", outputs, "--threads", 1])
        jobs[f"xnnpack {kind}"] = _peer(MAIN, "xnnpack", file, inference, outputs)
    return jobs | {
        "fast": quantize(calibration, "--effort", "fast"),
        "default": quantize(calibration, "--scheme", "int8"),
        "tensorflow": _peer(TENSORFLOW, "tensorflow", plain, calibration, output),
        "ai edge quantizer": _peer(PEERS, "ai_edge_quantizer", plain, calibration, output),
        "one thread": quantize(calibration, "--effort", "fast", "--threads", 1),
        "two threads": quantize(calibration, "--effort", "fast", "--threads", 2),
        "tenfold": quantize(tenfold, "--effort", "fast"),
    }


def measure(qtool: Qtool, model: Model, folder: Path, repeats: int) -> Costs:
    """Returns the least of each cost of each job. The jobs take turns, so that a busy spell falls on all of them."""
    jobs = _jobs(qtool, model, folder)
    os.sync()  # Writing out the samples would slow the first jobs.
    rounds = [{name: job.run() for name, job in jobs.items()} for _ in range(repeats)]
    return {name: {key: min(costs[name][key] for costs in rounds) for key in cost} for name, cost in rounds[0].items()}
