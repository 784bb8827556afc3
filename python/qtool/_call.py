"""One run of a command: Python values to arguments and files, and its ending to fields or an exception."""

import json
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import Any, SupportsBytes

from ._convert import convert, example_for, input_names, is_tensorflow, is_torch, loaded
from ._errors import Error, MissedError, QtoolWarning, UsageError
from ._metric import Metric, Scorer
from ._options import REPEATED
from ._process import Progress, execute, show_progress
from ._results import AnyResult, decode
from ._samples import first_arrays, to_sources

_USAGE, _MISSED = 2, 3


class Call:
    def __init__(self, command: str, options: Mapping[str, Any], folder: Path) -> None:
        self._command, self._folder = command, folder
        self._options = {keyword: value for keyword, value in options.items() if value is not None}
        self._files: list[str] = []
        self._sources: list[str] = []
        self._names: dict[str, str] = {}  # what the user knows each temporary file as
        self._missed = ""
        self._scorer: Scorer | None = None
        self._inputs: list[str] = []  # the names of a converted model's inputs, in the order that the user knows
        self._module: tuple[Any, Path] | None = None  # what waits for samples to be converted, and its file

    def add_model(self, model: Any) -> None:
        if is_torch(model):
            self._module = model, self._temporary("model", "")
            self._inputs, model = input_names(model), self._module[1]
        elif is_tensorflow(model):
            model = loaded(model)
            self._inputs, model = input_names(model), convert(model)
        self.add_file("model", model)

    def add_file(self, name: str, file: Any) -> None:
        self._files.append(self._path(name, file))

    def add_samples(self, flag: str, name: str, samples: Any) -> None:
        if samples is None:
            return
        folder = self._folder / flag
        folder.mkdir()
        self._sources += [f"--{flag}={source}" for source in to_sources(samples, folder, self._inputs)]
        self._names |= {str(path): name for path in folder.iterdir()}

    def add_metric(self, metric: Metric | None, lower_is_better: bool | None) -> None:
        if metric is not None:
            self._scorer = Scorer(metric, lower_is_better)
            self._sources.append(f"--metric-folder={self._folder}")

    def output(self, keyword: str, name: str, suffix: str) -> Path:
        """Returns the file that the user gave for a keyword, or else sets it to a temporary one."""
        if keyword not in self._options:
            self._options[keyword] = self._temporary(name, suffix)
        return Path(self._options[keyword])

    def run(self, progress: Progress | None, *flags: str) -> str:
        """Returns what the command prints."""
        if self._module:
            self._convert_module(*self._module)
        arguments = [self._command, *flags, *self._flags(), *self._sources, "--", *self._files]
        ending = execute(arguments, progress or show_progress, self._scorer)
        before, *errors = re.split(r"^qtool: ", self._renamed(ending.messages), maxsplit=1, flags=re.MULTILINE)
        other = ""
        for message in re.split(r"^(?=warning: |note: )", before, flags=re.MULTILINE):
            if message.startswith("warning: "):
                warnings.warn(message.removeprefix("warning: ").strip(), QtoolWarning, stacklevel=3)
            else:
                other += message
        if ending.status == _MISSED and errors:
            self._missed = errors[0].strip()
        elif ending.status != 0 and errors:
            raise (UsageError if ending.status == _USAGE else Error)(errors[0].strip())
        elif ending.status != 0:
            raise Error(f"qtool ended with status {ending.status}\n{other}".strip())
        print(other, end="", file=sys.stderr)
        return ending.output

    def result(self, kind: type[AnyResult], output: str, **known: Any) -> AnyResult:
        """Makes the result from what --json printed, and raises MissedError with it if the command said to."""
        fields = json.loads(output) | known
        texts = {key: self._renamed(value).rstrip() for key, value in fields.items() if key in ("text", "output")}
        result = decode(kind, fields | texts)
        if self._missed:
            error = MissedError(self._missed)
            error.result = result
            raise error
        return result

    def _convert_module(self, module: Any, path: Path) -> None:
        first, whole = first_arrays(self._sources[0].partition("=")[2] if self._sources else "")
        path.write_bytes(convert(module, example_for(module, first, whole) if first else None))

    def _flags(self) -> Iterator[str]:
        for keyword, given in self._options.items():
            for value in _values(given) if keyword in REPEATED else [given]:
                if keyword == "recipe" and isinstance(value, Mapping):
                    value = json.dumps(value, ensure_ascii=False).encode()
                if isinstance(value, bytes | bytearray | memoryview) or hasattr(value, "save"):
                    value = self._path(keyword, value)
                yield f"--{keyword.replace('_', '-')}={_text(value)}"

    def _path(self, name: str, file: Any) -> str:
        if isinstance(file, str | os.PathLike):
            return str(os.fspath(file))
        if not isinstance(file, bytearray | memoryview | bytes | SupportsBytes):
            raise UsageError(f"{name} must be a path or the bytes of a file, not a {type(file).__name__}")
        path = self._temporary(name, "")
        path.write_bytes(bytes(file))
        return str(path)

    def _temporary(self, name: str, suffix: str) -> Path:
        path = self._folder / f"{len(self._names)}.file{suffix}"
        self._names[str(path)] = name
        return path

    def _renamed(self, text: str) -> str:
        for path, name in self._names.items():
            text = text.replace(path, name)
        return text


@contextmanager
def calling(command: str, options: Mapping[str, Any]) -> Iterator[Call]:
    with tempfile.TemporaryDirectory(prefix="qtool-") as folder:
        yield Call(command, options, Path(folder))


def _values(given: Any) -> list[Any]:
    """Lists the values of a repeated flag. Numbers together, such as a range, are one value."""
    if isinstance(given, Mapping):
        return [f"{name}={_text(value)}" for name, value in given.items()]
    values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    return [values] if values and all(isinstance(value, Number) for value in values) else values


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_text, value))
    # A type goes by its name, as with numpy.int8 and tf.int8.
    return value.__name__ if isinstance(value, type) else str(getattr(value, "name", value))
