"""Runs a command, and prints its exit status, seconds and peak memory as JSON on a last line.

A process counts its parent's memory toward its own peak, so this parent stays small: run it with `python -S`.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    seconds = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print("\n" + json.dumps({"status": os.waitstatus_to_exitcode(status), "seconds": seconds, "megabytes": peak / 1e6}))
