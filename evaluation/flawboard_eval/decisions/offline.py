"""A decision report from files, without a site."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from flawboard_eval.datasets.audit.content import THUMBNAIL_SIZE
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import VISIBLE, Sample, Subset
from flawboard_eval.decisions.judging import Entry, judge, require_few_entries
from flawboard_eval.decisions.line import Line, line_of, read_line
from flawboard_eval.decisions.pictures import MissPicture, Pictures, missed_images
from flawboard_eval.decisions.report import DecisionReport, Latency
from flawboard_eval.decisions.units import LabelledImage, Scores
from flawboard_eval.io import photos
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.evaluation import Truth, submitted


def compare(
    truth: Truth,
    entries: Mapping[str, object],
    line: Line | Mapping[str, object] | str | os.PathLike[str],
    *,
    thresholds: Mapping[str, float] | None = None,
    latencies: Mapping[str, float] | None = None,
) -> DecisionReport:
    """Say what each entry would let through, reject and cost on a line, and which to choose.

    `entries` gives each name its predictions, in any form that `score` takes. `line` is a YAML file, or its keys and
    values. `thresholds` are those that entries declare, and `latencies` their 95th percentiles in ms, by name.
    """
    if not isinstance(line, Line):
        line = line_of(line) if isinstance(line, Mapping) else read_line(Path(line))
    thresholds, latencies = thresholds or {}, latencies or {}
    require_few_entries(len(entries))
    if unknown := {*thresholds, *latencies} - set(entries):
        raise Refused(f"There is no entry called {some(sorted(unknown))}. The entries are: {some(entries)}.")
    if not all(0 < latency < math.inf for latency in latencies.values()):
        raise Refused("A latency is a number of milliseconds above 0.")
    warnings = list(truth.warnings)
    scored = [
        Entry(
            id=number,
            name=name,
            scores=_image_scores(truth, name, predictions, warnings),
            declared=float(thresholds[name]) if name in thresholds else None,
            latency=Latency(float(latencies[name])) if name in latencies else None,
        )
        for number, (name, predictions) in enumerate(entries.items(), 1)
    ]
    subsets = truth.dataset.subsets
    images = [
        _labelled(truth.dataset.samples[index], subsets[cohort.subset])
        for cohort in truth.cohorts
        for index in cohort.images.tolist()
    ]
    report = judge(images, (category.name for subset in subsets for category in subset.classes), scored, line)
    return msgspec.structs.replace(report, caveats=[*warnings, *report.caveats])


def _image_scores(truth: Truth, name: str, predictions: object, warnings: list[str]) -> Scores:
    """What is doubtful about its file is added to `warnings`."""
    try:
        with submitted(predictions) as given:
            matched = truth.match(given)
    except Refused as error:
        raise Refused(f"The entry {brief(name)} is refused.\n{error}") from None
    by_cohort = list(filter(None, (evidence.image_scores() for evidence in matched.evidence)))
    if not by_cohort:
        raise Refused(f"The {truth.task.name} task does not call images defective, so it has no decision report.")
    warnings += [f"{name}: {warning}" for warning in matched.warnings if warning not in matched.about_metrics]
    return np.concatenate([cohort.score for cohort in by_cohort], dtype=np.float64)


def _labelled(sample: Sample, subset: Subset) -> LabelledImage:
    assert sample.labels is not None
    return LabelledImage(
        name=sample.name,
        subset=sample.subset,
        classes=tuple(subset.classes[index].name for index in sorted(sample.labels.categories)),
        group=sample.group,
        metadata=sample.metadata,
        width=sample.width,
        height=sample.height,
        brightness=sample.brightness,
    )


def pictures_of(report: DecisionReport, truth: Truth, source: Path) -> Pictures:
    """Of the misses whose photos lie at `source`, where the truth was read from."""
    wanted = missed_images(report)
    pictures = {}
    with open_tree(source) as entries:
        files = {entry.path: entry for entry in entries}
        for sample in truth.dataset.samples:
            if (sample.subset, sample.name) in wanted and sample.labels and VISIBLE in sample.files:
                file = files[sample.files[VISIBLE].path]
                photo = photos.without_alpha(photos.decode_photo(file.read(), file))
                thumbnail = photos.as_jpeg(photos.shrunk(photo, *THUMBNAIL_SIZE))
                boxes = [instance.box for instance in instances_of(sample.labels)]
                pictures[sample.subset, sample.name] = MissPicture(thumbnail, sample.width, sample.height, boxes)
    return pictures
