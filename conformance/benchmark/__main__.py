"""Prints the tables of docs/performance.md. A MODEL is the name of one in the folder that QTOOL_MODELS names."""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmark import jobs, parts, table
from harness import models
from harness.tool import Qtool


def _named(name: str) -> models.Model:
    if name not in (known := models.find()):
        raise argparse.ArgumentTypeError(f"the folder that QTOOL_MODELS names has {sorted(known)}, and not {name}")
    return known[name]


def _in_folder(path: str) -> models.Model:
    if not (model := models.Model(Path(path).resolve())).path.is_file():
        raise argparse.ArgumentTypeError(f"there is no {model.path}")
    return model


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("conformance/run python main -m benchmark", description=__doc__)
    parser.add_argument("usual", nargs="*", type=_named, metavar="MODEL", help=parts.usual.__doc__)
    for group, metavar, find in (parts.NAMED, "MODEL", _named), (parts.LARGE, "FOLDER", _in_folder):
        for part in group:
            flag = f"--{part.__name__}"
            parser.add_argument(flag, action="append", default=[], type=find, metavar=metavar, help=part.__doc__)
    parser.add_argument(
        "--skip", action="append", default=[], choices=table.JOBS, metavar="JOB", help="leave out one of: %(choices)s"
    )
    parser.add_argument("--repeats", type=int, default=3, help="keep the best of this many runs of each job (3)")
    arguments = parser.parse_args()
    if not any(getattr(arguments, part.__name__) for part in (parts.usual, *parts.NAMED, *parts.LARGE)):
        parser.error("name a model")
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    return arguments


def main() -> None:
    arguments = _arguments()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        qtool = Qtool.build(folder)
        print(f"{qtool('--version').stdout.strip()}, {os.cpu_count()} cores, best of {arguments.repeats}")
        for group in (parts.usual, *parts.NAMED), parts.LARGE:
            costs: dict[str, jobs.Costs] = defaultdict(dict)
            for part in group:
                for model in getattr(arguments, part.__name__):
                    print(f"Measuring {model.name}: {part.__name__}", file=sys.stderr)
                    wanted = {key: job for key, job in part(qtool, model, folder).items() if key not in arguments.skip}
                    costs[model.name] |= jobs.measure(wanted, arguments.repeats)
            if costs:
                print("\n" + table.table(costs), flush=True)


main()
