"""How a subject declares its events, and how a higher subject reacts to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

DECLARED_KINDS: dict[str, str] = {}  # Of every event type, with its action.


@dataclass(frozen=True)
class Subject:
    """Whose log an event belongs in, and the names of the objects that it is about."""

    challenge_id: int | None = None
    dataset_id: int | None = None
    names: Mapping[str, str] = field(default_factory=dict)

    def with_names(self, **names: str) -> Self:
        return replace(self, names={**self.names, **names})


class Target(Protocol):
    """What an event happens to: usually a row."""

    def event_subject(self) -> Subject: ...


@dataclass(frozen=True)
class EventType[T: Target]:
    kind: str  # For programs, such as "team.excluded".
    action: str  # For people, such as "Exclude a team".
    audited: bool = True  # False for routine ones, such as an entry being scored.

    def __post_init__(self) -> None:
        DECLARED_KINDS.setdefault(self.kind, self.action)


@dataclass(frozen=True)
class Handler[T: Target]:
    """`react` runs in the transaction of each such event. If it raises, the whole deed is undone."""

    event_type: EventType[T]
    react: Callable[[T], object]
