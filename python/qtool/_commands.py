"""A function for each command."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from ._call import Call, calling
from ._errors import UsageError
from ._metric import Metric
from ._process import Progress, in_notebook
from ._results import Comparison, Inspection, Outputs, Quantization, Statistics, Sweep
from ._values import File, Model, Samples

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import (
        CalibrateOptions,
        CompareOptions,
        InspectOptions,
        MergeOptions,
        QuantizeOptions,
        RunOptions,
        SweepOptions,
    )


def quantize(
    model: Model,
    data: Samples | None = None,
    *,
    representative_dataset: Samples | None = None,
    eval: Samples | None = None,
    metric: Metric | None = None,
    lower_is_better: bool | None = None,
    progress: Progress | None = None,
    **options: Unpack[QuantizeOptions],
) -> Quantization:
    """Calibrates a float model on `data`, quantizes it, and measures on `eval` what was lost.

    `representative_dataset` is TFLiteConverter's name for `data`. `metric(outputs, labels)` is a figure of your own,
    which then leads the verdict, and which `max_drop` bounds.
    """
    if data is not None and representative_dataset is not None:
        raise UsageError("give either data or representative_dataset")
    with calling("quantize", options) as call:
        call.add_model(model)
        call.add_samples("data", "data", data)
        call.add_samples("data", "representative_dataset", representative_dataset)
        call.add_samples("eval", "eval", eval)
        call.add_metric(metric, lower_is_better)
        written = call.output("output", "result.model", "")  # With no extension, a bundle stays one.
        page = _page(call, options)
        printed = call.run(progress, "--json")
        return call.result(Quantization, printed, model=written.read_bytes(), html=_read(page))


def sweep(
    model: Model,
    data: Samples,
    *,
    eval: Samples | None = None,
    progress: Progress | None = None,
    **options: Unpack[SweepOptions],
) -> Sweep:
    """Tries each scheme that the target runs, and gives the accuracy and the cost of each."""
    with calling("sweep", options) as call:
        call.add_model(model)
        call.add_samples("data", "data", data)
        call.add_samples("eval", "eval", eval)
        page = _page(call, options)
        printed = call.run(progress, "--json")
        return call.result(Sweep, printed, html=_read(page))


def calibrate(
    model: Model, data: Samples, *, progress: Progress | None = None, **options: Unpack[CalibrateOptions]
) -> Statistics:
    """Measures a float model's values on the samples, or with `shard="K/N"` on a part of them."""
    with calling("calibrate", options) as call:
        call.add_model(model)
        call.add_samples("data", "data", data)
        written = call.output("output", "the statistics", ".json")
        printed = call.run(progress, "--json")
        return call.result(Statistics, printed, contents=written.read_bytes())


def merge(*statistics: File, **options: Unpack[MergeOptions]) -> Statistics:
    """Joins the statistics of shards."""
    with calling("merge", options) as call:
        for position, part in enumerate(statistics):
            call.add_file(f"statistics[{position}]", part)
        written = call.output("output", "the statistics", ".json")
        printed = call.run(None, "--json")
        return call.result(Statistics, printed, contents=written.read_bytes())


def compare(
    model: Model,
    quantized: File,
    data: Samples,
    *,
    metric: Metric | None = None,
    lower_is_better: bool | None = None,
    progress: Progress | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Measures a quantized model, from any tool, against its float original."""
    with calling("compare", options) as call:
        call.add_model(model)
        call.add_file("quantized", quantized)
        call.add_samples("data", "data", data)
        call.add_metric(metric, lower_is_better)
        page = _page(call, options)
        printed = call.run(progress, "--json")
        return call.result(Comparison, printed, html=_read(page))


def run(model: Model, data: Samples, *, progress: Progress | None = None, **options: Unpack[RunOptions]) -> Outputs:
    """Runs a model on the samples. Outputs are real values, unless `raw=True`."""
    with calling("run", options) as call:
        call.add_model(model)
        call.add_samples("data", "data", data)
        written = call.output("output", "the outputs", ".npz")
        printed = call.run(progress, "--json")
        arrays = {} if written.suffix.lower() == ".wav" else _arrays(written, json.loads(printed)["outputs"])
        return call.result(Outputs, printed, arrays=arrays)


@overload
def inspect(model: Model, *, ir: Literal[True]) -> str: ...
@overload
def inspect(model: Model, *, ir: Literal[False] = False, **options: Unpack[InspectOptions]) -> Inspection: ...
def inspect(model: Model, *, ir: bool = False, **options: Unpack[InspectOptions]) -> Inspection | str:
    """Describes a model, or with `ir=True` returns its graph as text."""
    with calling("inspect", options) as call:
        call.add_model(model)
        return call.run(None, "--ir") if ir else call.result(Inspection, call.run(None, "--json"))


def _page(call: Call, options: Mapping[str, object]) -> Path | None:
    """The report page takes time to make, so it is made only on request or where it will be seen."""
    return call.output("html", "result.html", ".html") if options.get("html") or in_notebook() else None


def _read(page: Path | None) -> str | None:
    return page.read_text(encoding="utf-8") if page and page.exists() else None


def _arrays(path: Path, outputs: list[dict[str, Any]]) -> dict[str, Any]:
    with np.load(path) as archive:
        return {
            name: archive[name] if name in archive else [archive[f"{name}/{i}"] for i in range(samples)]
            for name, samples in ((output["name"], output["samples"]) for output in outputs)
        }
