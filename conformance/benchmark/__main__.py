"""Prints the table of docs/performance.md for models in the folder that QTOOL_MODELS names."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmark import jobs, table
from harness import models
from harness.tool import Qtool


def main() -> None:
    known = models.find()
    parser = argparse.ArgumentParser("conformance/run python main -m benchmark", description=__doc__)
    parser.add_argument("names", nargs="+", metavar="MODEL", help="the name of a model's folder")
    parser.add_argument("--repeats", type=int, default=3, help="keep the best of this many runs of each job (3)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"the folder that QTOOL_MODELS names has {sorted(known)}, and not {unknown}")
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")

    with tempfile.TemporaryDirectory() as folder:
        qtool, costs = Qtool.build(Path(folder)), {}
        for name in arguments.names:
            print(f"Measuring {name}", file=sys.stderr)
            costs[name] = jobs.measure(qtool, known[name], Path(folder), arguments.repeats)
        print(f"{qtool('--version').stdout.strip()}, {os.cpu_count()} cores, best of {arguments.repeats}\n")
        print(table.table(costs), flush=True)


main()
