"""Try each part that a site depends on."""

import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import filterfalse

from django.conf import settings
from django.core.mail import mailers
from django.db import connection, transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.task import TASKS
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.models import Dataset
from flawboard_site.datasets.selectors import content_checks
from flawboard_site.files import cleaning, places, store
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs import broker, queue, sandboxes
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.sandboxes import SandboxReport
from flawboard_site.leaderboards.selectors.standings import standing_entries
from flawboard_site.submissions.entries import load_entries, rankable_evaluations


def examine(
    verify_files: bool, only: Sequence[str] = (), examine_sandbox: Callable[[], SandboxReport] | None = None
) -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it is healthy, and what was seen. `examine_sandbox` tries one on this machine."""
    checks: dict[str, Callable[[], str]] = {
        "database": _database,
        "broker": _broker,
        "storage": _storage,
        "mail": _mail,
        "disk": _disk,
        "workers": _workers,
        "sandbox": lambda: _sandbox(examine_sandbox),
        "sweep": _sweep,
        "boards": _boards,
        "files": lambda: _files(verify_files),
        "hidden": _hidden,
        "tasks": _tasks,
    }
    if unknown := set(only) - set(checks):
        raise Refused(f"There is no check called {some(unknown)}. The checks are: {some(checks, 20)}.")
    for name in only or checks:
        try:
            yield name, True, checks[name]()
        except Refused as error:
            yield name, False, str(error)
        except Exception as error:
            yield name, False, brief(error, 300)


def _database() -> str:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if (verdict := cursor.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise Refused(f"SQLite reports: {verdict}")
    held = f"{User.objects.count():,} users and {Dataset.objects.count():,} datasets"
    return f"{connection.display_name} answers, and holds {held}."


def _broker() -> str:
    with broker.app.connection_for_write() as link:
        link.ensure_connection(max_retries=0)
    return "Redis answers." if settings.BROKER_URL else "The folder is there."


def _storage() -> str:
    sha256 = store.write(content := uuid.uuid4().bytes)
    try:
        if not places.is_kept(sha256) or places.path_of(sha256).read_bytes() != content:
            raise Refused("A file that was written came back different.")
    finally:
        places.remove(sha256)
    return f"A file was written to {'the bucket' if places.bucket() else settings.FILES}, read and deleted."


def _mail() -> str:
    with mailers.default:
        if settings.MAIL_IS_SET_UP and not settings.PUBLIC_URL:
            return "The mail server answers. Set FLAWBOARD_PUBLIC_URL, or notifications are mailed without links."
        return "The mail server answers." if settings.MAIL_IS_SET_UP else "None is set up."


def _disk() -> str:
    store.require_room(0, 0)
    return f"{shutil.disk_usage(settings.DATA).free >> 20:,} MB are free."


def _workers() -> str:
    served = {name for worker in queue.live_workers() for name in worker.queues}
    if missing := [
        name
        for name in queue.QUEUES
        if name not in served and (name in ("score", "files", "ingest") or queue.due(name).exists())
    ]:
        cure = "`flawboard worker --gpu`" if missing == ["gpu"] else "`flawboard serve` or `flawboard worker`"
        raise Refused(f"No live worker serves: {some(missing)}. Start {cure}.")
    return f"They serve: {some(sorted(served))}."


def _sandbox(examine_here: Callable[[], SandboxReport] | None) -> str:
    """Live workers know best. A site that has no use for models is healthy without one."""
    if working := sandboxes.working_sandboxes():
        return f"Workers run models on: {some(report.hardware for report in working)}."
    problem = sandboxes.why_no_model_runs()
    if examine_here and not queue.is_served(queue.RUN_MODEL.queue):
        here = examine_here().problem
        problem += f" On this machine: {here}" if here else " The sandbox starts on this machine."
    if Track.objects.filter(entries=Track.Entries.MODEL).exists() or queue.due(queue.RUN_MODEL.queue).exists():
        raise Refused(f"Models cannot be run. {problem}")
    return f"No track needs it. {problem}"


def _sweep() -> str:
    if dead := Job.objects.filter(
        status=Job.Status.RUNNING, lease_until__lt=timezone.now() - timedelta(seconds=30)
    ).count():
        raise Refused(f"{dead} dead claims have not been ended. Start `flawboard scheduler`.")
    return "No dead claim is waiting for it."


def _boards() -> str:
    for phase in (phases := Phase.objects.select_related("track__challenge")):
        with transaction.atomic():
            phase.lock()
            boards = standing_entries(load_entries(rankable_evaluations(phase)), phase)
            expected = {
                (part, rank, entry.evaluation) for part, board in boards.items() for rank, entry in enumerate(board, 1)
            }
            if expected != set(phase.standings.values_list("part", "rank", "evaluation")):
                raise Refused(
                    f"The board of {phase.track.challenge.slug}/{phase.track.slug} differs from its evaluations."
                )
    return f"All {len(phases)} equal those rebuilt from their evaluations."


def _files(verify: bool) -> str:
    names = list(StoredFile.objects.filter(cleaning.referred_to()).values_list("pk", flat=True))
    if lost := list(filterfalse(places.is_sound if verify else places.is_kept, names)):
        raise Refused(f"{len(lost):,} are missing or damaged, such as {lost[0]}. Restore a backup.")
    return f"All {len(names):,} are there{', with the right checksums' * verify}."


def _hidden() -> str:
    """A version that was withdrawn hands nothing out, so it is no longer a fault."""
    splits = content_checks.hidden_splits()
    handed_out = [split for split in splits if not split.version.withdrawn_at]
    if found := list(content_checks.suspicions(handed_out)):
        cure = "Look at them. `flawboard dataset withdraw NAME NUMBER`, or the version's page, stops handing them out."
        raise Refused("\n".join(["Some hidden images may show their labels.", *map(str, found), cure]))
    withdrawn = len(splits) - len(handed_out)
    skipped = f" Withdrawn, and so not checked: {withdrawn:,}." if withdrawn else ""
    return f"No picture looks like a label. Hidden splits checked: {len(handed_out):,}.{skipped}"


def _tasks() -> str:
    faults = [fault.message for fault in TASKS.faults]
    for track in Track.objects.exclude(task__in=list(TASKS)).select_related("challenge"):
        name = f"{track.challenge.slug}/{track.slug}"
        faults.append(f"The track {name} takes no entries until its task “{track.task}” is installed and works.")
    if faults:
        raise Refused("\n".join(faults))
    return f"These work: {', '.join(TASKS)}."
