"""Run the benchmarks and print the table. Exits with 1 if a must is missed."""

import argparse
import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import HEADER, Bench

GROUPS = (
    "detection",
    "slices",
    "pixels",
    "site",
    "backlog",
    "boards",
    "importing",
    "viewing",
    "texture",
    "sandbox",
    "startup",
)
ON_REQUEST = ("integrity", "everything", "yolo", "model_entry")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups",
        nargs="*",
        metavar="GROUP",
        help=f"any of {', '.join(GROUPS)}; all by default. Or: {', '.join(ON_REQUEST)}",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="the workloads' size, as a multiple of the usual")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the workloads here between runs")
    given = parser.parse_args()
    missed = False
    with contextlib.nullcontext(given.keep) if given.keep else tempfile.TemporaryDirectory() as folder:
        print(HEADER, flush=True)
        for group in given.groups or GROUPS:
            for row in importlib.import_module(f"benchmarks.{group}").run(Bench(Path(folder), given.seed, given.scale)):
                print(row, flush=True)
                missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
