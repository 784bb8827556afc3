"""Tests of the installed package. .ci/python installs it and runs them."""

import inspect
import json
import os
import pickle
import re
import subprocess
import sys
import tracemalloc
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest

import qtool
from qtool import _options

ROOT = Path(__file__).parents[2]
MODELS = Path(os.environ.get("QTOOL_MODELS", "models")).resolve()


def command(*arguments):
    return subprocess.check_output(["qtool", *arguments], text=True)


def assemble(text):
    Path("m.qir").write_text(text)
    command("opt", "m.qir", "-o", "m.tflite")
    return "m.tflite"


class Tensor:
    """Like a framework's tensor: iterable, and convertible by NumPy."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array

    def __iter__(self):
        raise AssertionError("a tensor is converted whole")


FORMS = {
    "path": lambda images: Path("calibration.npz"),
    "paths": lambda images: ["calibration.npz"],
    "paths by signature": lambda images: {"serving_default": "calibration.npz"},
    "array": lambda images: images,
    "tensor": lambda images: Tensor(images),
    "arrays by name": lambda images: {"image": images.astype(">f8")},
    "list of arrays": lambda images: list(images),
    "function of lists": lambda images: lambda: ([Tensor(x[None])] for x in images),
    "dicts": lambda images: ({"image": x.tolist()} for x in images),
    "pairs": lambda images: (("serving_default", {"image": x[None]}) for x in images),
    "batches": lambda images: ([images[i : i + 64]] for i in range(0, len(images), 64)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_bytes_of_the_command_line(form, images):
    command("quantize", "model.tflite", "--data", "calibration.npz", "--effort", "fast", "-o", "expected.tflite")
    result = qtool.quantize(Path("model.tflite").read_bytes(), FORMS[form](images), effort="fast")
    assert result.calibration_samples == len(images)
    assert result.model == Path("expected.tflite").read_bytes()


@pytest.mark.skipif(not (MODELS / "mlperf-kws").exists(), reason="QTOOL_MODELS has no mlperf-kws")
def test_keyword_spotting_from_a_generator():
    model = MODELS / "mlperf-kws/float.tflite"
    with np.load(MODELS.parent / "samples/speech-commands-mfcc/calibration.npz") as archive:
        features = archive["features"].astype(np.float32)
    np.save("features.npy", features)
    command("quantize", model, "--data", "features.npy", "-o", "expected.tflite")
    qtool.quantize(model, representative_dataset=lambda: ([x[None]] for x in features)).save("got.tflite")
    assert Path("got.tflite").read_bytes() == Path("expected.tflite").read_bytes()


@pytest.mark.parametrize("name", ["calibrate", "compare", "inspect", "merge", "quantize", "run"])
def test_every_flag_has_a_keyword(name):
    flags = set(re.findall(r"^ +--([\w-]+)", command(name, "--help"), re.MULTILINE))
    keywords = {*inspect.signature(getattr(qtool, name)).parameters}
    keywords |= {*getattr(_options, f"{name.capitalize()}Options").__annotations__}
    assert {flag.replace("-", "_") for flag in flags} - keywords == {"json"}


class Indexed:
    """Like a torch Dataset, which has no __iter__, and need not raise IndexError."""

    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, i):
        return self.items[i % len(self.items)]


LABELLED = {
    "pairs": lambda batches: batches,
    "lists": lambda batches: [[Tensor(x), Tensor(y)] for x, y in batches],
    "one-hot": lambda batches: [(x, np.eye(3)[y]) for x, y in batches],
    "dict and labels": lambda batches: [({"x": x}, y) for x, y in batches],
    "tuple and labels": lambda batches: [((x,), y, None) for x, y in batches],
    "dicts": lambda batches: [{"x": x, "label": y} for x, y in batches],
    "indexed": lambda batches: Indexed([pair for x, y in batches for pair in zip(x, y.tolist(), strict=True)]),
    "whole": lambda batches: tuple(map(np.concatenate, zip(*batches, strict=True))),
}


@pytest.mark.parametrize("batch", ["?", "1"])
@pytest.mark.parametrize("form", LABELLED)
def test_each_row_of_a_batch_is_a_sample_with_its_label(form, batch):
    model = assemble(f"func main(x: float32[{batch},3]) {{ y: float32[{batch},3] = SOFTMAX(x, beta=1)\n return y }}")
    x = np.random.default_rng(0).normal(size=(65, 3)).astype(np.float32)
    data = LABELLED[form]([(x[i : i + 32], x[i : i + 32].argmax(1)) for i in range(0, len(x), 32)])
    result = qtool.quantize(model, data, eval=data, target="micro", effort="fast")
    assert (result.calibration_samples, result.accuracy.metrics[0].float) == (65, 100)
    assert qtool.inspect(result).signatures[0].inputs[0].shape == [1, 3]


def test_targets_that_are_not_used_are_spoken_of(images):
    x, y = images[:40], np.arange(40) % 10
    for item in [(x, y, y), (x, {"a": y, "b": y}), ({"image": x}, y, y), (x, [{"boxes": y}] * 40), (x, y[:7])]:
        with pytest.warns(qtool.QtoolWarning, match="are not"):
            assert qtool.calibrate("model.tflite", [item]).samples == 40


def test_a_missing_converter_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    with pytest.raises(qtool.Error, match="pip install tensorflow"):
        qtool.inspect("saved")
    with pytest.raises(qtool.UsageError, match="want a Keras model"):
        qtool.convert("model.tflite")


def test_a_list_of_texts():
    vocab = {"[UNK]": 0, "good": 1, "film": 2, "##s": 3}
    model = {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]", "max_input_chars_per_word": 9}
    tokenizer = {"model": model | {"continuing_subword_prefix": "##"}, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    Path("tokenizer.json").write_text(json.dumps(tokenizer))
    echo = assemble("func main(ids: int32[1,3], mask: int32[1,3]) { return ids }")
    outputs = qtool.run(echo, ["good films", "film"], tokenizer="tokenizer.json")
    assert outputs["ids"].reshape(2, 3).tolist() == [[1, 2, 3], [2, 0, 0]]
    with pytest.raises(qtool.Error, match="no such file"):
        qtool.run(echo, ["my texts.txt"], tokenizer="tokenizer.json")


def test_a_bundle_stays_one():
    with zipfile.ZipFile("model.task", "w") as bundle:
        bundle.write(ROOT / "testdata/fashion/model.tflite", "classifier.tflite")
        bundle.writestr("notes.txt", "kept")
    qtool.quantize("model.task", scheme="dynamic").save("int8.task")
    with zipfile.ZipFile("int8.task") as bundle:
        assert bundle.read("notes.txt") == b"kept"
        assert bundle.getinfo("classifier.tflite").file_size < 40_000


def test_public_names():
    assert [name for name in dir(qtool) if not name.startswith("_")] == qtool.__all__


def test_result_is_typed_and_prints_as_the_verdict():
    arguments = ["--data", "calibration.npz", "--eval", "test.npz", "--io", "int8", "--input-range", "-1,1"]
    printed = command("quantize", "model.tflite", *arguments, "--effort", "fast", "-o", "expected.tflite")
    with np.load("test.npz") as test:
        result = qtool.quantize(
            "model.tflite", "calibration.npz", eval=test, io="int8", input_range=(-1, 1), effort="fast", limit=None
        )
    assert str(result) == printed.replace("expected.tflite", "result.model").replace("test.npz", "eval").rstrip()
    assert result.accuracy.metrics[0].float == pytest.approx(90.4)
    assert result.ports[0].scale == pytest.approx(2 / 255)
    assert result.output == "result.model"
    assert pickle.loads(pickle.dumps(result)) == result
    assert [port.type for port in qtool.inspect(result).signatures[0].inputs] == ["int8"]
    assert "CONV_2D" in qtool.inspect(result, ir=True)


def test_recipe_as_a_dict_and_types_as_types(images):
    recipe = {"rules": [{"op": "SOFTMAX", "precision": "float", "reason": "✂ 😀"}]}
    result = qtool.quantize("model.tflite", images, effort="fast", recipe=recipe, input_type=np.uint8)
    assert [(op.op, op.reason) for op in result.exceptions] == [("SOFTMAX", "✂ 😀")]
    assert [port.type for port in result.ports] == ["uint8", "float32"]


def test_a_point_of_a_sweep_can_be_a_limit(images):
    smallest = min(
        qtool.sweep("model.tflite", images, effort="fast", target="micro").points, key=lambda p: p.cost.flash_bytes
    )
    limit = smallest.cost.flash_bytes + 3000
    result = qtool.quantize("model.tflite", images, effort="fast", target="micro", max_flash=limit, max_ram="1 MiB")
    assert smallest.scheme == "int4"
    assert len(result.model) == result.cost.flash_bytes <= limit


def test_notebook_shows_the_report(images, monkeypatch):
    assert qtool.inspect("model.tflite")._repr_html_().startswith("<pre>")
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    result = qtool.quantize("model.tflite", images, effort="fast")
    for shown in (result, qtool.compare("model.tflite", result, images)):
        assert "<svg" in shown.html
        assert "&lt;svg" in shown._repr_html_()


def test_run_takes_signatures_strings_and_varying_shapes():
    model = assemble("""
        func a(x: float32[1,?]) { y: float32[1,?] = ADD(x, x)
          return y }
        func b(s: string[1]) { return s }
        signature twice @a(x=0) returns (y=0)
        signature echo @b(s=0) returns (s=0)""")
    samples = [("twice", {"x": [[1]]}), ("echo", {"s": np.array(["é".encode()], object)}), ("twice", {"x": [[2, 3]]})]
    outputs = qtool.run(model, samples)
    assert [y.tolist() for y in outputs["twice/y"]] == [[[2]], [[4, 6]]]
    assert sorted(outputs) == ["echo/s", "twice/y"]
    assert outputs["echo/s"].tolist() == [["é".encode()]]


def test_errors_carry_the_message(images):
    spoilt = images.copy()
    spoilt[3, 0, 1] = np.nan
    with pytest.raises(qtool.Error, match=r'representative_dataset\[3\]: input "image": element 1 is NaN'):
        qtool.quantize("model.tflite", representative_dataset=lambda: ([x] for x in spoilt))
    with pytest.raises(qtool.Error, match=r"^model: "):
        qtool.inspect(b"no model")
    with pytest.raises(qtool.UsageError, match=r"no flag --efort.*--effort"):
        qtool.quantize("model.tflite", images, efort="fast")
    with pytest.raises(qtool.UsageError, match="empty"):
        qtool.quantize("model.tflite", iter([]))
    with pytest.raises(qtool.UsageError, match="sample 1 has"):
        qtool.run("model.tflite", [{"image": images[0]}, {"photo": images[1]}])


def test_missed_budget_keeps_the_result(images):
    quantized = qtool.quantize("model.tflite", images, effort="fast")
    with pytest.raises(qtool.MissedError, match="--min-sqnr") as missed:
        qtool.compare("model.tflite", quantized, images, min_sqnr=200)
    assert 20 < missed.value.result.outputs[0].sqnr < 200


@pytest.mark.filterwarnings("ignore")
def test_a_function_is_the_budget_of_a_regression():
    model = assemble("""func main(x: float32[1,1]) {
        raised: float32[1,1] = ADD(x, float32[]{80})
        y: float32[1,1] = SUB(raised, float32[]{80})
        return y
    }""")
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (400, 1)).astype(np.float32)
    data = {"x": x, "labels": x + random.normal(0, 0.05, x.shape).astype(np.float32)}

    def rmse(outputs, labels):
        return np.sqrt(np.mean((outputs - labels) ** 2))

    def rise(result):
        return rmse(qtool.run(result.model, x)["y"][:, 0], data["labels"]) / rmse(x, data["labels"]) - 1

    assert rise(qtool.quantize(model, data, metric=rmse, scheme="int8")) > 0.5
    bounded = qtool.quantize(model, data, metric=rmse, max_drop=2)
    assert rise(bounded) < 0.02
    assert "rmse goes from" in bounded.accuracy.verdict
    own = qtool.compare(model, bounded.model, data, metric=lambda outputs, labels: -rmse(outputs, labels)).metrics[0]
    assert (own.float, own.lower_is_better) == (pytest.approx(-rmse(x, data["labels"])), False)


def test_a_faulty_metric_raises_its_own_error(images):
    with pytest.raises(ZeroDivisionError):
        qtool.quantize("model.tflite", images, metric=lambda outputs, labels: 1 / 0)
    with pytest.raises(qtool.UsageError, match="one number"):
        qtool.compare("model.tflite", "model.tflite", images, metric=lambda outputs, labels: outputs)
    with pytest.raises(qtool.UsageError, match="give lower_is_better"):
        qtool.compare("model.tflite", "model.tflite", images, metric=lambda outputs, labels: 1)


def test_warnings_are_python_warnings(images):
    with pytest.warns(qtool.QtoolWarning, match="only 3 samples") as caught:
        qtool.calibrate("model.tflite", images[:3])
    assert caught[0].filename == __file__


def test_samples_are_not_held():
    model = assemble("func main(x: float32[1,250000]) { return x }")
    tracemalloc.start()
    result = qtool.calibrate(model, ([np.linspace(0, i + 1, 250000, dtype=np.float32)] for i in range(60)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.samples == 60
    assert peak < 10e6


def test_interrupt_ends_the_child(monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(popen(*a, **k)) or children[-1])

    def interrupt(stage, done, total):
        assert done < total == 20_000
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        qtool.calibrate("model.tflite", ["test.npz"] * 20, progress=interrupt, output="stats.json")
    assert children[0].returncode not in (None, 0)
    assert not Path("stats.json").exists()


def test_dask_example():
    example = ROOT / "python/examples/dask_calibration.py"
    subprocess.run([sys.executable, example, "model.tflite", "calibration.npz", "got.tflite"], check=True)
    whole = qtool.calibrate("model.tflite", "calibration.npz")
    assert Path("got.tflite").read_bytes() == qtool.quantize("model.tflite", stats=whole).model


def test_examples_in_the_manual():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) >= 3
    exec("\n".join(examples), {})
    assert qtool.inspect("model_int8.tflite").signatures[0].key == "serving_default"
