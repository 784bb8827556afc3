"""Spreads calibration over a Dask cluster, and quantizes with the joined statistics.

    python dask_calibration.py model.tflite /shared/calibration.npz model_int8.tflite [--scheduler ADDRESS]

Each worker needs the qtool package, and the samples at the same path. Without a scheduler the cluster is local.
"""

import argparse
from pathlib import Path

from distributed import Client

import qtool


def calibrate_on(client: Client, model: bytes, samples: Path, shards: int) -> qtool.Statistics:
    """Returns the very statistics that one run over all the samples gives."""
    parts = [
        client.submit(qtool.calibrate, model, samples, shard=f"{k}/{shards}", threads=1) for k in range(1, shards + 1)
    ]
    return qtool.merge(*client.gather(parts))


def main() -> None:
    parser = argparse.ArgumentParser(description="Calibrate on a Dask cluster, and quantize.")
    for name in ("model", "samples", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--scheduler", help="the address of a running cluster")
    parser.add_argument("--shards", type=int, default=8)
    arguments = parser.parse_args()

    model = arguments.model.read_bytes()
    with Client(arguments.scheduler) if arguments.scheduler else Client(dashboard_address=None) as client:
        statistics = calibrate_on(client, model, arguments.samples.resolve(), arguments.shards)
    print(statistics)
    print(qtool.quantize(model, stats=statistics, output=arguments.output))


if __name__ == "__main__":
    main()
