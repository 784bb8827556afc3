"""A metric of the user's own, worked out for the program on the files that it writes."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

Metric: TypeAlias = Callable[[Any, Any], float]
"""A function of a model's outputs on many samples, and of their labels."""


class Scorer:
    """Answers the program's requests. The first is always for the float model."""

    def __init__(self, metric: Metric, lower_is_better: bool | None) -> None:
        if not callable(metric):
            raise UsageError(f"metric must be a function of outputs and labels, not a {type(metric).__name__}")
        self._metric, self._lower_is_better = metric, lower_is_better
        self._name = getattr(metric, "__name__", type(metric).__name__).replace("<lambda>", "your metric")

    def __call__(self, path: Path) -> str:
        outputs, labels = _load(path)
        value = self._score(outputs, labels)
        if self._lower_is_better is None and math.isfinite(value):
            self._lower_is_better = self._rises_with_noise(outputs, labels, value)
        known = {"Value": value} if math.isfinite(value) else {}
        return json.dumps({"Name": self._name, "LowerIsBetter": bool(self._lower_is_better), **known})

    def _score(self, outputs: dict[str, Any], labels: Any) -> float:
        value = self._metric(next(iter(outputs.values())) if len(outputs) == 1 else outputs, labels)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise UsageError(f"the metric must return one number, but gave {value!r:.80}") from None

    def _rises_with_noise(self, outputs: dict[str, Any], labels: Any, value: float) -> bool:
        """Tells the better direction by scoring outputs that were made worse."""
        random = np.random.default_rng(0)
        spoiled = self._score({name: _spoil(values, random) for name, values in outputs.items()}, labels)
        if spoiled == value or math.isnan(spoiled):
            raise UsageError("noise in the outputs does not show which way the metric is better; give lower_is_better")
        return spoiled > value


def _spoil(values: Any, random: np.random.Generator) -> Any:
    """Draws each value from anywhere in the output's range, so that probabilities stay within 0 and 1."""
    if isinstance(values, list):
        return [_spoil(sample, random) for sample in values]
    if values.dtype.kind != "f" or values.size == 0:
        return random.permutation(values)
    return random.uniform(values.min(), values.max(), values.shape).astype(values.dtype)


def _load(path: Path) -> tuple[dict[str, Any], Any]:
    with np.load(path) as archive:
        arrays: dict[str, Any] = {}
        for member in archive:
            name, _, index = member.rpartition("/")
            if index.isdigit() and f"{name}/0" in archive:  # Shapes vary from sample to sample.
                arrays.setdefault(name, []).append(archive[member])
            else:
                arrays[member] = archive[member]
    outputs = {name.removeprefix("output:"): _unbatched(arrays[name]) for name in arrays if name.startswith("output:")}
    return outputs, list(arrays["boxes"]) if "boxes" in arrays else arrays.get("labels")


def _unbatched(values: NDArray[Any] | list[NDArray[Any]]) -> Any:
    """Drops each sample's batch axis, so that outputs line up with labels as those of Keras's predict do."""
    if isinstance(values, list):
        return [sample[0] if sample.shape[:1] == (1,) else sample for sample in values]
    return values[:, 0] if values.ndim > 2 and values.shape[1] == 1 else values
