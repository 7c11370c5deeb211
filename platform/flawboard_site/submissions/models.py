from django.db import models
from django.urls import reverse

from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Split
from flawboard_site.events.types import Subject
from flawboard_site.files.models import StoredFile
from flawboard_site.teams.models import Team


class Submission(models.Model):
    """An uploaded file. The file never changes; what is said about it may."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SCORING = "scoring"
        SCORED = "scored"
        VALID = "valid"  # How a check ends well.
        REFUSED = "refused"
        FAILED = "failed"  # By a fault of the site.
        CRASHED = "crashed"  # A model failed on the hidden images, which uses up a submission.
        CANCELLED = "cancelled"

    class Purpose(models.TextChoices):
        ENTRY = "entry", "Enter it on the board"
        CHECK = "check", "Only check the file (free)"
        PRACTICE = "practice", "Practise on a labelled split (free)"
        UNRANKED = "unranked", "For organizers: score it, and keep it off the boards"
        SEED = "seed", "Predictions of a model that was trained on a data-generation entry"

    PENDING = (Status.WAITING, Status.SCORING)
    COUNTED = (*PENDING, Status.SCORED, Status.CRASHED)

    phase = models.ForeignKey(Phase, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    author = models.ForeignKey("flawboard_site.User", models.SET_NULL, null=True, related_name="submissions")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.ENTRY)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")  # See kinds.py.
    practice_split = models.ForeignKey(Split, models.PROTECT, null=True, related_name="+")
    file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")  # Null once its owner is gone.
    file_name = models.CharField(max_length=255)
    received_at = models.DateTimeField()
    idempotency_key = models.CharField(max_length=200, blank=True)
    # The teams whose quota it uses. A person who leaves a team takes its spending along.
    charged = models.ManyToManyField(Team, related_name="charges")
    extra = models.BooleanField(default=False)  # It used a grant.

    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    # Its results are the evaluations under this `ScoringConfig.key`. Blank: under its phase's.
    scoring_key = models.CharField(max_length=64, blank=True, db_column="basis")
    message = models.TextField(blank=True)
    warnings = models.JSONField(default=list)
    counts = models.JSONField(default=dict)
    withheld = models.BooleanField(default=False)  # The Ladder keeps its public figures back.
    final = models.BooleanField(default=False)
    verified = models.BooleanField(default=False)
    excluded_for = models.TextField(blank=True)

    method = models.CharField(max_length=200, blank=True)
    paper_url = models.URLField(max_length=500, blank=True)
    code_url = models.URLField(max_length=500, blank=True)
    outside_data = models.CharField(max_length=500, blank=True)
    trained_on = models.CharField(max_length=200, blank=True)
    parameters = models.BigIntegerField(null=True)
    milliseconds = models.FloatField(null=True)  # Per image.
    settings = models.JSONField(default=dict)
    threshold = models.FloatField(null=True)  # The image score from which it would reject, as its team declares it.

    # What the site measured, if it is a model. Teams get these rounded: see `timing.py`.
    latency_ms = models.FloatField(null=True)  # The median.
    latency_p95_ms = models.FloatField(null=True)
    memory_mb = models.FloatField(null=True)
    hardware = models.CharField(max_length=200, blank=True)

    # Reproducing an entry of predictions: its team attaches a model, and an organizer has that run, unranked.
    model_file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")
    model_name = models.CharField(max_length=255, blank=True)
    reproduced_within = models.FloatField(null=True)  # The tolerance within which the model's score agreed.
    reproduces = models.ForeignKey("self", models.CASCADE, null=True, related_name="reproductions")  # Of such a run.
    tolerance = models.FloatField(null=True)  # Likewise.

    class Meta:
        indexes = [models.Index(fields=["team", "phase"]), models.Index(fields=["author", "received_at"])]
        constraints = [
            models.UniqueConstraint(
                name="retries_count_once", fields=["author", "idempotency_key"], condition=~models.Q(idempotency_key="")
            ),
            models.CheckConstraint(
                name="practice_has_a_split",
                condition=models.Q(purpose="practice", practice_split__isnull=False)
                | (~models.Q(purpose="practice") & models.Q(practice_split__isnull=True)),
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    def event_subject(self) -> Subject:
        """Only its number: routine events must not keep a name that deleting an account erases."""
        return Subject(challenge_id=self.team.challenge_id).with_names(submission=f"#{self.pk}")

    def names_for_audit_log(self) -> dict[str, str]:
        name = f"#{self.pk} {self.method or self.file_name}".strip()
        return {**self.phase.event_subject().names, "team": self.team.name, "submission": name}

    @property
    def pending(self) -> bool:
        return self.status in self.PENDING

    @property
    def current_scoring_key(self) -> str:
        return self.scoring_key or self.phase.scoring_key

    @property
    def awaits_board(self) -> bool:
        """An entry that a newer scorer has scored joins its board when the other entries have been rescored."""
        is_entry = self.purpose == self.Purpose.ENTRY and self.file_id is not None
        return is_entry and self.current_scoring_key != self.phase.scoring_key

    @property
    def takes_a_model(self) -> bool:
        """An attached one stays until its run has ended, so the one that an organizer has looked at is what runs."""
        latest = self.reproductions.order_by("id").last()
        has_run = latest is not None and latest.file_id == self.model_file_id and not latest.pending
        return has_run or self.model_file_id is None

    def lock_team(self) -> Team:
        """Lock its team as it is now: a merge may have moved it meanwhile."""
        teams = Team.objects.select_for_update(no_key=True, of=["self"]).filter(submissions=self)
        while not (team := teams.first()):
            pass
        return team

    @property
    def split(self) -> Split:
        return self.practice_split or self.phase.split


class Evaluation(models.Model):
    """A submission's result on one part, under one truth and one scorer."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="evaluations")
    part = models.CharField(max_length=10)
    # A hash of the next two, and of the track's task, metric and options.
    scoring_key = models.CharField(max_length=64, db_column="basis")
    truth_hash = models.CharField(max_length=64)
    scorer_version = models.PositiveIntegerField()
    # The ranking metric, signed so that more is better. Null never ranks.
    ranking_value = models.FloatField(null=True, db_column="merit")
    metrics = models.JSONField()
    intervals = models.JSONField()
    subsets = models.JSONField()
    resampled = models.BinaryField()  # The ranking value in each shared resample, as little-endian float32.
    # Where a mean rank orders the board: the same for each of its metrics in turn, and -inf for one that is undefined.
    resampled_metrics = models.BinaryField(default=b"")
    seeds = models.JSONField(default=list)  # Where it is a mean over training runs: the score of each.
    evidence = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        # Ranking reads this alone, and so skips rows of several kilobytes each.
        indexes = [models.Index(name="merits", fields=["submission", "scoring_key", "part", "ranking_value"])]
        constraints = [models.UniqueConstraint(name="scored_once", fields=["submission", "scoring_key", "part"])]


class Rescored(models.Model):
    """How a submission fared in a rescoring. It is copied onto the submission when the boards switch."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="rescored")
    scoring_key = models.CharField(max_length=64, db_column="basis")
    warnings = models.JSONField(default=list)
    counts = models.JSONField(default=dict)
    refusal = models.TextField(blank=True)
    loses_rank = models.BooleanField(default=False)
    confirmed = models.BooleanField(default=False)  # An organizer has agreed that it loses its rank.

    class Meta:
        constraints = [models.UniqueConstraint(name="rescored_once", fields=["submission", "scoring_key"])]

    @property
    def reason(self) -> str:
        """Why it loses its rank."""
        return self.refusal or "The ranking metric would be undefined for it."
