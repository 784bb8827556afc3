"""Makes a model's samples from photos, sound and arrays, by the `samples` recipe in its about.json."""

import csv
import wave
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from harness.litert import Array, Arrays

Recipe = dict[str, Any]
ValuesAndLabels = tuple[Array, Array | None]
T = TypeVar("T")


def make(recipes: dict[str, Recipe], sets: Path, split: str, limit: int | None) -> Arrays:
    """Returns at most limit samples for each input that has a recipe, and "labels" if a set has them."""
    arrays = {}
    for name, recipe in recipes.items():
        count = min(filter(None, (limit, recipe.get("limit"))), default=None)
        values, labels = _KINDS[recipe["kind"]](recipe, sets / recipe["set"], split, count)
        arrays[name] = values[:count]
        if "divide" in recipe:
            arrays[name] = arrays[name] / np.float32(recipe["divide"])
        arrays[name] = arrays[name].astype(recipe.get("dtype", "float32"))
        if labels is not None:
            arrays["labels"] = labels.astype(np.int64)
    shortest = min(map(len, arrays.values()))
    return {name: values[:shortest] for name, values in arrays.items()}


def _spread(items: Sequence[T], count: int | None) -> list[T]:
    """Files are listed class by class, so the first few would be no fair sample."""
    return [items[i] for i in np.random.RandomState(0).permutation(len(items))[:count]]


def _images(recipe: Recipe, folder: Path, split: str, count: int | None) -> ValuesAndLabels:
    column = recipe.get("label")
    rows = csv.DictReader((folder / "labels.csv").read_text(encoding="utf-8").splitlines())
    chosen = _spread([row for row in rows if row["split"] == split and int(row.get(column, 0)) >= 0], count)
    pixels = np.array([_photo(folder / row["file"], recipe) for row in chosen], np.float32)
    labels = np.array([row[column] for row in chosen], int) + recipe.get("first_class", 0) if column else None
    return (pixels - np.float32(recipe["mean"])) / np.float32(recipe["std"]), labels


def _photo(path: Path, recipe: Recipe) -> Image.Image:
    photo, size, method = Image.open(path).convert("RGB"), tuple(recipe["size"]), Image.Resampling.BILINEAR
    match recipe["fit"]:
        case "crop":
            return ImageOps.fit(photo, size, method)
        case "pad":
            return ImageOps.pad(photo, size, method, color=(114, 114, 114))
    return photo.resize(size, method)


def _arrays(recipe: Recipe, folder: Path, split: str, _count: int | None) -> ValuesAndLabels:
    with np.load(folder / f"{split}.npz") as archive:
        return archive[recipe["key"]], archive.get("labels")


def _sound(path: Path) -> Array:
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def _stream(recipe: Recipe, folder: Path, split: str, _count: int | None) -> ValuesAndLabels:
    sound = np.concatenate([_sound(path) for path in sorted(folder.glob(f"{split}/*.wav"))])
    frames = sliding_window_view(sound, recipe["window"])[:: recipe["hop"]]
    return frames.reshape(-1, *recipe.get("shape", [recipe["window"]])), None


def _clips(recipe: Recipe, folder: Path, split: str, count: int | None) -> ValuesAndLabels:
    paths = _spread(sorted(folder.glob(f"{split}/*/*.wav")), count)
    clips = np.zeros((len(paths), recipe["length"]), np.float32)
    for clip, path in zip(clips, paths, strict=True):
        sound = _sound(path)[: len(clip)]
        clip[: len(sound)] = sound / 32768
    return clips, np.array([recipe["classes"].index(path.parent.name) for path in paths])


_KINDS: dict[str, Callable[[Recipe, Path, str, int | None], ValuesAndLabels]] = {
    "images": _images,
    "arrays": _arrays,
    "stream": _stream,
    "clips": _clips,
}
