"""The Celery app. Without Redis, its broker is a folder."""

import json
import logging
import ssl
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery
from django.conf import settings
from kombu.transport import filesystem
from kombu.utils.json import dumps

WAKE = "flawboard.wake"
FOLDER = Path(settings.DATA, "broker")
log = logging.getLogger(__name__)


class Channel(filesystem.Channel):
    """kombu's own can read a message before it is written, and an empty one then stops the worker."""

    def _put(self, queue: str, payload: object, **kwargs: object) -> None:  # type: ignore[override]
        draft = FOLDER / f"{time.time_ns()}_{uuid.uuid4().hex}"
        try:
            draft.write_text(dumps(payload))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)  # A full disk leaves it empty.

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in sorted(FOLDER.glob(f"*.{queue}.msg")):
            try:
                text = path.read_bytes()
                path.unlink()  # Of two workers, only one can.
                return json.loads(text)
            except FileNotFoundError, ValueError:
                continue  # The sweep wakes whatever job it was for.
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel


def redis_settings(url: str) -> dict[str, object]:
    verified = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}  # kombu's default checks nothing.
    return {
        "broker_url": url,
        "broker_use_ssl": verified if url.startswith("rediss:") else None,
        # A request must not wait for a broker that is away. Workers reconnect by the app's own settings.
        "broker_transport_options": {"max_retries": 0, **settings.REDIS_TIMEOUTS},
        "worker_prefetch_multiplier": 1,
    }


app = Celery("flawboard", fixups=[], set_as_current=False)
app.conf.update(
    task_ignore_result=True,
    task_acks_late=False,  # Late acks neither save a message on the folder nor stop Redis from repeating one.
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)
if settings.BROKER_URL:
    app.conf.update(redis_settings(settings.BROKER_URL))
else:
    FOLDER.mkdir(exist_ok=True)
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport=f"{__name__}:Transport",
        broker_transport_options={
            **dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(FOLDER)),
            "polling_interval": 0.05,
        },
        worker_prefetch_multiplier=0,  # With a limit, Celery sits on its acks for two seconds on this transport.
    )


def wake(queue: str) -> None:
    """Tell a worker to look at the queue. If the message is lost, the sweep sends another."""
    try:
        app.send_task(WAKE, args=[queue], queue=queue)
    except Exception:
        log.warning("The broker took no message for the %s queue. Its jobs are safe, and wait.", queue)
