"""What the datasets' routes still call."""

from collections.abc import Mapping
from typing import Any

from django.db import models, transaction

from flawboard_eval.refusals import Refused, some
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.services.editing import RESERVED_SLUGS
from flawboard_site.datasets.models import Dataset
from flawboard_site.web.errors import Denied


def updated[Row: models.Model](row: Row, values: Mapping[str, Any], siblings: Any = None) -> Row:
    """Save the values on a row. Its slug must be free among its `siblings`, and never changes: scripts rely on it."""
    slug = values.get("slug")
    if row.pk and slug not in (None, getattr(row, "slug", None)):
        raise Refused("A slug cannot be changed, because links and scripts rely on it.")
    if not row.pk and slug and (slug in RESERVED_SLUGS or siblings.filter(slug__iexact=slug).exists()):
        raise Denied(f"The name “{slug}” is taken, whatever its letter case. Choose another.")
    for name, value in {**({"title": slug} if slug and not row.pk else {}), **values}.items():
        setattr(row, name, value)
    row.save()
    return row


@transaction.atomic
def share(dataset: Dataset, challenges: list[Challenge]) -> None:
    """Say which challenges may use a dataset. Their organizers then see its hidden labels."""
    using = Challenge.objects.filter(tracks__version__dataset=dataset).exclude(pk__in=[one.pk for one in challenges])
    if slugs := list(using.values_list("slug", flat=True).distinct()):
        raise Denied(f"{some(slugs)} still has a track on this dataset.")
    dataset.challenges.set(challenges)
