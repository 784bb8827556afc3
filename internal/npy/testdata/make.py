"""Writes the arrays, as NumPy itself stores them, that the tests read."""

from pathlib import Path
from typing import Any

import numpy as np

values = np.arange(12).reshape(2, 3, 2)
codes = ["<f2", "<f4", ">f4", "<f8", ">f8", "i1", "u1", "<i2", ">i2", "<u2", "<i4", ">u4", "<i8", ">i8", "<u8"]
arrays: dict[str, Any] = {
    **{f"numbers {code}": values.astype(code) for code in codes},
    "numbers fortran": np.asfortranarray(values.astype(">f4")),
    **{f"words {code}": np.array([["a", "café"], ["", "b c"]], code) for code in ["<U4", ">U4"]},
    "words bytes": np.array([[b"a", "café".encode()], [b"", b"b c"]]),
    "pickled": np.array([[1], [2, 3]], object),
    "records": np.zeros(2, [("x", "f4")]),
    "dates": np.zeros(2, "datetime64[s]"),
}
np.savez_compressed(Path(__file__).with_name("numpy.npz"), **arrays)
