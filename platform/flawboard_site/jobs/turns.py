"""The order of a queue. It is served in rounds, and each owner has one job in a round, however many they queue."""

from django.db.models import Max, Q

from flawboard_site.jobs.models import Job

ORDER = ("priority", "turn", "id")


def next_turn(job: Job) -> int:
    """The round that is being served or, if the job's owner has a place in that, the round after their last."""
    rivals = Job.objects.filter(queue=job.queue, priority=job.priority)
    started = Q(started_at__isnull=False)
    current = rivals.filter(started).order_by("-turn").values_list("turn", flat=True).first() or 0
    own = rivals.filter(started | Q(status=Job.Status.WAITING), owner=job.owner, turn__gte=current)
    last = own.aggregate(last=Max("turn"))["last"]
    return current if last is None else last + 1


def up_to(job: Job) -> Q:
    """The job, and those that come before it in ORDER."""
    same_round = Q(turn=job.turn, id__lte=job.pk)
    return Q(priority__lt=job.priority) | Q(Q(turn__lt=job.turn) | same_round, priority=job.priority)
