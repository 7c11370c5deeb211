from django.db import models

from flawboard_site.accounts.models import Access, Token


class DeviceLogin(models.Model):
    """A program that waits for someone to approve it in a browser. It goes when the program collects its token."""

    device_digest = models.CharField(max_length=64, unique=True)  # Of the code that only the program knows.
    user_code = models.CharField(max_length=9, unique=True)  # What the person reads, such as "BDFH-JKLM".
    # What it asks for. Whoever approves it may choose otherwise.
    name = models.CharField(max_length=100)
    access = models.CharField(max_length=10, choices=Access)
    challenge_slug = models.CharField(max_length=50, blank=True)
    days = models.PositiveSmallIntegerField()
    token = models.OneToOneField(Token, models.CASCADE, null=True, related_name="+")  # Once it is approved.
    denied = models.BooleanField(default=False)
    polled_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="login_has_one_answer", condition=models.Q(denied=False) | models.Q(token__isnull=True)
            )
        ]
