"""The fixtures `qtool` and `model`.

A test that takes `model` runs for every model in QTOOL_MODELS. The marker `models` narrows that:
`@pytest.mark.models("a", "b")` by name, and `@pytest.mark.models(where=lambda model: ...)` by a rule.
A model that a test names and the folder lacks is reported as skipped.
"""

import pytest

from harness import models
from harness.tool import Qtool

_MODELS = models.find()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "models(*names, where): the models that a test runs on")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "model" in metafunc.fixturenames:
        chosen, missing = list(_MODELS.values()), []
        for marker in metafunc.definition.iter_markers("models"):
            where = marker.kwargs.get("where", lambda _: True)
            chosen = [model for model in chosen if (not marker.args or model.name in marker.args) and where(model)]
            missing += [name for name in marker.args if name not in _MODELS]
        skipped = [pytest.param(None, id=name, marks=pytest.mark.skip(f"no model {name}")) for name in missing]
        metafunc.parametrize("model", [*(pytest.param(model, id=model.name) for model in chosen), *skipped])


@pytest.fixture(scope="session")
def qtool(tmp_path_factory: pytest.TempPathFactory) -> Qtool:
    return Qtool.build(tmp_path_factory.mktemp("bin"))
