from django.db.models import QuerySet

from flawboard_site.events.models import Event


def audit_log(events: QuerySet[Event]) -> QuerySet[Event]:
    """Those of a challenge's or a dataset's events that its log lists, newest first."""
    return events.filter(audited=True).select_related("actor", "person")
