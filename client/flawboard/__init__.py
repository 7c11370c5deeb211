"""Flawboard: score inspection models offline, or talk to a Flawboard site.

truth = flawboard.load_truth("dataset", task="box")
report = flawboard.score(truth, "predictions.json")
flawboard.Client(url, token).submit("wagons", "predictions.json", wait=True)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from flawboard import installation

if TYPE_CHECKING:
    from flawboard.client import Client
    from flawboard.errors import ApiError, QuotaSpent, Unreachable
    from flawboard_eval.decisions.offline import compare
    from flawboard_eval.kit.metric import Metric
    from flawboard_eval.kit.split import Split, open_split
    from flawboard_eval.kit.writer import Writer
    from flawboard_eval.refusals import Refused
    from flawboard_eval.scoring.evaluation import Truth, load_truth, score
    from flawboard_eval.scoring.report import Report

__all__ = [
    "ApiError",
    "Client",
    "Metric",
    "QuotaSpent",
    "Refused",
    "Report",
    "Split",
    "Truth",
    "Unreachable",
    "Writer",
    "compare",
    "load_truth",
    "open_split",
    "score",
]

# Loaded on first use, so that a script which only submits never waits for numba.
_MODULES = {
    "Client": "flawboard.client",
    "compare": "flawboard_eval.decisions.offline",
    "Metric": "flawboard_eval.kit.metric",
    "Writer": "flawboard_eval.kit.writer",
    **dict.fromkeys(("Split", "open_split"), "flawboard_eval.kit.split"),
    "Refused": "flawboard_eval.refusals",
    "Report": "flawboard_eval.scoring.report",
    **dict.fromkeys(("ApiError", "QuotaSpent", "Unreachable"), "flawboard.errors"),
    **dict.fromkeys(("Truth", "load_truth", "score"), "flawboard_eval.scoring.evaluation"),
}
_NEEDING_NO_EXTRA = ("flawboard.client", "flawboard.errors", "flawboard_eval.refusals")


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'flawboard' has no attribute {name!r}")
    if _MODULES[name] not in _NEEDING_NO_EXTRA:
        installation.require_scoring(f"flawboard.{name}")
    return getattr(import_module(_MODULES[name]), name)


installation.warn_of_mixed_versions()
