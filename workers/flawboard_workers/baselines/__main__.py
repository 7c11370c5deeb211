"""Carry out the order in a folder: see `orders`."""

import sys
from pathlib import Path

import msgspec

from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.orders import ORDER, REFUSAL, Order
from flawboard_workers.baselines.running import run


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or not (Path(arguments[0]) / ORDER).is_file():
        print(f"Give one folder, which holds {ORDER}.", file=sys.stderr)
        return 2
    folder = Path(arguments[0])
    (folder / REFUSAL).unlink(missing_ok=True)
    try:
        run(msgspec.msgpack.decode((folder / ORDER).read_bytes(), type=Order), folder)
    except Refused as refusal:
        (folder / REFUSAL).write_text(str(refusal), encoding="utf-8")
        print(refusal, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
