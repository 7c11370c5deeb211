"""What a model's `load` gets and returns. docs/reference/model-py.md describes it for teams."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

type Predict = Callable[..., Mapping[str, Any]]


class EntryError(Exception):
    """The entry cannot be used. Its message gives the cause and the cure, so it needs no traceback."""


@dataclass(frozen=True)
class Subset:
    classes: list[str]
    class_ids: list[int]


@dataclass(frozen=True, kw_only=True)
class Track:
    task: str
    device: str = "cpu"  # Or "cuda".
    threads: int = 1
    classes: list[str]  # With several subsets, each name once.
    class_ids: list[int]
    subsets: dict[str, Subset] = field(default_factory=dict)  # Empty unless there are several.
    modalities: list[str] = field(default_factory=list)  # Those that come as keywords.
    options: dict[str, Any] = field(default_factory=dict)  # How the track is scored.
