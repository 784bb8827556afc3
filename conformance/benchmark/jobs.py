"""Runs commands, and notes what each costs."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.environments import MAIN

# The measures of meter.py, and those that a job prints itself.
Cost = dict[str, float]
Costs = dict[str, Cost]

_MISSED_BUDGET = 3  # qtool has done all of its work even so.


@dataclass
class Job:
    command: list[object]
    # Finds measures in what the command printed.
    read: Callable[[str], Cost] = lambda _: {}
    # Says that it is too long to repeat.
    once: bool = False

    def run(self) -> Cost:
        command = [str(word) for word in (MAIN.python, "-S", Path(__file__).with_name("meter.py"), *self.command)]
        result = subprocess.run(command, env=MAIN.variables, capture_output=True, text=True, check=True)
        printed, _, metered = result.stdout.rstrip().rpartition("\n")
        cost: Cost = json.loads(metered)
        if cost.pop("status") not in (0, _MISSED_BUDGET):
            raise RuntimeError(f"{' '.join(command[3:])} failed:\n{result.stderr}")
        return cost | self.read(printed)


def measure(jobs: dict[str, Job], repeats: int) -> Costs:
    """Returns the least of each cost of each job. The jobs take turns, so that a busy spell falls on all of them."""
    os.sync()  # Writing out the samples would slow the first jobs.
    least: Costs = {}
    for _ in range(repeats):
        for name, job in jobs.items():
            if not (job.once and name in least):
                cost = job.run()
                least[name] = {key: min(value, least.get(name, cost)[key]) for key, value in cost.items()}
    return least
