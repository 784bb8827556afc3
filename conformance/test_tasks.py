"""The tasks' figures and files, against the tools that users check them with."""

import json
import wave

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

ROWS, CLASSES, SIDE = 150, 3, 256

# The picture's rows of pixels are the detections: left, top, right, bottom, score and class.
READER = f"""func main(image: float32[1,{ROWS},6,1]) {{
    rows: float32[1,{ROWS},6] = RESHAPE(image, int32[3]{{1, {ROWS}, 6}})
    y: float32[1,{ROWS},6] = DIV(rows, float32[6]{{{SIDE}, {SIDE}, {SIDE}, {SIDE}, 256, 1}})
    return y
}}"""


def assemble(qtool, folder, text):
    (folder / "model.qir").write_text(text)
    qtool("opt", folder / "model.qir", "-o", folder / "model.tflite")
    return folder / "model.tflite"


def sized(corners):
    left, top, right, bottom = map(float, corners)
    return [left, top, right - left, bottom - top]


@pytest.mark.parametrize("seed", range(3))
def test_map_is_that_of_pycocotools(qtool, tmp_path, seed):
    """The scenes have crowds, tied scores, images with no object, and over a hundred detections of one class."""
    random = np.random.default_rng(seed)
    images, annotations, detections = [], [], []
    for image in range(40):
        starts = random.integers(20, 120, (8, 2))
        objects, classes = (
            np.hstack([starts, starts + random.integers(30, 110, (8, 2))]),
            random.integers(CLASSES, size=8),
        )
        for corners, kind in list(zip(objects, classes, strict=True))[: image % 9]:
            box, crowd = sized(corners), int(random.random() < 0.1)
            facts = {"bbox": box, "area": box[2] * box[3], "iscrowd": crowd}
            annotations.append({"id": len(annotations) + 1, "image_id": image, "category_id": int(kind) + 1, **facts})
        near, slips = random.integers(8, size=ROWS), random.integers(-14, 15, (ROWS, 4))
        scores = (255 - 4 * np.abs(slips).sum(axis=1) - random.integers(30, size=ROWS)) * (np.arange(ROWS) < 5 * image)
        rows = np.column_stack([objects[near] + slips, scores, classes[near] * (image % 4 > 0)]).astype(np.uint8)
        Image.fromarray(rows).save(tmp_path / f"{image}.png")
        images.append({"id": image, "file_name": f"{image}.png", "width": SIDE, "height": SIDE})
        detections += [
            {"image_id": image, "category_id": int(row[5]) + 1, "bbox": sized(row[:4]), "score": row[4] / 256}
            for row in rows[rows[:, 4] > 0]
        ]
    categories = [{"id": kind + 1, "name": str(kind)} for kind in range(CLASSES)]
    labels = tmp_path / "coco.json"
    labels.write_text(json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories}))
    truth = COCO(labels)
    evaluation = COCOeval(truth, truth.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()

    model = assemble(qtool, tmp_path, READER)
    report = qtool.json("compare", model, model, "--data", labels, "--std", 1)
    figures = {figure["name"]: figure["float"] for figure in report["metrics"]}
    assert figures == pytest.approx({"map": 100 * evaluation.stats[0], "ap50": 100 * evaluation.stats[1]}, abs=0.01)
    assert 5 < figures["map"] < 95


def test_run_writes_a_wav_that_python_reads(qtool, tmp_path):
    sound = np.random.default_rng(0).integers(-30_000, 30_000, 640).astype("<i2")
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    model = assemble(qtool, tmp_path, "func main(x: float32[1,64]) {\n y: float32[1,64] = NEG(x)\n return y\n}")
    qtool("run", model, "--data", tmp_path / "in.wav", "-o", tmp_path / "out.wav")
    with wave.open(str(tmp_path / "out.wav")) as file:
        assert (file.getnchannels(), file.getframerate(), file.readframes(1000)) == (1, 8000, (-sound).tobytes())
