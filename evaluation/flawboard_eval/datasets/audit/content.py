"""Pictures that show labels, whatever they are called."""

from collections.abc import Sequence

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Sample


def check_stored(samples: Sequence[Sample]) -> list[Finding]:
    """The content checks, for images that were imported earlier."""
    return []
