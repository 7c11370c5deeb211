"""A track of models, and small models for it. They run in the real sandbox."""

from django.utils import timezone

from flawboard_site.jobs.models import Worker
from tests.datasets import write_coco, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory
from tests.workers.sandbox.entries import model_py

SIZES = {"train": 6, "val": 6, "test": 24}
# Its boxes follow from the pixels, so that it scores a little, and differently on different images.
BOXES = """
corners = np.array([[x, y, x + side, y + side] for side in (10, 16) for x in range(0, 48, 6) for y in range(0, 32, 6)])
scores = image[corners[:, 1], corners[:, 0], 0] / 255
return {"boxes": corners, "scores": scores, "labels": ["hole", "stain"] * (len(corners) // 2)}
"""


class ModelScene(Scene):
    """Its hidden images have never been handed out."""

    def __init__(self, folder, task="box", documents=None, **plan):
        super().__init__(folder, task, documents=documents or write_coco(folder, SIZES), entries="model", **plan)

    def run(self, user, predict=BOXES, load="", **options):
        return self.enter(user, model(predict, load), "model.zip", **options)

    def limit_latency(self, milliseconds):
        editing.set_up_track(self.track, None, {"max_latency_ms": milliseconds})


def model(predict=BOXES, load=""):
    return zipped({"model.py": model_py(predict, load)})


def vendor(name):
    return UserFactory(username=name, added_by_operator=True)


def on_hidden_images(statement):
    """A model that passes its try, which takes 3 calls to warm up and 4 images, and does that on its 8th call."""
    return f"calls.append(1)\nif len(calls) > 7:\n    {statement}\n{BOXES}"


COUNTING = "calls = []"


def connect_worker(sandbox):
    Worker("test", {"score": 1, "model": 1}, True, timezone.now(), sandbox).save()
