"""How far two sets of outputs lie apart."""

import math

import numpy as np

from harness.litert import Array, Arrays


def sqnr(want: Array, got: Array) -> float:
    """The ratio of signal to error in dB: infinite for equal values, and minus infinity if the error is no number."""
    signal = want.astype(np.float64)
    noise = float(np.sum((got.reshape(want.shape) - signal) ** 2))
    if noise == 0:
        return math.inf
    ratio = float(np.sum(signal**2)) / noise
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


def worst_sqnr(want: Arrays, got: Arrays) -> float:
    assert want.keys() == got.keys(), f"the outputs are {sorted(got)}; want {sorted(want)}"
    return min(sqnr(want[name], got[name]) for name in want)


def assert_identical(want: Arrays, got: Arrays) -> None:
    assert want.keys() == got.keys(), f"the outputs are {sorted(got)}; want {sorted(want)}"
    for name, values in want.items():
        np.testing.assert_array_equal(got[name].reshape(values.shape), values, err_msg=name, strict=True)
