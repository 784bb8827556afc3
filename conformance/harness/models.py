"""The folder of whole models that QTOOL_MODELS names."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from harness import litert, recipes
from harness.environments import MAIN

Split = Literal["calibration", "test"]

_GENERATED_SAMPLES = 8


@dataclass
class Model:
    """A folder with float.tflite, and optionally calibration.npz, test.npz and about.json."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        return self.folder / "float.tflite"

    @cached_property
    def about(self) -> dict[str, Any]:
        path = self.folder / "about.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    @property
    def has_samples(self) -> bool:
        return "samples" in self.about or any(self.folder.glob("*.npz"))

    def samples(self, split: Split, limit: int | None = None) -> litert.Arrays:
        """Returns arrays by input name, and perhaps "labels". A model that has no samples gets generated ones."""
        if "samples" in self.about:
            count = min(filter(None, (limit, self.about.get("limit"))), default=None)
            return recipes.make(self.about["samples"], self.folder.parent.parent / "samples", split, count)
        if not self.has_samples:
            return self._generate(np.random.RandomState(split == "test"), limit or _GENERATED_SAMPLES)
        path = self.folder / f"{split}.npz"
        with np.load(path if path.exists() else min(self.folder.glob("*.npz"))) as archive:
            return {name: values[:limit] for name, values in archive.items()}

    def write_samples(self, split: Split, folder: Path, limit: int | None = None) -> Path:
        """Saves `samples` as an .npz in a folder, for `--data` or `--eval`."""
        path = folder / f"{self.name}-{split}.npz"
        np.savez(path, allow_pickle=False, **self.samples(split, limit))
        return path

    def _generate(self, random: np.random.RandomState, count: int) -> litert.Arrays:
        """Reals lie between 0 and 1. Integers are small, since they are often indices."""
        return {
            name: random.uniform(0, 10 if np.issubdtype(dtype, np.integer) else 1, (count, *shape)).astype(dtype)
            for name, (shape, dtype) in MAIN.call(litert.describe_inputs, self.path).items()
        }


def find() -> dict[str, Model]:
    """Returns the models by name: none if QTOOL_MODELS is unset."""
    root = os.environ.get("QTOOL_MODELS")
    if not root:
        return {}
    models = {path.parent.name: Model(path.parent) for path in sorted(Path(root).resolve().glob("*/float.tflite"))}
    if not models:
        raise FileNotFoundError(f"QTOOL_MODELS is {root}, which holds no NAME/float.tflite")
    return models
