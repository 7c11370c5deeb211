"""Commands for whoever keeps a site running."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import app, option
from flawboard_eval.refusals import Refused
from flawboard_site.operations.startup import open_site


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The archive to write. It holds the hidden labels.")]) -> None:
    """Write everything to one archive. It is consistent even while the site runs."""
    open_site()
    from flawboard_site.operations import backups

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it clears up, as after Ctrl-C.
    with output.progress() as progress:
        rows, files = backups.write(file, progress)
    print(f"Wrote {rows:,} rows and {files:,} files to {file}.")


@app.command()
def restore(
    file: Path,
    skip_damaged: Annotated[bool, option("Go on without files that are missing or damaged.", "--skip-damaged")] = False,
) -> None:
    """Verify a backup, and load it into an empty site of any database and storage."""
    open_site()
    from flawboard_site.operations import backups

    with output.progress() as progress:
        rows, files, lost = backups.restore(file, progress, skip_damaged)
    print(f"Restored {rows:,} rows and {files:,} files" + (f", and skipped {lost:,}." if lost else "."))


@app.command()
def doctor(
    files: Annotated[bool, option("Also verify every stored file's checksum.", "--files")] = False,
    only: Annotated[list[str] | None, option("Run only this check. Repeat for more.", metavar="CHECK")] = None,
) -> None:
    """Check the database, broker, storage, mail, workers, sandbox and boards, and hidden images for labels."""
    open_site()
    from flawboard_site.operations.doctor import examine
    from flawboard_workers.model_entries.model_sandbox import examine_sandbox

    results = list(examine(files, only or (), examine_sandbox))
    for name, healthy, detail in results:
        print(f"{'ok  ' if healthy else 'FAIL'}  {name}: {detail}".replace("\n", "\n      "))
    if not all(healthy for _, healthy, _ in results):
        raise Refused("Something needs attention.")
