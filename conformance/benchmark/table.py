"""Turns costs into a Markdown table."""

from statistics import geometric_mean

from benchmark.jobs import Costs

# Each row is a job's cost, or the ratio of two.
_ROWS: list[tuple[str, tuple[str, str], tuple[str, str] | None]] = [
    ("Float inference: speed against XNNPACK", ("xnnpack float", "loaded"), ("run float", "seconds")),
    ("… against its `invoke` calls alone", ("xnnpack float", "invoking"), ("run float", "seconds")),
    ("int8 inference: speed against XNNPACK", ("xnnpack int8", "loaded"), ("run int8", "seconds")),
    ("… against its `invoke` calls alone", ("xnnpack int8", "invoking"), ("run int8", "seconds")),
    ("`--effort fast`: speed against TensorFlow once loaded", ("tensorflow", "loaded"), ("fast", "seconds")),
    ("Default effort: speed against TensorFlow's whole run", ("tensorflow", "seconds"), ("default", "seconds")),
    ("Two threads: speed against one", ("one thread", "seconds"), ("two threads", "seconds")),
    ("`--effort fast`: peak memory against TensorFlow's", ("fast", "megabytes"), ("tensorflow", "megabytes")),
    ("Ten times the samples: time", ("tenfold", "seconds"), ("fast", "seconds")),
    ("Ten times the samples: peak memory", ("tenfold", "megabytes"), ("fast", "megabytes")),
    ("Seconds: qtool `--effort fast`", ("fast", "seconds"), None),
    ("Seconds: qtool, default effort", ("default", "seconds"), None),
    ("Seconds: TensorFlow once loaded", ("tensorflow", "loaded"), None),
    ("Seconds: AI Edge Quantizer once loaded", ("ai edge quantizer", "loaded"), None),
    ("Peak MB: qtool `--effort fast`", ("fast", "megabytes"), None),
    ("Peak MB: TensorFlow", ("tensorflow", "megabytes"), None),
]


def table(models: dict[str, Costs]) -> str:
    lines = [["Measure", "Geometric mean", *models], ["---", *["--:"] * (len(models) + 1)]]
    for title, (job, key), base in _ROWS:
        values = [costs[job][key] / (costs[base[0]][base[1]] if base else 1) for costs in models.values()]
        digits, unit = 0 if key == "megabytes" and not base else 2, "x" if base else ""
        lines.append([title, *(f"{value:.{digits}f}{unit}" for value in (geometric_mean(values), *values))])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
