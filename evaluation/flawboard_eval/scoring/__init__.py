"""What a task must provide, and the way from its evidence to a Report."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flawboard_eval.scoring.evaluation import load_truth, score

__all__ = ["load_truth", "score"]


def __getattr__(name: str) -> object:
    """They load on first use, so that the site can describe a task without the readers and the kernels."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.evaluation:{name}")
