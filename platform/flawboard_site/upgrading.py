"""Bring a data folder up to date, and refuse one that a newer release has written."""

import fcntl
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from flawboard_eval.refusals import Refused, brief

FORMAT = 1  # Of the data folder's layout. The database's is its list of migrations.
NEWER = "was written by a newer Flawboard. Upgrade to open it; nothing has been changed."


def migrate() -> None:
    with Path(settings.DATA, "format").open("a+") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        marker.seek(0)
        if not (found := marker.read().strip()):
            marker.write(f"{FORMAT}\n")
        elif not found.isdecimal() or int(found) > FORMAT:
            raise Refused(f"The data folder {settings.DATA} {NEWER}")
        try:
            executor = MigrationExecutor(connection)
        except OperationalError as error:
            raise Refused(f"The database cannot be reached: {brief(error, 300)}") from error
        known = executor.loader.disk_migrations or {}
        if any(
            app == "flawboard_site" and (app, name) not in known
            for app, name in executor.loader.applied_migrations or {}
        ):
            raise Refused(f"The database {NEWER}")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
