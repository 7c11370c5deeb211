from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse

from flawboard_site.challenges.models import Challenge, Phase, Registration, RegistrationQuestion, new_code
from flawboard_site.events.types import Subject


class Team(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=160)
    invitation = models.CharField(max_length=32, default=new_code, unique=True)
    baseline = models.BooleanField(default=False)
    simulated = models.BooleanField(default=False)
    excluded_for = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("challenge", Lower("name"), name="team_names")]

    def get_invitation_url(self) -> str:
        return reverse("join_team", args=[self.challenge.slug, self.invitation])

    def event_subject(self) -> Subject:
        return Subject(challenge_id=self.challenge_id).with_names(team=self.name)

    def lock(self) -> None:
        self.refresh_from_db(from_queryset=Team.objects.select_for_update(no_key=True))

    def granted_in(self, phase: Phase) -> int:
        """How many submissions beyond the quota organizers have granted it."""
        total: int = self.grants.filter(phase=phase).aggregate(total=models.Sum("count", default=0))["total"]
        return total


class Grant(models.Model):
    """Submissions beyond the quota. It belongs to the team, as do the entries that use it."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="grants")
    phase = models.ForeignKey(Phase, models.CASCADE, related_name="grants")
    count = models.PositiveIntegerField()

    def event_subject(self) -> Subject:
        return self.phase.event_subject().with_names(team=self.team.name)


class Answer(models.Model):
    """To one of the organizers' own questions. Only they and its author see it."""

    registration = models.ForeignKey(Registration, models.CASCADE, related_name="answers")
    question = models.ForeignKey(RegistrationQuestion, models.CASCADE, related_name="answers")
    text = models.TextField()

    class Meta:
        ordering = ["question_id"]
        constraints = [models.UniqueConstraint(name="one_answer", fields=["registration", "question"])]
