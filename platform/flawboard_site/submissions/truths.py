"""The compiled truths that a worker holds between jobs."""

import json
from collections import OrderedDict

from flawboard_eval.scoring import Truth
from flawboard_eval.tasks import TASKS
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.loading import dataset_of
from flawboard_site.submissions.basis import Basis

TRUTHS_HELD = 12

_truths: OrderedDict[tuple[int, str, str, str], Truth] = OrderedDict()


def truth_for(basis: Basis) -> Truth:
    """Compiled once in each worker."""
    key = (basis.split.pk, basis.split.truth_hash, basis.task, json.dumps(basis.options, sort_keys=True))
    if key not in _truths:
        task = TASKS[basis.task]
        _truths[key] = Truth(
            dataset_of(basis.split), task, task.options(basis.options), basis.split.version.dataset.secret
        )
    _truths.move_to_end(key)
    while len(_truths) > TRUTHS_HELD:
        _truths.popitem(last=False)
    return _truths[key]


def load_open_truths() -> None:
    phases = Phase.objects.filter(published_at=None).select_related("track", "split").order_by("-id")
    for phase in [phase for phase in phases if phase.state == "open"][: TRUTHS_HELD // 2]:
        truth_for(Basis.of(phase.track, phase.split))
