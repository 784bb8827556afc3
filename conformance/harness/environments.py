"""The Python environments of the outside judges, and calls into them. This module needs only the standard library."""

import contextlib
import fcntl
import hashlib
import os
import pickle
import subprocess
import sys
import venv
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import ParamSpec, TypeVar

SUITE = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "qtool-conformance"

P = ParamSpec("P")
R = TypeVar("R")


class RemoteError(Exception):
    """A called function raised an exception."""


class CrashError(Exception):
    """A called function killed its process, as LiteRT does on some models."""


class Environment:
    """The packages of requirements/NAME.txt, installed on first use."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.variables = os.environ | {"PYTHONPATH": str(SUITE), "TF_CPP_MIN_LOG_LEVEL": "2"}
        # Without cached bytecode, importing TensorFlow takes several times as long, and benchmarks would be unfair.
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)
        self._worker: subprocess.Popen[bytes] | None = None

    @cached_property
    def python(self) -> Path:
        requirements = SUITE / "requirements" / f"{self.name}.txt"
        folder = CACHE / f"{self.name}-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]}"
        python = folder / "bin" / "python"
        CACHE.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                print(f"Installing {requirements} in {folder}", file=sys.stderr)
                venv.create(folder, clear=True, symlinks=True, with_pip=True)
                subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", "-r", requirements], check=True)
                (folder / "complete").touch()
        return python

    def run(self, program: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Runs one of the environment's programs, such as "python" or "vela", and captures what it prints."""
        command = [self.python.with_name(program), *arguments]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True, check=False)

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Calls a function in a child process, which stays for further calls unless it crashes.

        The function's module is imported on both sides, so the function itself imports what only the child has.
        """
        if self._worker is None:
            command: list[str | Path] = [self.python, "-m", "harness.worker"]
            # glibc then fills new memory, so a test that reads what a judge never wrote fails every time.
            variables = self.variables | {"MALLOC_PERTURB_": "165"}
            self._worker = subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        worker = self._worker
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((function, args, kwargs)))
            worker.stdin.flush()
            failure, value = pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            raise CrashError(f"{function.__name__} ended its process with status {worker.returncode}") from None
        if failure:
            raise RemoteError(failure)
        result: R = value
        return result

    def close(self) -> None:
        """Ends the child process, if there is one."""
        if self._worker is not None:
            with contextlib.suppress(BrokenPipeError):
                self._worker.communicate()
            self._worker = None


MAIN = Environment("main")
TENSORFLOW = Environment("tensorflow")
OLD = Environment("old")
MICRO = Environment("micro")
PEERS = Environment("peers")
TEXT = Environment("text")
LM = Environment("lm")
