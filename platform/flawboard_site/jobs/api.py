"""The queues and the workers. It says how much work waits, and never whose."""

from django.db.models import Count, Min, Q
from rest_framework import serializers

from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import QUEUES, live_workers
from flawboard_site.web.fields import Out
from flawboard_site.web.pages import page
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import Scope, logged_in, may_organize


class QueueOut(Out):
    name = serializers.CharField()
    waiting = serializers.IntegerField()
    running = serializers.IntegerField()
    oldest = serializers.DateTimeField(allow_null=True)
    slots = serializers.IntegerField(help_text="How many jobs the live workers can run at once.")


class WorkerOut(Out):
    name = serializers.CharField()
    queues = serializers.DictField(child=serializers.IntegerField(), help_text="How many jobs of each it runs at once.")
    ready = serializers.BooleanField()
    seen_at = serializers.DateTimeField()


class QueuesOut(Out):
    queues = QueueOut(many=True)
    workers = WorkerOut(many=True)


def any_organizer(scope: Scope) -> None:
    logged_in(scope)
    if not scope.user.organized.exists():
        may_organize(scope)


def queue_state() -> Values:
    waiting, running, workers = Q(status=Job.Status.WAITING), Q(status=Job.Status.RUNNING), list(live_workers())
    queues = [
        {"name": name, "slots": sum(worker.queues.get(name, 0) for worker in workers)}
        | Job.objects.filter(waiting | running, queue=name).aggregate(
            waiting=Count("id", filter=waiting),
            running=Count("id", filter=running),
            oldest=Min("due_at", filter=waiting),
        )
        for name in QUEUES
    ]
    return {"queues": queues, "workers": workers}


@route("GET", "queues/", allow=any_organizer, gives=QueuesOut)
def get_queues(scope: Scope, values: Values) -> Values:
    """See the queues and the workers."""
    return queue_state()


@page("queues/", "queues.html", any_organizer)
def queues(scope: Scope) -> Values:
    return queue_state()
