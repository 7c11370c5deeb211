"""One tar archive of all the rows and all the files. It depends on neither the database nor the storage."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from hashlib import file_digest
from itertools import islice
from pathlib import Path
from typing import IO, Any

import msgspec
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model, QuerySet
from django.utils import timezone

from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User
from flawboard_site.datasets.models import Dataset
from flawboard_site.files import cleaning, places, store
from flawboard_site.files.models import Hold, Keeper, StoredFile, Upload
from flawboard_site.jobs.models import Worker
from flawboard_site.operations.upgrades import NEWER
from flawboard_site.web.models import SentForm

FORMAT = 1
MANIFEST, ROWS = "manifest.json", "rows.msgpack"
BATCH = 1000
HELD_FOR = timedelta(hours=6)
NOT_KEPT = ("auth", "contenttypes", "sessions")  # Django makes the first two, and people can log in again.


class Manifest(msgspec.Struct):
    format: int
    migrations: list[tuple[str, str]] = []
    rows: int = 0
    rows_sha256: str = ""
    files: list[str] = []


class Batch(msgspec.Struct):
    model: str
    columns: list[str]
    rows: list[list[object]]


def _holds_data() -> bool:
    return User.objects.exists() or Dataset.objects.exists()


def write(target: Path, progress: Progress) -> tuple[int, int]:
    """Returns how many rows and files. The archive gets its name only once it is whole."""
    if target.exists():
        raise Refused(f"{target} exists already. Name a new file.")
    if target.suffix.lower() in (".gz", ".tgz", ".zip", ".zst", ".xz", ".bz2") or target.name == "-":
        raise Refused("A backup is a plain tar file, since images hardly compress. Give a name such as site.tar.")
    if not target.absolute().parent.is_dir():
        raise Refused(f"The folder {target.parent} does not exist.")
    if not _holds_data():
        raise Refused(f"The site at {settings.DATA} has no users or datasets. Set FLAWBOARD_DATA as for the server.")
    hold = Hold.objects.create(until=timezone.now() + HELD_FOR)
    lost = []
    try:
        with (
            _naming_failures(target),
            store.scratch() as rows,
            tempfile.NamedTemporaryFile(dir=target.absolute().parent, prefix=".backup-") as draft,
        ):
            progress("Reading the database", 0, 0)
            with _snapshot():
                count = sum(_dump(model, rows) for model in apps.get_models(include_auto_created=True))
                files = sorted(_rows_of(StoredFile).values_list("pk", flat=True))
                migrations = MigrationExecutor(connection).loader.graph.leaf_nodes()
            rows.flush()
            manifest = msgspec.json.encode(
                Manifest(FORMAT, migrations, count, places.sha256_of(Path(rows.name)), files)
            )
            with tarfile.open(draft.name, "w", dereference=True, copybufsize=1 << 20) as archive:  # type: ignore[call-overload]
                header = tarfile.TarInfo(MANIFEST)
                header.size = len(manifest)
                archive.addfile(header, io.BytesIO(manifest))
                archive.add(rows.name, ROWS)
                for done, sha256 in enumerate(files):
                    progress("Copying files", done, len(files))
                    if path := _verified(sha256):
                        archive.add(path, f"files/{sha256}")
                    else:
                        lost.append(sha256)
                    if hold.until - timezone.now() < HELD_FOR / 2:
                        hold.until = timezone.now() + HELD_FOR
                        hold.save()
            places.sync(Path(draft.name))
            Path(draft.name).rename(target)  # Not a hard link, which many external drives and shares lack.
            places.sync(target.absolute().parent)
    finally:
        hold.delete()
    if lost:
        raise Refused(
            f"{len(lost):,} of the site's files are missing or damaged, such as {lost[0]}. {target} holds the rest, "
            "and `restore` takes it with --skip-damaged. Keep your older backups: their `files/` may have sound copies."
        )
    return count, len(files)


@contextmanager
def _naming_failures(target: Path) -> Iterator[None]:
    """The system would name a temporary file, or none."""
    try:
        yield
    except OSError as error:
        raise Refused(
            f"{target} cannot be written ({error.strerror or brief(error)}). "
            f"Check that {target.absolute().parent} can be written to, and that it and {settings.DATA} have room."
        ) from error


def _verified(sha256: str) -> Path | None:
    try:
        path = places.path_of(sha256)
        return path if places.sha256_of(path) == sha256 else None
    except FileNotFoundError, places.Damaged:
        return None


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees one instant, and no writer waits. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute(
            "BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _rows_of(model: type[Model]) -> QuerySet[Model]:
    rows = model._base_manager.order_by("pk")
    if model._meta.app_label in NOT_KEPT or model in (Worker, Hold, Keeper, SentForm):
        return rows.none()
    if model is StoredFile:
        return rows.filter(cleaning.referred_to())
    return rows.exclude(file=None) if model is Upload else rows


def _dump(model: type[Model], target: IO[bytes]) -> int:
    columns = [field.attname for field in model._meta.concrete_fields]
    rows, count = _rows_of(model).values_list(*columns).iterator(BATCH), 0
    while batch := [list(row) for row in islice(rows, BATCH)]:
        packed = msgspec.msgpack.encode(Batch(model._meta.label, columns, batch))
        target.write(len(packed).to_bytes(8) + packed)
        count += len(batch)
    return count


def restore(source: Path, progress: Progress, skip_damaged: bool = False) -> tuple[int, int, int]:
    """The rows go in last, in one transaction. Returns how many rows and files, and how many files were skipped."""
    if _holds_data():
        raise Refused("This site holds data already. Restore into a new FLAWBOARD_DATA, or an empty database.")
    try:
        with tarfile.open(source) as archive:
            manifest = msgspec.json.decode(_member(archive, MANIFEST).read(), type=Manifest)
            known = MigrationExecutor(connection).loader.graph.nodes
            if manifest.format > FORMAT or not all(migration in known for migration in manifest.migrations):
                raise Refused(f"{source} {NEWER}")
            if file_digest(_member(archive, ROWS), "sha256").hexdigest() != manifest.rows_sha256:  # type: ignore[call-overload]
                raise Refused(f"{source} is damaged: its rows do not match their checksum.")
            members = {member.name: member for member in archive}
            lost = 0
            for done, sha256 in enumerate(manifest.files):
                progress("Copying files", done, len(manifest.files))
                member = members.get(f"files/{sha256}")
                if member is None or not _restored(_member(archive, member), sha256):
                    lost += 1
                    if not skip_damaged:
                        raise Refused(
                            f"{source} is damaged: the file {brief(sha256)} is missing or does not match its checksum. "
                            "Use another backup, or restore all else with --skip-damaged."
                        )
            places.settle(manifest.files)
            progress("Loading the database", 0, 0)
            _load(_member(archive, ROWS), manifest)
    except (tarfile.TarError, KeyError, EOFError, msgspec.DecodeError) as error:
        raise Refused(f"{source} is not a whole Flawboard backup. It is another file, or was cut short.") from error
    return manifest.rows, len(manifest.files) - lost, lost


def _member(archive: tarfile.TarFile, member: str | tarfile.TarInfo) -> IO[bytes]:
    if (file := archive.extractfile(member)) is None:
        raise KeyError(member)
    return file


def _restored(content: IO[bytes], sha256: str) -> bool:
    with tempfile.NamedTemporaryFile(dir=settings.SCRATCH) as copy:
        shutil.copyfileobj(content, copy, 1 << 20)
        copy.flush()
        if places.sha256_of(Path(copy.name)) != sha256:
            return False
        if places.is_kept(sha256) and not places.is_sound(sha256):  # A bucket may have been in use before.
            places.remove(sha256)
        places.put(Path(copy.name), sha256)
    return True


def _load(rows: IO[bytes], manifest: Manifest) -> None:
    """Into the tables as they were when the backup was made, which later migrations then bring up to date."""
    executor = MigrationExecutor(connection)
    executor.migrate(manifest.migrations)
    then, quote = executor.loader.project_state(manifest.migrations).apps, connection.ops.quote_name
    with transaction.atomic(), connection.cursor() as cursor:
        while length := int.from_bytes(rows.read(8)):
            batch = msgspec.msgpack.decode(rows.read(length), type=Batch)
            table = then.get_model(batch.model)._meta
            fields: list[Any] = [table.get_field(column) for column in batch.columns]
            # Plain SQL, because the ORM would stamp rows with the time of the restore.
            cursor.executemany(
                f"INSERT INTO {quote(table.db_table)} ({', '.join(quote(field.column) for field in fields)}) "
                f"VALUES ({', '.join(['%s'] * len(fields))})",
                [
                    [field.get_db_prep_save(value, connection) for field, value in zip(fields, row, strict=True)]
                    for row in batch.rows
                ],
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), then.get_models(include_auto_created=True)):
            cursor.execute(statement)
    call_command("migrate", verbosity=0, skip_checks=True)
