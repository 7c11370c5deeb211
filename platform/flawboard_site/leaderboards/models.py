from django.db import models

from flawboard_site.challenges.models import Phase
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
    best_rank = models.PositiveIntegerField(null=True)  # The 95% range, which a job fills in shortly after a change.
    worst_rank = models.PositiveIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["phase", "part", "rank"])]
        constraints = [models.UniqueConstraint(name="one_standing", fields=["team", "phase", "part"])]
