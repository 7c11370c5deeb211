"""Simulated lines: images with labels, and entries whose true rates are known."""

import numpy as np

from flawboard_eval.decisions.judging import Entry, judge
from flawboard_eval.decisions.line import line_of
from flawboard_eval.decisions.units import LabelledImage

CLASSES = ("hole", "stain")
LINE = {"images_per_part": 1, "speed": 120, "defect_share": 0.02, "escape_cost": 50, "false_alarm_cost": 2}


def line(**changes):
    return line_of(LINE | changes)


def image(number, defect="", group=None, is_public=False, subset="", **metadata):
    classes = (defect,) if defect else ()
    return LabelledImage(
        name=f"{number}.png",
        subset=subset,
        classes=classes,
        group=group,
        is_public=is_public,
        metadata=metadata,
        width=8,
        height=8,
    )


def images(defective, good):
    return [image(number, "hole" * (number < defective)) for number in range(defective + good)]


def entry(number, defective, good, escapes=0, false_alarms=0, first=0, **options):
    """For `images`, at its declared threshold. Its mistakes begin at the `first` image of each kind."""
    scores = np.append(np.ones(defective), np.zeros(good))
    scores[first : first + escapes] = 0
    scores[defective + first : defective + first + false_alarms] = 1
    return Entry(id=number, name=chr(64 + number), scores=scores, declared=0.5, **options)


def report(labelled, *entries, share=None, **changes):
    return judge(labelled, CLASSES, entries, line(**changes), share)
