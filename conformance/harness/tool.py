"""The qtool binary."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.environments import SUITE
from harness.litert import Arrays


@dataclass(frozen=True)
class Qtool:
    path: Path

    @classmethod
    def build(cls, folder: Path) -> "Qtool":
        subprocess.run(["go", "build", "-o", folder / "qtool", "./cmd/qtool"], cwd=SUITE.parent, check=True)
        return cls(folder / "qtool")

    def __call__(self, *arguments: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Runs a command, which must exit with the given status unless that is None."""
        command = [str(argument) for argument in (self.path, *arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert status in (None, result.returncode), f"{' '.join(command)} exited {result.returncode}:\n{result.stderr}"
        return result

    def json(self, *arguments: object) -> Any:
        return json.loads(self(*arguments, "--json").stdout)

    def run(self, model: Path, samples: Arrays, *flags: object) -> Arrays:
        """Returns what `qtool run` writes."""
        with tempfile.TemporaryDirectory() as folder:
            data, outputs = Path(folder, "samples.npz"), Path(folder, "outputs.npz")
            np.savez(data, allow_pickle=False, **samples)
            self("run", model, "--data", data, "-o", outputs, *flags)
            with np.load(outputs) as archive:
                return dict(archive)
