"""The Celery app. Without Redis, its broker is a folder."""

import json
import logging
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
        draft.write_text(dumps(payload))
        draft.rename(f"{draft}.{queue}.msg")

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
    # A request must not wait for a broker that is away. Workers reconnect by the settings above.
    _options = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5}
    app.conf.update(broker_url=settings.BROKER_URL, broker_transport_options=_options, worker_prefetch_multiplier=1)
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
