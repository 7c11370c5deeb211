"""Commands for whoever keeps a site running."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, app, open_site, option
from flawboard_eval.refusals import Refused


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The archive to write. It holds the hidden labels.")],
    as_json: AsJson = False,
) -> None:
    """Write everything to one archive. It is consistent even while the site runs."""
    open_site()
    from flawboard_site.operations import backups

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it clears up, as after Ctrl-C.
    with output.progress() as progress:
        rows, files = backups.write(file, progress)
    written = {"file": str(file), "rows": rows, "files": files}
    output.result(written, as_json, f"Wrote {rows:,} rows and {files:,} files to {file}.")


@app.command()
def restore(
    file: Path,
    skip_damaged: Annotated[bool, option("Go on without files that are missing or damaged.", "--skip-damaged")] = False,
    as_json: AsJson = False,
) -> None:
    """Verify a backup, and load it into an empty site of any database and storage."""
    open_site()
    from flawboard_site.operations import backups

    with output.progress() as progress:
        rows, files, lost = backups.restore(file, progress, skip_damaged)
    in_words = f"Restored {rows:,} rows and {files:,} files" + (f", and skipped {lost:,}." if lost else ".")
    output.result({"rows": rows, "files": files, "skipped": lost}, as_json, in_words)


@app.command()
def doctor(
    files: Annotated[bool, option("Also verify every stored file's checksum.", "--files")] = False,
    only: Annotated[list[str] | None, option("Run only this check. Repeat for more.", metavar="CHECK")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the database, broker, storage, mail, workers, sandbox and boards, and hidden images for labels."""
    open_site()
    from flawboard_site.operations.doctor import examine
    from flawboard_workers.model_entries.model_sandbox import examine_sandbox

    results = list(examine(files, only or (), examine_sandbox))
    checks = [{"check": name, "healthy": healthy, "detail": detail} for name, healthy, detail in results]
    lines = [f"{'ok  ' if healthy else 'FAIL'}  {name}: {detail}" for name, healthy, detail in results]
    output.result(checks, as_json, "\n".join(line.replace("\n", "\n      ") for line in lines))
    if not all(healthy for _, healthy, _ in results):
        raise Refused("Something needs attention.")
