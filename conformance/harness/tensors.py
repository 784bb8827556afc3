"""The operands of one-op cases."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.litert import Array

# The types narrower than a byte, which NumPy holds in an int8.
PACKED_BITS = {"int4": 4, "int2": 2}


@dataclass(eq=False)
class Tensor:
    """An input, a constant, a state or an output. The dtype is the schema's name in lower case."""

    dtype: str
    shape: tuple[int, ...] = ()
    # Quantization: a scale and a zero point, or lists of them along an axis.
    q: tuple[Any, Any] | None = None
    axis: int = 0
    # The stored values. Without them, values are drawn from low to high: by default ±3, or an integer type's range.
    data: Array | None = None
    low: float | None = None
    high: float | None = None
    constant: bool = False
    variable: bool = False
    # Further fields of the schema's TensorT, such as sparsity.
    extra: dict[str, Any] = field(default_factory=dict)
    # Blockwise quantization: the constant that holds the scales, and the block size.
    blocks: "tuple[Tensor, int] | None" = None

    def values(self, seed: int) -> Array:
        """Equal seeds give equal numbers in every case, which keeps the recordings small."""
        if self.data is not None:
            return self.data
        unit = np.random.RandomState(seed).random_sample(self.shape)
        if self.dtype == "string":
            return np.char.multiply(b"ab", (unit * 6).astype(int))
        dtype = np.dtype("int8" if self.dtype in PACKED_BITS else self.dtype)
        low, high = self._range(dtype)
        if dtype.kind in "biu":
            return np.asarray(np.floor(low + unit * (high - low + 1))).astype(dtype)
        real = low + unit * (high - low)
        return np.asarray(real + 1j * np.flip(real) if dtype.kind == "c" else real).astype(dtype)

    def _range(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        bits = min(PACKED_BITS.get(self.dtype, 8 * dtype.itemsize), 16)
        limits = {"b": (0, 1), "u": (0, 2**bits - 1), "i": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)}
        low, high = limits.get(dtype.kind, (-3, 3))
        return low if self.low is None else self.low, high if self.high is None else self.high


def tensor(dtype: str, *shape: int, **fields: Any) -> Tensor:
    """An input with drawn values (wide integers get those of an int16), or an output, whose shape may be left out."""
    return Tensor(dtype, shape, **fields)


def given(values: Any, dtype: str | None = None, **fields: Any) -> Tensor:
    """An input with these values. Python's numbers become int32 and float32."""
    array = np.asarray(values)
    if dtype is None:
        name = "string" if array.dtype.kind in "SU" else array.dtype.name
        dtype = name if isinstance(values, np.ndarray) else {"int64": "int32", "float64": "float32"}.get(name, name)
    held = "S" if dtype == "string" else "int8" if dtype in PACKED_BITS else dtype
    return Tensor(dtype, array.shape, data=array.astype(held), **fields)


def const(values: Any, dtype: str | None = None, **fields: Any) -> Tensor:
    """A constant with the values of a tensor, an array, a list or a number."""
    return replace(values if isinstance(values, Tensor) else given(values, dtype), constant=True, **fields)


def pack(dtype: str, array: Array) -> bytes:
    """Returns the values as a .tflite file stores them."""
    if dtype == "string":
        texts = [bytes(text) for text in array.flat]
        offsets = 4 * (len(texts) + 2) + np.cumsum([0, *map(len, texts)])
        return np.array([len(texts), *offsets], "<i4").tobytes() + b"".join(texts)
    if dtype in PACKED_BITS:
        bits = np.unpackbits(array.astype(np.uint8).reshape(-1, 1), axis=1, bitorder="little")
        return np.packbits(bits[:, : PACKED_BITS[dtype]], bitorder="little").tobytes()
    return array.tobytes()
