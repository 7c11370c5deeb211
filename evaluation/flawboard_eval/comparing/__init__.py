"""Which differences are real: resampling, intervals, ties and rank ranges."""

from flawboard_eval.comparing.differences import difference

__all__ = ["difference"]
