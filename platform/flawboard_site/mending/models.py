from django.db import models

from flawboard_site.datasets.models import Image
from flawboard_site.submissions.models import Submission


class Mend(models.Model):
    """An owner's decision on one suspect. It keeps what was suspected, since the boards may say otherwise later."""

    class Decision(models.TextChoices):
        KEEP = "keep", "Keep as it is"
        REMOVE = "remove", "Remove the label"
        CONSENSUS = "consensus", "Take the consensus"
        CLASS = "class", "Change the class"
        GOOD = "good", "Mark the image good"
        DEFECTIVE = "defective", "Mark the image defective"
        LEAVE_OUT = "leave-out", "Leave the image out"

    image = models.ForeignKey(Image, models.CASCADE, related_name="mends")
    key = models.CharField(max_length=16)  # Names the suspect.
    suspicion = models.JSONField()  # `selectors.Suspicion`.
    decision = models.CharField(max_length=10, choices=Decision)
    class_name = models.TextField(blank=True)  # The one that the owner chose.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="one_mend", fields=["image", "key"])]


class Redrawing(models.Model):
    """An image's labels as they came back from CVAT or labelme. They take the place of the decisions on it."""

    image = models.OneToOneField(Image, models.CASCADE, primary_key=True, related_name="redrawing")
    labels = models.BinaryField()  # `Labels` as MessagePack.


class Misfit(models.Model):
    """An entry that a preview found to be refused under other labels."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="misfits")
    scoring_key = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_misfit", fields=["submission", "scoring_key"])]
