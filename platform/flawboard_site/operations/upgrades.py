"""Bring a data folder up to date, and refuse one that a newer release or another database has written."""

import fcntl
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from flawboard_eval import SCORER_VERSION
from flawboard_eval.refusals import Refused, brief
from flawboard_site.challenges.models import Phase
from flawboard_site.files.models import Keeper
from flawboard_site.lasting.services import records
from flawboard_site.submissions import switches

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
        call_command("createcachetable", verbosity=0)
        _require_own_files()
        _follow_scorer()
        records.record_older_boards()


def _follow_scorer() -> None:
    """A board holds the scores of one scorer, so a new one rescores those that still take entries."""
    if Phase.objects.filter(scorer_version__gt=SCORER_VERSION).exists():
        raise Refused(f"The database {NEWER}")
    switches.rescore_outdated()


def _require_own_files() -> None:
    """To another database every file in the folder is a stray, which cleaning would delete."""
    marker, name = Path(settings.DATA, "database-id"), str(Keeper.objects.get_or_create(pk=1)[0].name)
    if marker.exists() and marker.read_text().strip() == name:
        return
    if marker.exists() and any(Path(settings.FILES).glob("*/*")):
        raise Refused(
            f"The files in {settings.DATA} belong to another database. Set FLAWBOARD_DATABASE_URL as it was, "
            "or give this database a FLAWBOARD_DATA of its own."
        )
    marker.write_text(f"{name}\n")
