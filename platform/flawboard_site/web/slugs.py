"""A slug names its object in addresses and commands."""

from django.db.models import Model, QuerySet

from flawboard_eval.refusals import Refused
from flawboard_site.web.errors import Denied
from flawboard_site.web.inputs import UNSET, Maybe

RESERVED_SLUGS = ("new", "apply", "from-preset")  # They are pages' addresses.


def require_free_slug[Row: Model](slug: str, siblings: QuerySet[Row]) -> None:
    if slug in RESERVED_SLUGS or siblings.filter(slug__iexact=slug).exists():
        raise Denied(f"The name “{slug}” is taken, whatever its letter case. Choose another.")


def require_same_slug(given: Maybe[str], present: str) -> None:
    if given not in (UNSET, present):
        raise Refused("A slug cannot be changed, because links and scripts rely on it.")
