"""What each kind of job does. Each ends by committing under its claim, or by raising."""

from collections.abc import Callable

from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Package, Version
from flawboard_site.datasets.services import change_lists, imports, packages, screen_pictures
from flawboard_site.integrity import inspecting
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.lasting.services import overall
from flawboard_site.leaderboards.services import ranges
from flawboard_site.mending import previews
from flawboard_site.notifications import outbox
from flawboard_site.submissions import rescoring, scoring
from flawboard_site.webhooks import deliveries
from flawboard_workers import training
from flawboard_workers.descriptors import descriptor_named
from flawboard_workers.model_entries import model_runs


def import_version(job: Job) -> None:
    version = Version.objects.get(pk=job.subject)
    imports.run(version, descriptor_named(version.plan.get("descriptor")), queue.Progress(job), job)


TASKS: dict[queue.Kind, Callable[[Job], None]] = {
    queue.SCORE: scoring.score,
    queue.RANK: lambda job: ranges.store_ranges(Phase.objects.get(pk=job.subject), job),
    queue.IMPORT: import_version,
    queue.PACKAGE: lambda job: packages.build(Package.objects.get(pk=job.subject), job),
    queue.DRAW: screen_pictures.draw_split,
    queue.DELIVER: deliveries.attempt,
    queue.LIST_CHANGES: change_lists.list_in_worker,
    queue.RESCORE: rescoring.run,
    queue.PREVIEW: previews.run,
    queue.INSPECT: inspecting.inspect,
    queue.FREEZE: overall.run,
    queue.VET: scoring.prepare,
    queue.RUN_MODEL: model_runs.run_model,
    queue.TRAIN: training.train,
    queue.TRAIN_ON_GPU: training.train,
    queue.MAIL: outbox.send_due,
}
