"""Records LiteRT's results on a family's cases, for replay_test.go.

A recording is one bzip2 stream of JSON lines. The first holds the version, and each further one a case. After a case's
line come the bytes that it counts: the model, then each step's inputs and outputs.
"""

import bz2
import importlib
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import litert
from harness.builder import Case, build
from harness.environments import MAIN, SUITE, CrashError, RemoteError
from harness.tensors import Tensor, pack

FAMILIES = sorted(path.stem for path in (SUITE / "cases").glob("[a-z]*.py"))
FOLDER = SUITE / "testdata"
VERSION = 1


@dataclass
class Record:
    header: dict[str, Any]
    blobs: list[bytes]

    def tensors(self) -> list[dict[str, Any]]:
        """Describes the blobs that follow the model."""
        return [t for step in self.header["steps"] for t in step["inputs"] + step["outputs"]]


def judge(family: str) -> list[tuple[Case, Record]]:
    """Runs a family's cases in LiteRT, and reports at once all that it unexpectedly refuses or accepts."""
    judged, faults = [], []
    for case in importlib.import_module(f"cases.{family}").cases():
        model, inputs = build(case.main), case.inputs()
        try:
            outputs = case.judge.call(litert.invoke, model, inputs, case.kernels)
            if case.fails:
                faults.append(f"{case}: LiteRT did not refuse it")
        except (RemoteError, CrashError) as error:
            outputs = [[] for _ in inputs]
            if not case.fails:
                faults.append(f"{case}: {str(error).strip().splitlines()[-1]}")
        judged.append((case, _record(case, model, inputs, outputs)))
    if faults:
        raise ValueError("\n".join([f"{len(faults)} cases of {family} are wrong:", *faults]))
    return judged


def _record(case: Case, model: bytes, inputs: list[list[litert.Array]], outputs: list[list[litert.Array]]) -> Record:
    blobs = [model]

    def add(tensors: list[Tensor], arrays: list[litert.Array]) -> Iterator[dict[str, Any]]:
        for t, array in zip(tensors, arrays, strict=False):
            blobs.append(pack(t.dtype, array))
            yield {"dtype": t.dtype, "shape": array.shape, "bytes": len(blobs[-1])}

    steps = [
        {"inputs": list(add(case.main.inputs, fed)), "outputs": list(add(case.main.outputs, got))}
        for fed, got in zip(inputs, outputs, strict=True)
    ]
    header = {
        "name": case.name,
        "tolerance": case.tolerance,
        "float_rounding": case.judge is MAIN,
        "fails": case.fails,
        "model_bytes": len(model),
        "steps": steps,
    }
    return Record(json.loads(json.dumps(header)), blobs)


def write(path: Path, records: Iterable[Record]) -> None:
    parts = [_line({"version": VERSION})]
    for record in records:
        parts += [_line(record.header), *record.blobs]
    path.write_bytes(bz2.compress(b"".join(parts)))


def read(path: Path) -> Iterator[Record]:
    with bz2.open(path) as stream:
        if json.loads(stream.readline())["version"] != VERSION:
            raise ValueError(f"{path} is not of version {VERSION}")
        while line := stream.readline():
            record = Record(json.loads(line), [])
            sizes = [record.header["model_bytes"], *(t["bytes"] for t in record.tensors())]
            record.blobs = [stream.read(size) for size in sizes]
            yield record


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def main(families: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    for family in families or FAMILIES:
        records, path = [record for case, record in judge(family) if case.recorded], FOLDER / f"{family}.bz2"
        write(path, records)
        print(f"{path.name}: {len(records)} cases in {path.stat().st_size} bytes")


if __name__ == "__main__":
    main(sys.argv[1:])
