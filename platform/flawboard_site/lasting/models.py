"""What can be cited. These rows are only ever added to, except that deleting an account erases what names it."""

from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from flawboard_site.challenges.models import Challenge, Phase, StoredOptions
from flawboard_site.challenges.overall import Rule
from flawboard_site.datasets.models import Split
from flawboard_site.events.types import Subject
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team

LONGEST_METHOD = 200


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    """What entries were scored on, under the names of that day."""

    challenge: str
    track: str
    phase: str
    dataset: str
    version: int
    split: str
    open_labels: bool  # Teams could read them while they competed.
    task: str
    metric: str
    options: StoredOptions
    scorer_version: int


class RecordedFigure(msgspec.Struct, frozen=True):
    """Rounded, as the board showed it."""

    key: str
    label: str
    value: float | None
    interval: list[float] | None


class RecordedScoring(models.Model):
    """A phase's scoring, from its first entry or from a rescoring until the next."""

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="scorings")
    split = models.ForeignKey(Split, models.CASCADE, related_name="+")
    scoring_key = models.CharField(max_length=64)
    description = models.JSONField()  # A `Provenance`.

    class Meta:
        ordering = ["id"]

    @cached_property
    def provenance(self) -> Provenance:
        return msgspec.convert(self.description, Provenance)


class RecordedResult(models.Model):
    """An entry's figures on one part, from when a board first showed them."""

    scoring = models.ForeignKey(RecordedScoring, models.CASCADE, related_name="results")
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="recorded_results")
    part = models.CharField(max_length=10)
    values = models.JSONField()  # `RecordedFigure`s, the ranking metric first.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="recorded_once", fields=["submission", "scoring", "part"])]

    @cached_property
    def figures(self) -> list[RecordedFigure]:
        return msgspec.convert(self.values, list[RecordedFigure])


class FrozenBoard(models.Model):
    """One edition of a phase's final board. Whatever moves that board afterwards adds another."""

    class Cause(models.TextChoices):
        ENDED = "ended", "The phase ended"
        RESCORED = "rescored", "The entries were rescored"
        REVISED = "revised", "Entries left or joined the board"

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="frozen_boards")
    edition = models.PositiveIntegerField()  # From 1.
    scoring = models.ForeignKey(RecordedScoring, models.CASCADE, related_name="boards")
    part = models.CharField(max_length=10)
    cause = models.CharField(max_length=10, choices=Cause)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["edition"]
        constraints = [models.UniqueConstraint(name="edition_numbers", fields=["phase", "edition"])]

    def get_absolute_url(self) -> str:
        return reverse("frozen_board", args=self.url_arguments)

    @property
    def url_arguments(self) -> list[str | int]:
        track = self.phase.track
        return [track.challenge.slug, track.slug, self.phase.slug, self.edition]

    def event_subject(self) -> Subject:
        return self.phase.event_subject().with_names(edition=str(self.edition))


class FrozenRow(models.Model):
    board = models.ForeignKey(FrozenBoard, models.CASCADE, related_name="rows")
    result = models.ForeignKey(RecordedResult, models.CASCADE, related_name="rows")
    rank = models.PositiveIntegerField()
    best_rank = models.PositiveIntegerField(null=True)
    worst_rank = models.PositiveIntegerField(null=True)
    mean_rank = models.FloatField(null=True)  # Where the track ranks by that of several metrics.
    # As they were when the entry was first frozen, so that a citation stays true if its team is renamed.
    team_name = models.CharField(max_length=160, blank=True)
    method = models.CharField(max_length=LONGEST_METHOD, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="frozen_ranks", fields=["board", "rank"])]


class OverallCell(msgspec.Struct, frozen=True):
    """A team's part in one track."""

    rank: int | None
    score: float | None
    submission: int | None  # None if it skipped the track.


class FrozenOverall(models.Model):
    """One edition of a challenge's final overall board. A new edition of any track's board adds another."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="frozen_overalls")
    edition = models.PositiveIntegerField()  # From 1.
    title = models.CharField(max_length=200)  # The challenge's, on that day.
    rule = models.CharField(max_length=50)  # In words.
    boards = models.ManyToManyField(FrozenBoard, related_name="+")
    weights = models.JSONField()  # Each track's slug and weight, in the order of a row's cells.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["edition"]
        constraints = [models.UniqueConstraint(name="overall_edition_numbers", fields=["challenge", "edition"])]

    def get_absolute_url(self) -> str:
        return reverse("frozen_overall", args=[self.challenge.slug, self.edition])

    def event_subject(self) -> Subject:
        return self.challenge.event_subject().with_names(board="overall", edition=str(self.edition))

    @property
    def is_by_mean_rank(self) -> bool:
        return self.rule == Rule.MEAN_RANK.label


class FrozenOverallRow(models.Model):
    board = models.ForeignKey(FrozenOverall, models.CASCADE, related_name="rows")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    rank = models.PositiveIntegerField()
    best_rank = models.PositiveIntegerField(null=True)
    worst_rank = models.PositiveIntegerField(null=True)
    team_name = models.CharField(max_length=160, blank=True)  # Blank once the team is erased.
    score = models.FloatField(null=True)
    cells = models.JSONField()  # `OverallCell`s.

    class Meta:
        constraints = [models.UniqueConstraint(name="frozen_overall_ranks", fields=["board", "rank"])]
