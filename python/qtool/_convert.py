"""Models of other frameworks to float .tflite, through the converter that the user has installed."""

import importlib
import inspect
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, QtoolWarning, UsageError
from ._samples import LABELS, derives_from


def convert(model: Any, example: Any = None) -> bytes:
    """Converts a Keras model or its file, a SavedModel folder or a `torch.nn.Module` to a float .tflite model.

    A module needs an `example` of its input, batch axis included: a tensor, a tuple of them, or a dict by keyword.
    """
    if is_torch(model):
        return _from_torch(model, example)
    if not is_tensorflow(model):
        raise UsageError(f"want a Keras model, a SavedModel folder or a torch.nn.Module, not {_described(model)}")
    with _converter("tensorflow", "tensorflow") as tf:
        if _is_saved_model(model):
            return bytes(tf.lite.TFLiteConverter.from_saved_model(os.fspath(model)).convert())
        return bytes(tf.lite.TFLiteConverter.from_keras_model(loaded(model)).convert())


def is_torch(model: object) -> bool:
    return derives_from(model, "torch", "Module") and not _is_keras(model)


def is_tensorflow(model: object) -> bool:
    return _is_keras(model) or _is_keras_file(model) or _is_saved_model(model)


def _is_keras(model: object) -> bool:
    return any(derives_from(model, package, "Model") for package in ("keras", "tf_keras", "tensorflow"))


def _is_keras_file(model: object) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    return Path(model).suffix.lower() in (".keras", ".h5", ".hdf5") and os.path.isfile(model)


def _is_saved_model(model: object) -> bool:
    names = ("saved_model.pb", "saved_model.pbtxt")
    return isinstance(model, str | os.PathLike) and any(os.path.isfile(Path(model, name)) for name in names)


def _described(model: object) -> str:
    return repr(os.fspath(model)) if isinstance(model, str | os.PathLike) else f"a {type(model).__name__}"


def loaded(model: Any) -> Any:
    """Returns the model in a Keras file, and anything else as it is."""
    if not _is_keras_file(model):
        return model
    with _converter("tensorflow", "tensorflow") as tf:
        return tf.keras.models.load_model(model, compile=False)


def input_names(model: Any) -> list[str]:
    """Names several inputs in the model's own order, which a converter does not always keep."""
    if is_torch(model):
        names = [f"args_{position}" for position in range(_required(model))]
    else:
        names = [tensor.name for tensor in getattr(model, "inputs", None) or []]
    return names if len(names) > 1 else []


@contextmanager
def _converter(module: str, package: str) -> Iterator[Any]:
    try:
        converter = importlib.import_module(module)
    except ImportError as error:
        raise Error(f"converting this model needs {package} ({error}); run: pip install {package}") from error
    try:
        yield converter
    except Error:
        raise
    except Exception as error:
        raise Error(f"{package} could not convert the model: {error}") from error


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    """Turns off dropout and the like, and afterwards leaves each layer in the mode that it had."""
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


def _from_torch(module: Any, example: Any) -> bytes:
    if example is None:
        raise UsageError(
            "a torch.nn.Module is converted with an example of its input, and no arrays were given to take one from; "
            "pass qtool.convert(module, torch.randn(1, 3, 224, 224)) as the model, with your input's shape"
        )
    with _converter("litert_torch", "litert-torch") as litert_torch, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "float.tflite")
        with _evaluating(module):
            litert_torch.convert(module, *_arguments(example)).export(str(path))
        return path.read_bytes()


def _arguments(example: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    def tensor(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = value.astype(np.float32 if value.dtype.kind == "f" else value.dtype.newbyteorder("="))
        return importlib.import_module("torch").as_tensor(value)

    if isinstance(example, Mapping):
        return (), {name: tensor(value) for name, value in example.items()}
    return tuple(map(tensor, example if isinstance(example, list | tuple) else [example])), {}


def example_for(module: Any, first: Mapping[str, NDArray[Any]], whole: bool) -> Any:
    """Makes a batch of one from the first item of the samples, or if `whole` from all of them."""
    arrays = _inputs_among(module, first)

    def each(change: Any) -> Any:
        changed = {name: change(array) for name, array in arrays.items()}
        return changed if set(changed) <= set(_parameters(module)) else tuple(changed.values())

    row, item = each(lambda array: np.atleast_1d(array)[:1]), each(lambda array: array[None])
    # A batch has no lone label, and rarely one axis. Otherwise only the module can tell it from a sample.
    is_sample = all(array.ndim < 2 for array in arrays.values()) or any(array.ndim == 0 for array in first.values())
    faults = []
    for example in (item, row) if is_sample and not whole else (row, item):
        arguments, keywords = _arguments(example)
        try:
            with _evaluating(module), importlib.import_module("torch").no_grad():
                module(*arguments, **keywords)
            return example
        except Exception as error:
            faults.append(error)
    found = ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays.values())
    raise Error(
        f"the module does not run on the samples, which begin with {found}: {faults[0]}; "
        "mend them, or pass qtool.convert(module, example) as the model"
    ) from faults[0]


def _parameters(module: Any) -> dict[str, inspect.Parameter]:
    every = inspect.signature(module.forward).parameters
    return {name: p for name, p in every.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _required(module: Any) -> int:
    return max(1, sum(parameter.default is parameter.empty for parameter in _parameters(module).values()))


def _inputs_among(module: Any, first: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Picks the arrays that `forward` names, or else as many as it requires."""
    parameters = _parameters(module)
    arrays = {name: array for name, array in first.items() if name not in (LABELS, "label")}
    if named := {name: array for name, array in arrays.items() if name in parameters}:
        return named
    count = len(arrays) if LABELS in first else _required(module)
    if count < min(len(arrays), len(parameters)):
        optional = list(parameters)[count]
        message = f"array {count} of each item is taken for labels; if it is {optional!r}, give dicts by name"
        warnings.warn(message, QtoolWarning, stacklevel=6)
    return dict(list(arrays.items())[:count])
