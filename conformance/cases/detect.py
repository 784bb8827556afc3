"""Non-max suppression and detection post-processing."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from harness.builder import Case, op
from harness.tensors import Tensor, const, given, tensor

_BOXES = 24


def cases() -> Iterator[Case]:
    yield from _suppressions()
    for regular, columns, per_box in product((False, True), (3, 4), (1, 2)):
        if not regular or per_box == 1:  # LiteRT leaves the slots that it does not use as they were.
            yield _post_process(_real(_BOXES, 4), _real(_BOXES, columns), use_regular_nms=regular, per_box=per_box)
    yield _post_process(_real(_BOXES, 6), _real(_BOXES, 4), nms_iou_threshold=0.15, max_detections=3)
    yield _post_process(_real(_BOXES, 4), _real(_BOXES, 4), use_regular_nms=True, detections_per_class=1)
    yield _post_process(_real(_BOXES, 4), _real(_BOXES, 4), use_regular_nms=True, nms_score_threshold=0.97)
    for regular in (False, True):
        encodings, scores = tensor("uint8", 1, _BOXES, 4, q=(0.01, 128)), tensor("uint8", 1, _BOXES, 4, q=(1 / 256, 0))
        yield _post_process(encodings, scores, use_regular_nms=regular)
    yield _post_process(_real(_BOXES, 4), _real(_BOXES, 5), fails="[1,N,3 or 4]")
    yield _post_process(_real(_BOXES, 4), _real(_BOXES, 4), nms_iou_threshold=0.0, fails="nms_iou_threshold")


def _suppressions() -> Iterator[Case]:
    boxes, scores = tensor("float32", _BOXES, 4, low=0, high=1), tensor("float32", _BOXES, low=0, high=1)
    indices, real = tensor("int32"), tensor("float32")
    for limit, overlap, threshold in ((5, 0.5, 0.0), (30, 0.1, 0.3), (8, 0.0, 0.1), (4, 1.0, 2.0)):
        yield op("NON_MAX_SUPPRESSION_V4", boxes, scores, limit, overlap, threshold, out=[indices, indices])
        for sigma in (0.0, 0.1):
            operands = given(limit), overlap, threshold, sigma
            yield op("NON_MAX_SUPPRESSION_V5", boxes, scores, *operands, out=[indices, real, indices])
    yield op("NON_MAX_SUPPRESSION_V5", boxes, scores, 3, 0.5, 0.0, -1.0, out=[indices, real, indices], fails="sigma")


def _real(*shape: int) -> Tensor:
    return tensor("float32", 1, *shape, low=0, high=1)


def _post_process(encodings: Tensor, scores: Tensor, per_box: int = 1, fails: str = "", **changes: Any) -> Case:
    options = {
        "max_detections": 6,
        "max_classes_per_detection": per_box,
        "num_classes": 3,
        "nms_score_threshold": 0.2,
        "nms_iou_threshold": 0.4,
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
        **changes,
    }
    grid = np.array([(y, x, 100, 120) for y in range(40, 200, 40) for x in range(30, 210, 30)])
    anchors = const(grid, "uint8", q=(1 / 256, 0)) if encodings.q else const(grid / 256, "float32")
    return op(
        "TFLite_Detection_PostProcess",
        encodings,
        scores,
        anchors,
        out=[tensor("float32")] * 4,
        custom_options=bytes(flexbuffers.Dumps(options)),
        fails=fails,
    )
