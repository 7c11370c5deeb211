"""Telling a service's failure from a fault of ours. It goes by names, since some of the libraries are optional."""

import errno
import os
import shutil
from pathlib import Path

from flawboard_eval.refusals import is_disk_fault

DATABASE = "The database"
DISK = "The disk"
STORAGE = "The file storage"
SERVICES = {
    "django.db.utils.OperationalError": DATABASE,
    "django.db.utils.InterfaceError": DATABASE,
    "psycopg.errors.ReadOnlySqlTransaction": DATABASE,  # As after a failover.
    "redis.exceptions.RedisError": "Redis",
    "botocore.exceptions.BotoCoreError": STORAGE,
    "botocore.exceptions.ClientError": STORAGE,
    "boto3.exceptions.Boto3Error": STORAGE,
    "s3transfer.exceptions.RetriesExceededError": STORAGE,
    "flawboard_site.web.errors.DiskFull": DISK,
    "flawboard_site.notifications.outbox.MailServerAway": "The mail server",
    "flawboard_workers.sandbox.failures.SandboxUnavailable": "The sandbox",
}


def failed_service(error: BaseException | None) -> str | None:
    """The part of the site whose failure caused the error, if that is what did."""
    if error is None:
        return None
    if is_disk_fault(error):
        return DISK
    for kind in type(error).__mro__:
        if service := SERVICES.get(f"{kind.__module__}.{kind.__name__}"):
            return service
    return failed_service(error.__cause__)


def raise_if_disk_is_full(folder: Path, reserve: int) -> None:
    """For when a child process has failed. Its exit status cannot say that it was the disk's fault."""
    if shutil.disk_usage(folder).free <= reserve:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
