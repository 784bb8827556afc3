"""Samples in any form, written one at a time to files that the program reads."""

import json
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, QtoolWarning, UsageError

LABELS = "labels"

# The word random, a word with a slash or an equals sign, or a name with an extension or a final star.
_SOURCE = re.compile(r"random|[^\s/\\=]*[/\\=]\S*|.*[\w*?\]]\.[A-Za-z]{2,6}|.*[/\\]\*")


def to_sources(samples: Any, folder: Path, names: Sequence[str]) -> list[str]:
    """Returns the values of --data or --eval for the samples, and writes any files that they need in the folder.

    `names` are those of the first inputs, where samples give inputs by position.
    """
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
    if _is_pair_of_arrays(samples):
        samples = dict(zip(("arr_0", LABELS), samples, strict=True))
    if not isinstance(samples, Mapping) and not hasattr(samples, "__array__") and (items := _items(samples)):
        return _write_stream(items, folder, names)
    path = folder / "0.npz"
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in (samples if isinstance(samples, Mapping) else {"arr_0": samples}).items():
            _add(archive, name, array)
    return [str(path)]


def first_arrays(source: str) -> tuple[dict[str, NDArray[Any]], bool]:
    """Reads the first item of a file of arrays, or else all its samples, and says whether it was all."""
    if not source.lower().endswith((".npy", ".npz")) or not os.path.isfile(source):
        return {}, False
    try:
        if isinstance(stored := np.load(source, mmap_mode="r"), np.ndarray):
            return {"arr_0": stored}, True
        with stored:
            item = {name.removesuffix("/0"): stored[name] for name in stored if name.endswith("/0")}
            return item or dict(stored), not item
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Error(f"{source}: {error}; save it again with numpy.savez") from error


def derives_from(value: object, package: str, name: str) -> bool:
    """Is `isinstance` for a class of a package that may not be installed."""
    return any((base.__module__.partition(".")[0], base.__name__) == (package, name) for base in type(value).__mro__)


def _items(samples: Any) -> Iterator[Any] | None:
    endless = -1  # tf.data.INFINITE_CARDINALITY
    if derives_from(samples, "tensorflow", "DatasetV2") and samples.cardinality() == endless:
        raise UsageError("the dataset repeats for ever; pass a part of it, such as dataset.take(100)")
    if isinstance(samples, Iterable):
        return iter(samples)
    if hasattr(samples, "__getitem__") and hasattr(samples, "__len__"):  # a torch Dataset, or a Keras PyDataset
        return (samples[i] for i in range(len(samples)))
    return None


def _rank(value: object) -> int:
    return len(getattr(value, "shape", ()))


def _is_pair_of_arrays(samples: object) -> bool:
    """Tells all the samples and all their labels from two samples, which would have one rank."""
    if not isinstance(samples, tuple) or len(samples) != 2:
        return False
    x, y = samples
    return _rank(x) > _rank(y) > 0 and len(x) == len(y)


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


def _write_stream(samples: Iterable[Any], folder: Path, names: Sequence[str]) -> list[str]:
    streams: dict[str | None, _Stream] = {}
    sources = []
    loses_targets = False
    with ExitStack() as archives:
        for sample in samples:
            signature, inputs, unused = _unpack(sample, names)
            loses_targets |= unused
            if signature not in streams:
                path = folder / f"{len(streams)}.npz"
                streams[signature] = _Stream(archives.enter_context(zipfile.ZipFile(path, "w")), inputs)
                sources.append(str(path) if signature is None else f"{signature}={path}")
            streams[signature].append(inputs)
    if not sources:
        raise UsageError("the samples are empty; a generator that has been used is, so pass the function that makes it")
    if loses_targets:
        message = "only one array of labels is used, so the other targets or weights in each item are not"
        warnings.warn(message, QtoolWarning, stacklevel=5)
    return sources


def _unpack(sample: Any, names: Sequence[str]) -> tuple[str | None, Mapping[str, Any], bool]:
    """Returns the signature, if a sample names one, its arrays by name, and whether it holds more than those.

    In a flat list the program finds the labels, since it knows how many inputs there are.
    """
    match sample:
        case (str(signature), Mapping() as inputs):
            return signature, inputs, False
        case Mapping():
            return None, sample, False
        case (group, *targets) if _is_group(group):
            inputs, unused = dict(_unpack(group, names)[1]), [target for target in targets if target is not None]
            if unused and not _is_group(unused[0]):
                inputs[LABELS] = unused.pop(0)
            return None, inputs, bool(unused)
        case list() | tuple():
            given = [value for value in sample if value is not None]
            arrays = enumerate(takewhile(lambda value: not _is_group(value), given))
            inputs = {names[i] if i < len(names) else f"arr_{i}": value for i, value in arrays}
            return None, inputs, len(inputs) < len(given)
    return None, {"arr_0": sample}, False


def _is_group(value: object) -> bool:
    """Tells several arrays from the nested lists of one."""
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(item, Mapping) or _rank(item) > 0 for item in value)
    return isinstance(value, Mapping)


def _add(archive: zipfile.ZipFile, name: str, value: Any) -> None:
    array = _plain(name, value)
    with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 1 << 30) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def _plain(name: str, value: Any) -> NDArray[Any]:
    if derives_from(value, "torch", "Tensor"):  # NumPy takes none with a gradient, on a GPU, or in bfloat16.
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
    array = np.asarray(value)
    if array.dtype.kind == "V" and array.dtype.names is None:  # bfloat16 and its like
        return array.astype(np.float32)
    if array.dtype.hasobject:  # how TensorFlow and pandas hold strings, and pandas mixed numbers
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise UsageError(f"{name!r} is a {type(value).__name__} that NumPy cannot make an array of numbers or strings")
    return array
