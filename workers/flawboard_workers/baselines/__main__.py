"""Do the run that is configured in a folder: see `protocol`."""

import sys
from pathlib import Path

import msgspec

from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.pipeline import run
from flawboard_workers.baselines.protocol import CONFIG_FILE, REFUSAL_FILE, RunConfig


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or not (Path(arguments[0]) / CONFIG_FILE).is_file():
        print(f"Give one folder, which holds {CONFIG_FILE}.", file=sys.stderr)
        return 2
    folder = Path(arguments[0])
    (folder / REFUSAL_FILE).unlink(missing_ok=True)
    try:
        run(msgspec.msgpack.decode((folder / CONFIG_FILE).read_bytes(), type=RunConfig), folder)
    except Refused as refusal:
        (folder / REFUSAL_FILE).write_text(str(refusal), encoding="utf-8")
        print(refusal, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
