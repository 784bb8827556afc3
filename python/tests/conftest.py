import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Runs each test beside copies of the sample files, and checks that it leaves no temporary file."""
    work, temporary = tmp_path / "work", tmp_path / "temporary"
    shutil.copytree(ROOT / "testdata/fashion", work)
    temporary.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    yield work
    assert list(temporary.glob("qtool*")) == []


@pytest.fixture
def images(folder):
    with np.load("calibration.npz") as archive:
        return archive["image"]
