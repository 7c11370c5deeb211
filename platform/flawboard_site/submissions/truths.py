"""The compiled truths that a worker holds between jobs."""

import json
from collections import OrderedDict
from dataclasses import replace

from django.db.models import QuerySet

from flawboard_eval.datasets.model import Sample
from flawboard_eval.scoring.evaluation import Truth
from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.splits import in_other_versions
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.selectors.samples import dataset_of, sample_of

TRUTHS_HELD = 12

_truths: OrderedDict[tuple[int, str, int, str, str], Truth] = OrderedDict()


def truth_for(config: ScoringConfig) -> Truth:
    """Compiled once in each worker."""
    split = config.split
    others = in_other_versions(split)
    key = (split.pk, split.truth_hash, others.count(), config.task, json.dumps(config.options, sort_keys=True))
    if key not in _truths:
        task = TASKS[config.task]
        dataset = replace(dataset_of(split), withdrawn=_withdrawn(split, others))
        _truths[key] = Truth(dataset, task, task.options(config.options), split.version.dataset.secret)
    _truths.move_to_end(key)
    while len(_truths) > TRUTHS_HELD:
        _truths.popitem(last=False)
    return _truths[key]


def _withdrawn(split: Split, others: QuerySet[Split]) -> tuple[Sample, ...]:
    """The images that the split has in other versions and lacks in this one."""
    present = list(split.images.values_list("visible", "subset", "name"))
    subset_holding = {picture: subset for picture, subset, _ in present}
    names = {(subset, name) for _, subset, name in present}
    subsets = set(subset_holding.values())
    withdrawn = {}
    for other in others:
        images = list(other.images.defer("labels", "boxes"))
        # A subset's name can change: the only one that is left has none.
        renamed = {
            image.subset: subset_holding[image.visible_id] for image in images if image.visible_id in subset_holding
        }
        for image in images:
            if image.subset not in subsets:
                image.subset = renamed.get(image.subset, image.subset)
            if (image.subset, image.name) not in names:
                withdrawn[image.subset, image.name] = sample_of(image, split.name, labelled=False)
    return tuple(withdrawn.values())


def load_open_truths() -> None:
    phases = Phase.objects.filter(published_at=None).select_related("track", "split").order_by("-id")
    open_phases = [phase for phase in phases if phase.state == "open"]
    for phase in open_phases[: TRUTHS_HELD // 2]:
        truth_for(ScoringConfig.of(phase.track, phase.split))
