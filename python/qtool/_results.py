"""What the functions return."""

from __future__ import annotations

import dataclasses
import os
import types
import typing
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from . import _fields
from ._values import Location


@dataclass(frozen=True)
class Result:
    """Prints as the command does."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.text)}</pre>"


@dataclass(frozen=True, repr=False)
class _Reported(Result):
    """A result that shows its report page in a notebook."""

    html: str | None

    def _repr_html_(self) -> str:
        if self.html is None:
            return super()._repr_html_()
        return f'<iframe sandbox="allow-scripts" width="100%" height="720" srcdoc="{escape(self.html)}"></iframe>'


class _Stored:
    """A result that stands for a file."""

    def __bytes__(self) -> bytes:
        raise NotImplementedError

    def save(self, path: Location) -> None:
        """Writes the file. If that fails, an earlier one is left as it was."""
        target = Path(path).resolve()
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("xb") as file:
                file.write(bytes(self))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@dataclass(frozen=True, repr=False)
class Quantization(_Reported, _fields.Verdict, _Stored):
    """A quantized model, and the verdict on it."""

    model: bytes

    def __bytes__(self) -> bytes:
        return self.model


@dataclass(frozen=True, repr=False)
class Statistics(Result, _fields.StatsResult, _Stored):
    """What calibration measured, for `merge` and for `quantize(stats=...)`."""

    contents: bytes

    def __bytes__(self) -> bytes:
        return self.contents


@dataclass(frozen=True, repr=False)
class Comparison(_Reported, _fields.Comparison):
    """A quantized model, measured against its float original."""


@dataclass(frozen=True, repr=False)
class Sweep(_Reported, _fields.SweepResult):
    """The ways to quantize a model, with what each keeps and what it takes."""


@dataclass(frozen=True, repr=False)
class Inspection(Result, _fields.InspectSummary):
    """What a model holds."""


@dataclass(frozen=True, repr=False)
class Outputs(Result, _fields.RunResult):
    """A model's outputs by name, with the sample axis first. One whose shape varies is a list of arrays."""

    arrays: dict[str, NDArray[Any] | list[NDArray[Any]]]

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)


AnyResult = TypeVar("AnyResult", bound=Result)
T = TypeVar("T")


def decode(kind: type[T], values: dict[str, Any]) -> T:
    """Makes a dataclass from JSON. A field that was left out is None, or an empty list."""
    hints = typing.get_type_hints(kind)
    return kind(**{name: _convert(hint, values.get(name.removesuffix("_"))) for name, hint in hints.items()})


def _convert(hint: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is list:
        return [_convert(arguments[0], item) for item in value or []]
    if value is None:
        return None
    if origin is dict:
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if origin is types.UnionType:
        return _convert(arguments[0], value)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return decode(hint, value)
    return float(value) if hint is float else value
