"""A task's starter entry: a model.py that works as it is, for a team to fill in."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pprint import pformat
from textwrap import dedent, indent

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.model import Subset

NAME = "starter-model.zip"

MODEL_PY = '''\
"""A model entry that works as it is, and scores badly. Put your model in it, and zip it with its weights."""

import numpy as np

# The track's classes{for_each}. `track.{told}` holds the same.
CLASSES = {classes}


def oddness(image):
    """A stand-in for a model: how far each pixel is from the image's usual brightness, from 0 to 1."""
    grey = np.nan_to_num(np.atleast_3d(image)[..., :3].mean(axis=2, dtype=np.float32), posinf=0, neginf=0)
    departure = np.abs(grey - grey.mean())
    return departure / (departure + 3 * grey.std() + 1e-6)


def load(folder, track):
    """Called once. Load your weights from `folder`, onto `track.device`."""

    def predict(image{parameter}):
        """`image` is a numpy array at its native size and depth: (H, W), or (H, W, C) in RGB order."""
{body}
    return predict
'''


def defect_names(subset: Subset) -> list[str]:
    return [category.name for category in subset.classes]


@dataclass(frozen=True)
class Starter:
    body: str  # Of `predict`. It may use `image`, `oddness(image)` and `classes`, which is a list of names.
    class_names: Callable[[Subset], list[str]] = defect_names


def starter_entry(starter: Starter, subsets: Sequence[Subset]) -> tuple[str, bytes]:
    classes = {subset.name: starter.class_names(subset) for subset in subsets}
    has_several = len(subsets) > 1
    body = dedent(starter.body).lstrip("\n")
    if "classes" in body:
        body = f"classes = CLASSES{'[subset]' if has_several else ''}\n{body}"
    source = MODEL_PY.format(
        for_each=", for each subset" if has_several else "",
        told="subsets" if has_several else "classes",
        classes=pformat(classes if has_several else classes[subsets[0].name], width=100, sort_dicts=False),
        parameter=", subset" if has_several else "",
        body=indent(body, " " * 8),
    )
    archive = io.BytesIO()
    write_zip([("model.py", source.encode())], archive)
    return NAME, archive.getvalue()
