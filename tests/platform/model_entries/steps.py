"""A track of models, whose entries run in the real sandbox."""

from django.utils import timezone

from flawboard_site.jobs.models import Worker
from tests.datasets import write_coco
from tests.platform.model_entries.models import BOXES, model
from tests.platform.scenes import Scene, UserFactory

SIZES = {"train": 6, "val": 6, "test": 24}


class ModelScene(Scene):
    """Its hidden images have never been handed out."""

    def __init__(self, folder, task="box", documents=None, **plan):
        super().__init__(folder, task, documents=documents or write_coco(folder, SIZES), entries="model", **plan)

    def run(self, user, predict=BOXES, load="", **options):
        return self.enter(user, model(predict, load), "model.zip", **options)


def vendor(name):
    return UserFactory(username=name, added_by_operator=True)


def connect_worker(sandbox):
    Worker("test", {"score": 1, "model": 1}, True, timezone.now(), sandbox).save()
