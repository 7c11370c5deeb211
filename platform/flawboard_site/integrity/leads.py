"""A lead is one thing that deserves a look, with its evidence."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team


class Kind(StrEnum):
    COPIES = "copies"
    PROBING = "probing"
    ADDRESS = "address"
    SCORE_GAP = "score_gap"


class Level(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"

    @property
    def label(self) -> str:
        return {Level.HIGH: "Look first", Level.MEDIUM: "Worth a look", Level.LOW: "Probably harmless"}[self]


@dataclass(frozen=True)
class CitedEntry:
    submission: Submission
    public_score: float | None
    private_score: float | None
    note: str = ""


@dataclass(frozen=True)
class CitedAccount:
    username: str
    team: Team | None
    joined_at: datetime


@dataclass(frozen=True, kw_only=True)
class Lead:
    kind: Kind
    level: Level
    strength: float  # It orders the leads of one kind.
    title: str
    evidence: str
    explanations: str  # The innocent ones.
    phase: Phase | None = None
    entries: list[CitedEntry] = field(default_factory=list)
    accounts: list[CitedAccount] = field(default_factory=list)

    @property
    def teams(self) -> list[Team]:
        teams = [*(entry.submission.team for entry in self.entries), *(account.team for account in self.accounts)]
        return list(dict.fromkeys(filter(None, teams)))

    @property
    def settled(self) -> bool:
        """Whether organizers have excluded all that it is about."""
        if self.entries:
            return all(entry.submission.excluded_for or entry.submission.team.excluded_for for entry in self.entries)
        return all(account.team and account.team.excluded_for for account in self.accounts)


def in_order(leads: Iterable[Lead]) -> list[Lead]:
    """By level, with the settled ones last. Strengths of different kinds do not compare, so kinds take turns."""
    seen: Counter[tuple[bool, Level, Kind]] = Counter()
    places = []
    for lead in sorted(leads, key=lambda lead: -lead.strength):
        group = (lead.settled, lead.level, lead.kind)
        seen[group] += 1
        places.append(((lead.settled, list(Level).index(lead.level), seen[group], list(Kind).index(lead.kind)), lead))
    return [lead for _, lead in sorted(places, key=lambda place: place[0])]
