"""What several of the organizers' forms have in common."""

from typing import Any

from django.db.models import Q
from django.urls import reverse

from flawboard_site.challenges.models import Challenge
from flawboard_site.datasets.access import visible_datasets
from flawboard_site.datasets.models import Version
from flawboard_site.web.scope import Scope


def to_manage(scope: Scope, result: Any) -> str:
    return reverse("manage", args=[(result if isinstance(result, Challenge) else scope.challenge).slug])


def dataset_choices(scope: Scope) -> dict[str, dict[str, str]]:
    datasets = visible_datasets(scope.viewer).filter(versions__status=Version.Status.PUBLISHED)
    if not scope.viewer.is_admin:
        datasets = datasets.filter(Q(owners=scope.user) | Q(challenges__slug=scope.names.get("challenge", "")))
    return {"dataset": dict(datasets.values_list("slug", "title")) or {"": "You own no published dataset yet"}}
