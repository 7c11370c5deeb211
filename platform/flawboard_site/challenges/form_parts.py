"""What several of the organizers' forms have in common."""

from typing import Any

from django.urls import reverse

from flawboard_site.challenges.models import Challenge
from flawboard_site.web.scope import Scope


def to_manage(scope: Scope, result: Any) -> str:
    return reverse("manage", args=[(result if isinstance(result, Challenge) else scope.challenge).slug])
