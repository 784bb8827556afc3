"""Finds and runs the program."""

import functools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from ._errors import Error

PROGRAM = "qtool.exe" if os.name == "nt" else "qtool"
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Ending:
    status: int
    output: str
    messages: str


@functools.cache
def program() -> Path:
    """Returns the binary that was installed with this package, whether or not it is on the PATH."""
    if override := os.environ.get("QTOOL_BINARY"):
        return Path(override)
    recorded = [file for package in metadata.distributions(name="qtool") for file in package.files or []]
    candidates = [Path(__file__).parents[1] / "bin" / PROGRAM]  # where pip install --target puts it
    candidates += [Path(file.locate()) for file in recorded if file.name == PROGRAM]
    for path in candidates:
        if path.is_file():
            return path
    raise Error("the qtool program is missing; install the package with pip, or set QTOOL_BINARY to a build of it")


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


def show_progress(stage: str, done: int, total: int) -> None:
    if in_notebook() or (sys.stderr and sys.stderr.isatty()):
        line = f"{stage} {done}/{total}" if done < total else ""
        print(f"\r{line:60}", end="\r", file=sys.stderr, flush=True)


def execute(arguments: Sequence[str], progress: Progress, score: Callable[[Path], str] | None = None) -> Ending:
    """Runs the program to its end. Any exception here, as from Ctrl-C, ends it too."""
    environment = os.environ | {"QTOOL_PROGRESS": "lines"}
    messages = []
    with tempfile.TemporaryFile() as output:
        stdin = subprocess.PIPE if score else subprocess.DEVNULL
        child = subprocess.Popen(
            [program(), *arguments], stdin=stdin, stdout=output, stderr=subprocess.PIPE, env=environment
        )
        with child:
            try:
                for line in (raw.decode(errors="replace") for raw in child.stderr or ()):
                    if step := re.fullmatch(r"progress: (\d+)/(\d+) (.*)\n", line):
                        progress(step[3], int(step[1]), int(step[2]))
                    elif score and child.stdin and line.startswith("metric: "):
                        child.stdin.write(f"{score(Path(line.removeprefix('metric: ').rstrip()))}\n".encode())
                        child.stdin.flush()
                    else:
                        messages.append(line)
                child.wait()
            finally:
                _stop(child)
        output.seek(0)
        return Ending(child.returncode, output.read().decode(errors="replace"), "".join(messages))


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(timeout=3)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
