"""Turns costs into a Markdown table."""

from dataclasses import dataclass
from statistics import geometric_mean

from benchmark.jobs import Costs


@dataclass
class Figure:
    """A cost of a job, perhaps less that of another."""

    job: str
    key: str = "seconds"
    less: str | None = None

    @property
    def jobs(self) -> set[str]:
        return {self.job, self.less or self.job}

    def of(self, costs: Costs) -> float:
        return costs[self.job][self.key] - (costs[self.less][self.key] if self.less else 0)


_DECODING = Figure("run-photos", less="run-shrunk")

# Each row is a figure, or the ratio of two.
_ROWS: dict[str, list[Figure]] = {
    "Float inference: speed against XNNPACK": [Figure("xnnpack-float", "invoke"), Figure("float", "invoke")],
    "int8 inference: speed against XNNPACK": [Figure("xnnpack-int8", "invoke"), Figure("int8", "invoke")],
    "`--effort fast`: speed against TensorFlow once loaded": [Figure("tensorflow", "loaded"), Figure("fast")],
    "Default effort: speed against TensorFlow's whole run": [Figure("tensorflow"), Figure("default")],
    "Two threads: speed against one": [Figure("one-thread"), Figure("two-threads")],
    "`--min-sqnr 20`: time against no budget": [Figure("budget"), Figure("no-budget")],
    "12-megapixel photos: time against shrunk ones": [Figure("photos"), Figure("shrunk")],
    "12-megapixel photos: added time against one decoding each": [Figure("photos", less="shrunk"), _DECODING],
    "`--effort fast`: peak memory against TensorFlow's": [
        Figure("fast", "megabytes"),
        Figure("tensorflow", "megabytes"),
    ],
    "Ten times the samples: time": [Figure("tenfold"), Figure("fast")],
    "Ten times the samples: peak memory": [Figure("tenfold", "megabytes"), Figure("fast", "megabytes")],
    "One sample on two threads: speed against one": [Figure("sample-one-thread"), Figure("sample-two-threads")],
    "No flags, 64 samples: time against one pass of LiteRT": [Figure("no-flags"), Figure("xnnpack-pass", "invoke")],
    "Seconds: qtool `--effort fast`": [Figure("fast")],
    "Seconds: qtool, default effort": [Figure("default")],
    "Seconds: TensorFlow once loaded": [Figure("tensorflow", "loaded")],
    "Seconds: LiteRT Quantizer once loaded": [Figure("litert-quantizer", "loaded")],
    "Seconds: decoding each photo once": [_DECODING],
    "Seconds: no flags, 64 samples": [Figure("no-flags")],
    "Peak MB: qtool `--effort fast`": [Figure("fast", "megabytes")],
    "Peak MB: TensorFlow": [Figure("tensorflow", "megabytes")],
    "Peak MB: no flags, 64 samples": [Figure("no-flags", "megabytes")],
    "Peak MB: `compare --layers`, one sample": [Figure("layers", "megabytes")],
}

JOBS = sorted({job for figures in _ROWS.values() for figure in figures for job in figure.jobs})


def _cells(figures: list[Figure], models: dict[str, Costs]) -> list[str]:
    """Gives the mean, if every model has the row's jobs, and then the value of each model that has them."""
    first, *base = figures
    values = {
        name: first.of(costs) / (base[0].of(costs) if base else 1)
        for name, costs in models.items()
        if all(figure.jobs <= costs.keys() for figure in figures)
    }
    mean = geometric_mean(values.values()) if len(values) == len(models) and min(values.values()) > 0 else None
    form = "{:.2f}x" if base else "{:.0f}" if first.key == "megabytes" else "{:.2f}"
    return ["" if value is None else form.format(value) for value in (mean, *map(values.get, models))]


def table(models: dict[str, Costs]) -> str:
    lines = [["Measure", "Geometric mean", *models], ["---", *["--:"] * (len(models) + 1)]]
    lines += [[title, *cells] for title, figures in _ROWS.items() if any(cells := _cells(figures, models))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
