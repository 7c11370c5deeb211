from django.db import models


class SentForm(models.Model):
    """A form that is being performed, or was. It tells nothing of the form or its sender; see sent_forms.py."""

    digest = models.CharField(max_length=64, primary_key=True)
    answer = models.BinaryField(null=True)  # Encrypted. Null until there is one.
    sent_at = models.DateTimeField(auto_now_add=True)
