"""What has to happen with nobody asking. Each step is safe to repeat, and to run on two machines at once."""

import logging
import threading
import time
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from flawboard_site.authorization import logins
from flawboard_site.challenges.services import publishing
from flawboard_site.datasets.services import screen_pictures
from flawboard_site.files import cleaning, uploads
from flawboard_site.integrity import addresses
from flawboard_site.jobs import broker, queue
from flawboard_site.jobs.models import Job, Worker
from flawboard_site.notifications import deadlines, outbox
from flawboard_site.web import sent_forms
from flawboard_site.web.outages import failed_service
from flawboard_site.webhooks import deliveries

EVERY_SECONDS = 1.0
TIDY_SECONDS = 3600
log = logging.getLogger(__name__)


def sweep(trust_leases: bool = True) -> None:
    if trust_leases:
        queue.expire_lapsed()
    for worker in queue.live_workers():
        for name, slots in worker.queues.items():  # A busy slot takes the next job by itself.
            idle = slots - Job.objects.filter(status=Job.Status.RUNNING, worker=worker.name, queue=name).count()
            for _ in queue.due(name)[: max(idle, 0)]:
                broker.wake(name)
    publishing.publish_those_due()
    deadlines.remind_those_due()
    outbox.request_sending()


def tidy() -> None:
    uploads.expire()
    sent_forms.forget_old()
    addresses.forget_old()
    deliveries.forget_old()
    logins.forget_expired()
    cleaning.forget_unused()
    screen_pictures.request_missing()
    long_ago = timezone.now() - timedelta(days=30)
    Job.objects.filter(finished_at__lt=long_ago).delete()
    Worker.objects.filter(seen_at__lt=long_ago).delete()


def run(stop: threading.Event) -> None:
    tidy_at = time.monotonic() + 60
    trust_leases_at = 0.0
    while not stop.wait(EVERY_SECONDS):
        try:
            close_old_connections()
            sweep(trust_leases=time.monotonic() > trust_leases_at)
            if time.monotonic() > tidy_at:
                tidy_at = time.monotonic() + TIDY_SECONDS
                tidy()
        except Exception as error:
            if failed_service(error):  # Live workers could not renew their leases either, so they get time to.
                trust_leases_at = time.monotonic() + settings.LEASE_SECONDS
            log.exception("The sweep failed, and will try again.")
