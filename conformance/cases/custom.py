"""The custom ops that stock LiteRT registers, but for detection."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from flatbuffers import flexbuffers

from harness.builder import Case, op
from harness.tensors import given, tensor

MFCC: dict[str, Any] = {
    "lower_frequency_limit": 20.0,
    "upper_frequency_limit": 4000.0,
    "filterbank_channel_count": 40,
    "dct_coefficient_count": 13,
}


def custom(kind: str, *operands: Any, fails: str = "", **options: Any) -> Case:
    """The reference kernels lack the rotation, whose result takes its shape from its declaration."""
    out, encoded = tensor("float32", *operands[0].shape), bytes(flexbuffers.Dumps(options))
    return op(kind, *operands, out=out, custom_options=encoded, fails=fails, kernels="optimized")


def cases() -> Iterator[Case]:
    for (size, stride), squared in product(((16, 8), (30, 7), (5, 40), (64, 1)), (False, True)):
        sound = tensor("float32", 60, 1 + squared, low=-1, high=1)
        yield custom("AudioSpectrogram", sound, window_size=size, stride=stride, magnitude_squared=squared)
    yield custom("AudioSpectrogram", sound, window_size=1, stride=1, fails="window_size")
    yield custom("AudioSpectrogram", tensor("float32", 60), window_size=8, stride=4, fails="samples,channels")

    powers = tensor("float32", 2, 2, 65, low=0, high=50)
    for rate, changes in (
        (16000, {}),
        (given([8000]), {"lower_frequency_limit": 0, "filterbank_channel_count": 13}),
        (22050, {"lower_frequency_limit": 300.9, "upper_frequency_limit": 7600.5, "dct_coefficient_count": 40}),
    ):
        yield custom("Mfcc", powers, rate, **MFCC | changes)
    yield custom("Mfcc", tensor("float32", 1, 1, 33, low=0, high=0), 16000, **MFCC)
    yield custom("Mfcc", powers, 16000, fails="filterbank_channel_count", **MFCC | {"dct_coefficient_count": 41})

    for shape, size in ((3, 8), 8), ((2, 2, 12), 4), ((1, 128), 128), ((2, 3), 1):
        x = tensor("float32", *shape)
        yield custom("aeq.hadamard_rotation", x, hadamard_size=size, random_binary_vector=[1, -1] * size)

    floats = tensor("float32", 2, 4)
    for stored in tensor("int8", 2, 4, q=(0.1, 3)), tensor("int16", 2, 4, q=(1e-4, 0)), tensor("float16", 2, 4):
        yield custom("NumericVerify", stored, floats, tolerance=5.0, log_if_failed=False)
    stored = tensor("uint8", 2, 4, q=(0.02, 128))
    yield custom("NumericVerify", stored, floats, tolerance=400.0, log_if_failed=True)
    yield custom("NumericVerify", stored, floats, tolerance=5.0, log_if_failed=True, fails="tolerance")
