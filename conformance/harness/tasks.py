"""MediaPipe Tasks, and its metadata through its own schema module. Call these through the MEDIAPIPE environment."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from harness.environments import Environment
from harness.litert import Array

MEDIAPIPE = Environment("mediapipe")

Heads = dict[str, dict[str, float]]


def describe(
    normalization: tuple[list[float], list[float]] | None, labels: str, *, audio: bool = False, calibration: str = ""
) -> bytes:
    """Returns the metadata of a classifier of images or sounds, whose labels and calibration are in the named files."""
    schema = importlib.import_module("mediapipe.tasks.metadata.metadata_schema_py_generated")

    def table(kind: str, /, **fields: Any) -> Any:
        made = getattr(schema, kind + "T")()
        vars(made).update(fields)
        return made

    kind = "AudioProperties" if audio else "ImageProperties"
    properties = table(kind, sampleRate=16000, channels=1, colorSpace=schema.ColorSpaceType.RGB)
    content = table(
        "Content", contentPropertiesType=getattr(schema.ContentProperties, kind), contentProperties=properties
    )
    source = table("TensorMetadata", name="source", content=content)
    if normalization:
        options = table("NormalizationOptions", mean=normalization[0], std=normalization[1])
        tag = schema.ProcessUnitOptions.NormalizationOptions
        source.processUnits = [table("ProcessUnit", optionsType=tag, options=options)]
    file = table("AssociatedFile", name=labels, type=schema.AssociatedFileType.TENSOR_AXIS_LABELS)
    scores = table("TensorMetadata", name="scores", associatedFiles=[file])
    if calibration:
        kind = schema.AssociatedFileType.TENSOR_AXIS_SCORE_CALIBRATION
        scores.associatedFiles.append(table("AssociatedFile", name=calibration, type=kind))
        options = table("ScoreCalibrationOptions", defaultScore=0.125)
        tag = schema.ProcessUnitOptions.ScoreCalibrationOptions
        scores.processUnits = [table("ProcessUnit", optionsType=tag, options=options)]
    # So many bytes lie between the tables in a detector, whose anchors are stored there.
    custom = table("CustomMetadata", name="ballast", data=np.ones(100_000, np.uint8))
    subgraph = table(
        "SubGraphMetadata", inputTensorMetadata=[source], outputTensorMetadata=[scores], customMetadata=[custom]
    )
    builder = importlib.import_module("flatbuffers").Builder()
    builder.Finish(table("ModelMetadata", name="test", subgraphMetadata=[subgraph]).Pack(builder), b"M001")
    return bytes(builder.Output())


def classify(model: Path, images: Array) -> list[Heads]:
    """Returns, for each image of bytes, the scores by the name of the head and of the label."""
    mediapipe = importlib.import_module("mediapipe")
    with mediapipe.tasks.vision.ImageClassifier.create_from_model_path(str(model)) as classifier:
        results = [classifier.classify(mediapipe.Image(mediapipe.ImageFormat.SRGB, image)) for image in images]
    return [
        {head.head_name: {c.category_name: c.score for c in head.categories} for head in result.classifications}
        for result in results
    ]


def embed(model: Path, image: Array) -> Array:
    mediapipe = importlib.import_module("mediapipe")
    with mediapipe.tasks.vision.ImageEmbedder.create_from_model_path(str(model)) as embedder:
        return np.array(embedder.embed(mediapipe.Image(mediapipe.ImageFormat.SRGB, image)).embeddings[0].embedding)


def load_for_audio(model: Path) -> None:
    importlib.import_module("mediapipe").tasks.audio.AudioClassifier.create_from_model_path(str(model)).close()
