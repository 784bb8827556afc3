"""The types of arguments and fields."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsBytes, TypeAlias

from numpy.typing import ArrayLike

Location: TypeAlias = str | os.PathLike[str]
File: TypeAlias = Location | bytes | bytearray | memoryview | SupportsBytes
"""A path, or the contents of a file. The results of `quantize` and `calibrate` stand for their files."""

Model: TypeAlias = File | Callable[..., Any]
"""A .tflite file, a Keras model or its file, a SavedModel folder, or a torch.nn.Module."""

Recipe: TypeAlias = File | Mapping[str, Any]
"""A recipe's file, or its keys and values."""

Text: TypeAlias = str | float | Sequence[str | float]
"""The value of a flag. A sequence is joined with commas."""

Repeated: TypeAlias = str | Sequence[Text] | Mapping[str, Text]
"""The values of a flag that may be repeated. A mapping gives NAME=VALUE for each entry."""

Samples: TypeAlias = Location | ArrayLike | Mapping[str, Any] | Iterable[Any] | Callable[[], Iterable[Any]]
"""Paths; an array, or arrays by input name, with the sample axis first; or what yields one sample at a time."""

Real: TypeAlias = float | None
"""A figure, or None where it is unknown or not finite."""
