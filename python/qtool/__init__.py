"""Quantizes TFLite models, and checks what it cost.

    result = qtool.quantize("model.tflite", representative_dataset=generator)
    result.save("model_int8.tflite")
    print(result)

Each function but `convert` runs the `qtool` command of its name, and takes that command's flags as keywords.
"""

from ._commands import calibrate, compare, inspect, merge, quantize, run, sweep
from ._convert import convert
from ._errors import Error, MissedError, QtoolWarning, UsageError
from ._results import Comparison, Inspection, Outputs, Quantization, Statistics, Sweep

__all__ = [
    "Comparison",
    "Error",
    "Inspection",
    "MissedError",
    "Outputs",
    "QtoolWarning",
    "Quantization",
    "Statistics",
    "Sweep",
    "UsageError",
    "calibrate",
    "compare",
    "convert",
    "inspect",
    "merge",
    "quantize",
    "run",
    "sweep",
]
