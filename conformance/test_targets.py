"""The target rules against TFLite Micro and Vela themselves."""

import json
import subprocess
from collections import Counter

import numpy as np
import pytest

from harness import embedded, litert, specimens
from harness.environments import MAIN, MICRO, CrashError, RemoteError

MLPERF = ("mlperf-ad", "mlperf-kws", "mlperf-resnet8", "mlperf-vww")


def fit(qtool, path, target):
    """Returns what `inspect --target` says, after checking that its exit status agrees."""
    result = qtool("inspect", path, "--target", target, "--json", status=None)
    found = json.loads(result.stdout)["target"]
    assert result.returncode == (3 if found["findings"] else 0)
    return found


def attempt(function, *arguments):
    """Returns None if the tool refuses the model, or crashes on it."""
    try:
        return MICRO.call(function, *arguments)
    except (RemoteError, CrashError):
        return None


@pytest.mark.parametrize("kind", specimens.KINDS)
def test_kernel_tables(qtool, kind, tmp_path):
    row = specimens.coverage(qtool)[kind]
    plain = [] if kind in specimens.LAYERS else ["int32", "int64", "bool"]
    for dtype in ["float32", "int8", "int16", *plain]:
        specimen = specimens.specimen(kind, dtype, same_scale=row["same_scale"])
        path = specimen.write(qtool, tmp_path)
        steps = attempt(embedded.invoke, path.read_bytes(), [specimen.inputs], 1 << 16)
        runs = steps is not None and specimen.is_right(steps[0])
        assert runs == (not fit(qtool, path, "micro")["findings"]), f"{dtype} in TFLite Micro"
        if dtype in ("int8", "int16", "int32"):
            on_npu = attempt(embedded.left_on_cpu, path.read_bytes()) == Counter()
            assert on_npu == (not fit(qtool, path, "ethos-u")["findings"]), f"{dtype} in Vela"
