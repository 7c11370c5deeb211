"""A track whose task has been uninstalled or has stopped loading. Its pages and stored scores stay readable."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.task import TASKS, Task
from flawboard_site.web.errors import Denied


class TaskUnavailable(Denied):
    status, code = 503, "unavailable"


def _notice(name: str) -> str:
    return f"The task “{name}” is not working on this site at present. The site's administrator can restore it."


def require_task(name: str) -> Task:
    if name not in TASKS:
        raise TaskUnavailable(_notice(name))
    return TASKS[name]


@dataclass(frozen=True)
class UnknownMetric(Metric):
    @property
    def sign(self) -> int:
        """Only the task knew which way is better, and a guess could reverse a verdict."""
        raise TaskUnavailable(self.meaning)


def stand_in(name: str, metrics: Iterable[str]) -> Task:
    """Describes the task by the little that a track has stored of it. It cannot score."""
    notice = _notice(name)
    declared = [UnknownMetric(key, key, notice, lowest=-math.inf, highest=math.inf) for key in dict.fromkeys(metrics)]
    return Task(
        name=name, label=f"{name} (not available)", formats=notice, declared=tuple(declared), scorer="", sample=""
    )
