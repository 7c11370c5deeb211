from django.db import models

from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.submissions.models import Evaluation
from flawboard_site.teams.models import Team


class Standing(models.Model):
    """A team's place on a board. Standings can always be rebuilt from evaluations."""

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="standings")
    part = models.CharField(max_length=10)
    team = models.ForeignKey(Team, models.CASCADE, related_name="standings")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="standings")
    ranking_value = models.FloatField(db_column="merit")
    received_at = models.DateTimeField()
    rank = models.PositiveIntegerField()
    mean_rank = models.FloatField(null=True)  # Where the track ranks by that of several metrics.
    best_rank = models.PositiveIntegerField(null=True)  # The 95% range, which a job fills in shortly after a change.
    worst_rank = models.PositiveIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["phase", "part", "rank"])]
        constraints = [models.UniqueConstraint(name="one_standing", fields=["team", "phase", "part"])]


class StoredRanking(models.Model):
    """One part of an overall board, as a job has worked it out from the standings."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="stored_rankings")
    part = models.CharField(max_length=10)
    key = models.CharField(max_length=64)  # `Combination.key`: it holds only for that rule and those phases.
    ranking = models.BinaryField(null=True)  # A packed `Ranking`. Null while the job is at work.
