"""Prints the table of docs/accuracy.md for the models with samples in the folder that QTOOL_MODELS names.

Each tool quantizes on the calibration samples. LiteRT, with its default kernels, runs the result on the test samples.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark import peers
from harness import litert, models
from harness.environments import MAIN, PEERS, TENSORFLOW, CrashError, Environment, RemoteError
from harness.measures import sqnr
from harness.tool import Qtool

_TOOLS = ("TensorFlow", "LiteRT Quantizer", "qtool")


@dataclass
class Score:
    decibels: float
    top1: float | None

    def __str__(self) -> str:
        return f"{self.decibels:.1f}" + ("" if self.top1 is None else f" ({self.top1:.1f})")


class Judge:
    """Scores files against one float model."""

    def __init__(self, model: models.Model) -> None:
        self.about, self.samples = model.about, model.samples("test")
        self.labels = self.samples.pop("labels", None)
        self.want = MAIN.call(litert.run, model.path, self.samples, "xnnpack")

    def score(self, got: litert.Arrays) -> Score:
        """The SQNR is that of the worst output, or of the score columns where about.json names them."""
        pairs = [(want, got[name]) for name, want in self.want.items() if want.dtype == np.float32]
        name, first = self.about.get("scores_output", next(iter(self.want))), self.about.get("first_score_column", 0)
        if first:
            pairs.append((self.want[name][..., first:], got[name][..., first:]))
        top1 = None if self.labels is None else _top1(got[name][..., first:], self.labels)
        return Score(min(sqnr(*pair) for pair in pairs), top1)

    def score_file(self, path: Path) -> Score | None:
        """Returns None for a file that is missing or does not run."""
        try:
            return self.score(MAIN.call(litert.run, path, self.samples, "xnnpack"))
        except (CrashError, RemoteError):
            return None


def _top1(scores: litert.Array, labels: litert.Array) -> float:
    """Classes that tie for the highest score share the credit."""
    best = scores.reshape(len(labels), -1, scores.shape[-1]).max(axis=1)
    winners = best == best.max(axis=1, keepdims=True)
    return 100 * float(np.mean(winners[np.arange(len(labels)), labels] / winners.sum(axis=1)))


def _peer(environment: Environment, tool: Callable[[Path, Path, Path], object], *files: Path) -> Path:
    try:
        environment.call(tool, *files)
    except (CrashError, RemoteError) as error:
        print(f"{tool.__name__} failed: {str(error).splitlines()[-1][:200]}", file=sys.stderr)
    return files[-1]


def _measure(qtool: Qtool, model: models.Model, folder: Path) -> tuple[list[Score | None], str]:
    """Returns the tools' scores, and the table's row."""
    judge, data = Judge(model), model.write_samples("calibration", folder)
    signed, plain, ours = folder / "signed.tflite", folder / "plain.tflite", folder / "qtool.tflite"
    peers.add_signature(model.path, signed)
    qtool("opt", signed, "--pass", "fold-constants,remove-dead", "-o", plain)
    verdict = json.loads(qtool("quantize", model.path, "--data", data, "--scheme", "int8", "-o", ours, "--json").stdout)
    files = [
        _peer(TENSORFLOW, peers.tensorflow, plain, data, folder / "tensorflow.tflite"),
        _peer(PEERS, peers.litert_quantizer, plain, data, folder / "litert_quantizer.tflite"),
        ours,
    ]
    scores = [judge.score_file(path) for path in files]
    best = max((score.decibels for score in scores if score), default=0)
    cells = [f"**{score}**" if score and score.decibels == best else str(score or "fails") for score in scores]
    top1 = judge.score(judge.want).top1
    floats = len(verdict["exceptions"] or [])
    return scores, f"| {' | '.join([model.name, '' if top1 is None else f'({top1:.1f})', *cells, str(floats or '')])} |"


def main() -> None:
    known = {name: model for name, model in models.find().items() if model.has_samples}
    parser = argparse.ArgumentParser("conformance/run python main -m benchmark.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help="the name of a model's folder (all by default)")
    names = parser.parse_args().names or list(known)
    if not names or set(names) - set(known):
        parser.error(f"the folder that QTOOL_MODELS names has these models with samples: {sorted(known)}")

    print(f"| Model | Float | {' | '.join(_TOOLS)} | qtool's float ops |\n|---|--:|--:|--:|--:|--:|")
    rows = []
    with tempfile.TemporaryDirectory() as root:
        qtool = Qtool.build(Path(root))
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                scores, row = _measure(qtool, known[name], Path(folder))
            rows.append(scores)
            print(row, flush=True)
    print()
    for column, tool in enumerate(_TOOLS[:-1]):
        gains = [ours.decibels - theirs.decibels for row in rows if (ours := row[-1]) and (theirs := row[column])]
        if gains:
            print(f"Against {tool}, on the {len(gains)} models where both give a file that runs: ", end="")
            print(f"median {statistics.median(gains):+.1f} dB, worst {min(gains):+.1f} dB.")


if __name__ == "__main__":
    main()
