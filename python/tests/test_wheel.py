"""Tests of what the installed wheel says of itself."""

import os
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from qtool._process import program

pytestmark = pytest.mark.skipif("QTOOL_BINARY" in os.environ, reason="the program is not the wheel's")


def test_platform_tags_are_sorted():
    lines = metadata.distribution("qtool").read_text("WHEEL").splitlines()
    tags = [tag for line in lines if line.startswith("Tag: ") for tag in line.rpartition("-")[2].split(".")]
    assert tags == sorted(tags) != []


@pytest.mark.skipif(not shutil.which("go"), reason="Go lists what the program links")
def test_each_linked_module_has_its_licence():
    built = subprocess.check_output(["go", "version", "-m", program()], text=True)
    modules = [line.split()[1] for line in built.splitlines() if line.startswith("\tdep")]
    shipped = [Path(file).parent.as_posix() for file in metadata.files("qtool") if file.name.startswith("LICENSE")]
    assert len(modules) > 5
    for module in [*modules, "go"]:
        assert any(folder.endswith(f"/licenses/{module}") for folder in shipped), module
