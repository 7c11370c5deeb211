from django.db import models

from flawboard_site.challenges.models import Phase, Registration
from flawboard_site.submissions.models import Evaluation


class StoredFingerprint(models.Model):
    """An entry's `Fingerprint`, on all of its parts. It can always be made again from the evidence."""

    evaluation = models.OneToOneField(Evaluation, models.CASCADE, primary_key=True, related_name="fingerprint")
    digest = models.BinaryField()  # Of the answers.
    sketch = models.BinaryField()
    answers = models.BinaryField()  # As MessagePack.


class Inspection(models.Model):
    """What the last comparison of a phase's entries found."""

    phase = models.OneToOneField(Phase, models.CASCADE, related_name="inspection")
    state = models.CharField(max_length=200)  # Of the entries, as `inspecting.state_of` gave it then.
    findings = models.JSONField()  # An `inspecting.Findings`.


class Sighting(models.Model):
    """A person has joined a challenge or submitted to it from this network address."""

    registration = models.ForeignKey(Registration, models.CASCADE, related_name="sightings")
    digest = models.CharField(max_length=64)  # A keyed hash. The address itself is never stored.
    seen_at = models.DateTimeField(db_index=True)  # The last time.

    class Meta:
        constraints = [models.UniqueConstraint(name="seen_once", fields=["registration", "digest"])]
