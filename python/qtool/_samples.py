"""Samples in any form, written one at a time to files that the program reads."""

import json
import os
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

# The word random, a word with a slash or an equals sign, or a name with an extension or a final star.
_SOURCE = re.compile(r"random|[^\s/\\=]*[/\\=]\S*|.*[\w*?\]]\.[A-Za-z]{2,6}|.*[/\\]\*")


def to_sources(samples: Any, folder: Path) -> list[str]:
    """Returns the values of --data or --eval for the samples, and writes any files that they need in the folder."""
    if callable(samples):
        samples = samples()
    if _is_path(samples):
        return [os.fspath(samples)]
    if isinstance(samples, list | tuple) and _are_texts(samples):
        path = folder / "0.jsonl"
        path.write_text("".join(f"{json.dumps(text)}\n" for text in samples))
        return [str(path)]
    if isinstance(samples, list | tuple) and samples and all(map(_is_path, samples)):
        return [os.fspath(path) for path in samples]
    if isinstance(samples, Mapping) and samples and all(map(_is_path, samples.values())):
        return [f"{signature}={os.fspath(path)}" for signature, path in samples.items()]
    # A tf.data.Dataset is iterable and has no __array__; a tensor has both.
    if isinstance(samples, Iterable) and not isinstance(samples, Mapping) and not hasattr(samples, "__array__"):
        return _write_stream(samples, folder)
    path = folder / "0.npz"
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in (samples if isinstance(samples, Mapping) else {"arr_0": samples}).items():
            _add(archive, name, array)
    return [str(path)]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _are_texts(items: Sequence[object]) -> bool:
    """Tells texts from paths. A path that is misspelled must still count as one, so that it is reported."""
    strings = [item for item in items if isinstance(item, str)]
    sources = sum(bool(_SOURCE.fullmatch(item)) or os.path.exists(item) for item in strings)
    return len(strings) == len(items) and 2 * sources < len(items)


class _Stream:
    """The samples of one signature, as the arrays NAME/0, NAME/1 and so on of an .npz file."""

    def __init__(self, archive: zipfile.ZipFile, names: Iterable[str]) -> None:
        self.archive, self.names, self.count = archive, set(names), 0

    def append(self, inputs: Mapping[str, Any]) -> None:
        if set(inputs) != self.names:
            raise UsageError(f"sample {self.count} has {sorted(inputs)}, but the first has {sorted(self.names)}")
        for name, value in inputs.items():
            _add(self.archive, f"{name}/{self.count}", value)
        self.count += 1


def _write_stream(samples: Iterable[Any], folder: Path) -> list[str]:
    streams: dict[str | None, _Stream] = {}
    sources = []
    with ExitStack() as archives:
        for sample in samples:
            signature, inputs = _unpack(sample)
            if signature not in streams:
                path = folder / f"{len(streams)}.npz"
                streams[signature] = _Stream(archives.enter_context(zipfile.ZipFile(path, "w")), inputs)
                sources.append(str(path) if signature is None else f"{signature}={path}")
            streams[signature].append(inputs)
    if not sources:
        raise UsageError("the samples are empty; a generator that has been used is, so pass the function that makes it")
    return sources


def _unpack(sample: Any) -> tuple[str | None, Mapping[str, Any]]:
    """Returns the signature, if a sample names one, and its inputs by name or by position."""
    match sample:
        case (str(signature), Mapping() as inputs):
            return signature, inputs
        case Mapping():
            return None, sample
        case list() | tuple():
            return None, {f"arr_{position}": value for position, value in enumerate(sample)}
    return None, {"arr_0": sample}


def _add(archive: zipfile.ZipFile, name: str, value: Any) -> None:
    array = _plain(name, value)
    with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 1 << 30) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def _plain(name: str, value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.kind == "V" and array.dtype.names is None:  # bfloat16 and its like
        return array.astype(np.float32)
    if array.dtype.hasobject:  # how TensorFlow and pandas hold strings, and pandas mixed numbers
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise UsageError(f"{name!r} is a {type(value).__name__} that NumPy cannot make an array of numbers or strings")
    return array
