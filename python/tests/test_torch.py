"""Tests with the real PyTorch converter, which run where it is installed."""

import numpy as np
import pytest

import qtool

pytest.importorskip("litert_torch")
torch = pytest.importorskip("torch")
nn, loading = torch.nn, torch.utils.data


@pytest.mark.parametrize("batched", [True, False])
def test_a_module_takes_its_example_from_the_samples(batched):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten(), nn.Linear(144, 3))
    x = torch.randn(70, 1, 8, 8)
    pairs = loading.TensorDataset(x, module.eval()(x).argmax(1))
    data = loading.DataLoader(pairs, 32) if batched else pairs
    result = qtool.quantize(module.train(), data, eval=data, effort="fast")
    assert (result.calibration_samples, result.accuracy.metrics[0].float) == (70, 100)
    assert qtool.inspect(result).signatures[0].inputs[0].shape == [1, 1, 8, 8]
    assert module.training


class Difference(nn.Module):
    def forward(self, second, first):
        return second - 2 * first


@pytest.mark.parametrize(
    "item", [lambda a, b: (a, b, 0), lambda a, b: ((a, b), 0), lambda a, b: {"first": b, "second": a}]
)
def test_inputs_keep_their_places(item):
    a, b = torch.arange(320.0).reshape(2, 40, 4)
    outputs = qtool.run(Difference(), loading.DataLoader(list(map(item, a, b)), 32))
    np.testing.assert_array_equal(outputs["output_0"][:, 0], a - 2 * b)


def test_a_module_without_samples_needs_an_example():
    with pytest.raises(qtool.UsageError, match=r"qtool\.convert"):
        qtool.inspect(nn.Linear(4, 2))
    assert qtool.inspect(qtool.convert(nn.Linear(4, 2), torch.zeros(1, 4))).signatures[0].outputs[0].shape == [1, 2]
