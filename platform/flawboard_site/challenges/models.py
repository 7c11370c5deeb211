import secrets
from datetime import datetime, timedelta
from typing import ClassVar, Protocol

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.module_loading import import_string

from flawboard_eval import SCORER_VERSION
from flawboard_eval.datasets.model import Subset
from flawboard_eval.scoring.metrics import Metric, plain_key
from flawboard_eval.scoring.options import Scalar
from flawboard_eval.scoring.task import TASKS, Task
from flawboard_site.accounts.models import User
from flawboard_site.challenges.missing_task import stand_in
from flawboard_site.datasets.models import Split, Version
from flawboard_site.events.types import Subject

GRACE = timedelta(minutes=5)  # Between the end of a resumable upload and the request that enters it.


def new_code() -> str:
    return secrets.token_hex(16)


class Challenge(models.Model):
    class Visibility(models.TextChoices):
        DRAFT = "draft", "Draft: organizers only"
        PUBLIC = "public", "Public"
        INVITATION = "invitation", "By invitation"
        SEALED = "sealed", "Sealed: by invitation, and teams cannot see one another"

    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    summary = models.CharField(max_length=300, blank=True)
    description = models.TextField(blank=True)
    rules = models.TextField(blank=True)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.DRAFT)
    needs_approval = models.BooleanField(default=False)
    max_team_size = models.PositiveSmallIntegerField(default=10)
    overall = models.JSONField(null=True)  # An `overall.Overall`, if its tracks make one board together.
    invitation = models.CharField(max_length=32, default=new_code, unique=True)
    organizers = models.ManyToManyField(User, related_name="organized")
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.slug])

    def get_manage_url(self) -> str:
        return reverse("manage", args=[self.slug])

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.pk)

    def lock(self) -> None:
        """Take it before any team's or track's, and read the challenge as it now stands."""
        self.refresh_from_db(from_queryset=Challenge.objects.select_for_update(no_key=True))

    def lock_phases(self) -> list[Phase]:
        """Before any submission is written, as a rescoring's switch takes them."""
        phases = list(Phase.objects.filter(track__challenge=self))
        for phase in phases:
            phase.lock()
        return phases

    @property
    def runs_models(self) -> bool:
        return self.tracks.filter(entries=Track.Entries.MODEL).exists()

    @property
    def spans_datasets(self) -> bool:
        return self.tracks.values("version__dataset").order_by().distinct().count() > 1


class Page(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="pages")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="page_slugs", fields=["challenge", "slug"])]

    def get_absolute_url(self) -> str:
        return reverse("text_page", args=[self.challenge.slug, self.slug])

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id).with_names(page=self.title)


class Announcement(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="announcements")
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id).with_names(announcement=self.title)


# Those of a task's options that differ from their defaults, as JSON gives them back.
type StoredOptions = dict[str, Scalar | list[Scalar]]


def worst_slice_in(options: StoredOptions) -> str:
    """The column whose worst slice ranks, if there is one."""
    return str(options.get("worst_slice", ""))


def mean_rank_in(options: StoredOptions) -> list[str]:
    """The metrics whose mean rank orders the board. Empty if one metric does."""
    keys = options.get("mean_rank_of")
    return list(map(str, keys)) if isinstance(keys, list) else []


class SwitchTarget(msgspec.Struct, frozen=True):
    """What a track's scores are to depend on. `Track.pending` holds one while its entries are being rescored."""

    version: int  # The row's id.
    metric: str
    options: StoredOptions
    published: bool = True  # Whether published boards are rescored too.

    def has_settings_of(self, other: SwitchTarget) -> bool:
        return (self.version, self.metric, self.options) == (other.version, other.metric, other.options)


class SubmissionKindTraits(Protocol):
    """What this subject needs of a submission kind. The whole of it is `submissions.kinds.SubmissionKind`."""

    has_sample: ClassVar[bool]
    hands_out_images: ClassVar[bool]

    @property
    def has_starter(self) -> bool: ...


class Track(models.Model):
    class Entries(models.TextChoices):
        PREDICTIONS = "predictions", "Predictions, which teams make on images that they download"
        MODEL = "model", "Models, which the site runs and times on images that nobody downloads"
        TRAINING_SET = "training-set", "Training sets, on which the site trains a fixed recipe"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="tracks")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    task = models.CharField(max_length=20)
    columns = models.JSONField(default=list)  # Empty: the task's own.
    entries = models.CharField(max_length=20, default="predictions")  # A key of settings.SUBMISSION_KINDS.
    max_latency_ms = models.FloatField(null=True)  # A model whose 95th percentile is over it does not rank.
    # What scores depend on. A change waits in `pending` until every entry has been scored under it.
    version = models.ForeignKey(Version, models.PROTECT, related_name="tracks")
    metric = models.CharField(max_length=200)
    options = models.JSONField(default=dict)
    pending = models.JSONField(null=True)
    generation = models.JSONField(null=True)  # A `generation.Generation`, if entries are training sets.
    line = models.JSONField(null=True)  # A `decisions.line.Line`, for the decision report. Only organizers see it.
    rescoring_fault = models.TextField(blank=True)
    rescoring_halted = models.BooleanField(default=False)  # The switch would unrank entries, and awaits an organizer.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="track_slugs", fields=["challenge", "slug"])]

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.challenge.slug, self.slug])

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id).with_names(track=self.slug)

    def lock(self) -> None:
        """Take it before any phase's."""
        self.refresh_from_db(from_queryset=Track.objects.select_for_update(no_key=True))

    def present_target(self, published: bool = False) -> SwitchTarget:
        """A switch that keeps its settings, and only brings its scores up to the present scorer."""
        return SwitchTarget(self.version_id, self.metric, self.options, published)

    @property
    def target(self) -> SwitchTarget:
        """That of the switch under way, or else its present settings."""
        return msgspec.convert(self.pending, SwitchTarget) if self.pending else self.present_target()

    @property
    def kind(self) -> Task:
        return TASKS.get(self.task) or stand_in(self.task, [self.metric, *self.columns])

    @property
    def runs_models(self) -> bool:
        return self.entries == self.Entries.MODEL

    @property
    def submission_kind(self) -> SubmissionKindTraits:
        kind: SubmissionKindTraits = import_string(settings.SUBMISSION_KINDS[self.entries])(self)
        return kind

    @property
    def chosen_subset_names(self) -> list[str]:
        """Empty if it scores them all."""
        return list(self.options.get("subsets", ()))

    @property
    def scored_subsets(self) -> list[Subset]:
        named = self.chosen_subset_names
        return [subset for subset in self.version.subsets if not named or subset.name in named]

    @property
    def metrics(self) -> dict[str, Metric]:
        return self.kind.metrics(self.version.subsets, worst_slice_in(self.options))

    @property
    def mean_rank_metrics(self) -> list[Metric]:
        """Empty unless its board ranks by their mean rank. `metric` then picks each team's entry, and ends ties."""
        return self._metrics_among(mean_rank_in(self.options))

    @property
    def shown(self) -> list[Metric]:
        """The board's columns, the ranking metric first."""
        columns = self.columns or self.kind.default_columns(self.scored_subsets)
        return self._metrics_among([self.metric, plain_key(self.metric), *mean_rank_in(self.options), *columns])

    @property
    def ranked_by(self) -> str:
        labels = [metric.label for metric in self.mean_rank_metrics]
        return f"the mean rank of {', '.join(labels)}" if labels else self.shown[0].label

    def _metrics_among(self, keys: list[str]) -> list[Metric]:
        metrics = self.metrics if keys else {}
        return [metrics[key] for key in dict.fromkeys(keys) if key in metrics]


class Phase(models.Model):
    track = models.ForeignKey(Track, models.CASCADE, related_name="phases")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    split = models.ForeignKey(Split, models.PROTECT, related_name="phases")
    # The evaluations that count are those made under this `ScoringConfig.key`.
    scoring_key = models.CharField(max_length=64, db_column="basis")
    scorer_version = models.PositiveIntegerField(default=1)  # The one in `scoring_key`.
    opens_at = models.DateTimeField(null=True)
    closes_at = models.DateTimeField(null=True)
    paused = models.BooleanField(default=False)
    daily_quota = models.PositiveIntegerField(null=True)
    total_quota = models.PositiveIntegerField(null=True)
    final_entries = models.PositiveSmallIntegerField(default=2)
    ladder_margin = models.FloatField(null=True)
    publish_at_close = models.BooleanField(default=False)
    published_at = models.DateTimeField(null=True)  # Of the private board.
    # It keeps a track open after its end. Its private board is never published, so nobody can probe that part.
    permanent = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(name="phase_slugs", fields=["track", "slug"]),
            models.CheckConstraint(name="phase_opens_first", condition=~models.Q(opens_at__gt=models.F("closes_at"))),
            models.UniqueConstraint(name="one_permanent_phase", fields=["track"], condition=models.Q(permanent=True)),
            models.CheckConstraint(
                name="permanent_phase_keeps_its_secrets",
                condition=models.Q(permanent=False)
                | models.Q(published_at__isnull=True, publish_at_close=False, total_quota__isnull=False),
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"{self.track.get_absolute_url()}?phase={self.slug}"

    def event_subject(self) -> Subject:
        return self.track.event_subject().with_names(phase=self.slug)

    @property
    def has_ended(self) -> bool:
        """For good. `ENDED` says the same in a query."""
        return bool(self.published_at or (self.permanent and self.closes_at))

    def state_at(self, when: datetime) -> str:
        if self.has_ended or (self.closes_at and when > self.closes_at):
            return "closed"
        if self.opens_at and when < self.opens_at:
            return "upcoming"
        return "paused" if self.paused else "open"

    @property
    def state(self) -> str:
        return self.state_at(timezone.now())

    @property
    def outdated(self) -> bool:
        """Whether its boards hold the scores of an earlier scorer."""
        return self.scorer_version < SCORER_VERSION

    def lock(self) -> None:
        """Take the board's lock, after any team's, and read the phase as it now stands."""
        self.refresh_from_db(from_queryset=Phase.objects.select_for_update(no_key=True))


ENDED = models.Q(published_at__isnull=False) | models.Q(permanent=True, closes_at__isnull=False)


def current_phase(phases: list[Phase]) -> Phase | None:
    """The last that is open, or else the last that has begun, or else the first."""
    begun = [phase for phase in phases if phase.state != "upcoming"]
    open_now = [phase for phase in begun if phase.state == "open"]
    candidates = open_now or begun or phases[:1]
    return candidates[-1] if candidates else None


class RegistrationQuestion(models.Model):
    """The organizers' own, such as "Affiliation"."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="registration_questions")
    slug = models.SlugField()
    label = models.CharField(max_length=200)
    required = models.BooleanField(default=False)
    choices = models.JSONField(default=list)  # Empty: any line of text.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="question_slugs", fields=["challenge", "slug"])]

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id).with_names(question=self.label)


class Registration(models.Model):
    """A person in a challenge."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="registrations")
    user = models.ForeignKey(User, models.CASCADE, related_name="registrations")
    status = models.CharField(max_length=10, choices=Status)
    team = models.ForeignKey("Team", models.SET_NULL, null=True, related_name="members")
    join_order = models.PositiveIntegerField(default=0)  # Higher for those who came to the team later.
    awaited_team = models.ForeignKey("Team", models.SET_NULL, null=True, related_name="applicants")  # Once approved.
    rules = models.TextField(blank=True)  # As they stood when they were accepted. New rules need a new acceptance.
    shares_contact = models.BooleanField(default=False)  # Whether the organizers may see their mail address.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="one_registration", fields=["challenge", "user"])]

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id)

    @property
    def rules_accepted(self) -> bool:
        return self.challenge.rules in ("", self.rules)

    @property
    def shared_email(self) -> str:
        return self.user.email if self.shares_contact else ""

    @property
    def answered(self) -> dict[str, str]:
        """By the question's slug."""
        return {answer.question.slug: answer.text for answer in self.answers.all()}


class Reported(models.Model):
    """Figures from a paper. They stand beside the board and are never ranked."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="reported")
    method = models.CharField(max_length=200)
    citation = models.CharField(max_length=500)
    url = models.URLField(max_length=500, blank=True)
    metrics = models.JSONField()

    class Meta:
        ordering = ["id"]

    def event_subject(self) -> Subject:
        return self.track.event_subject().with_names(method=self.method)
