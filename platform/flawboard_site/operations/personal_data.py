"""Exporting and deleting an account, which reaches into every subject."""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from flawboard_eval.refusals import some
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.discussions import services as discussions
from flawboard_site.events import erasure
from flawboard_site.events.models import Event
from flawboard_site.integrity.models import Sighting
from flawboard_site.jobs.models import Job
from flawboard_site.notifications.selectors import inbox
from flawboard_site.teams import services as teams
from flawboard_site.teams.models import Answer
from flawboard_site.web.errors import Denied

# Columns are named one by one, so that a new one which speaks of hidden labels or opens the account is not given out.
ACCOUNT = (
    *("id", "username", "email", "first_name", "last_name", "last_login", "wants_mail", "wants_result_mail"),
    *("is_active", "is_organizer", "is_staff", "is_superuser", "added_by_operator"),
)
REGISTRATION = (
    "challenge__slug",
    "status",
    "team__name",
    "awaited_team__name",
    "join_order",
    "rules",
    "created_at",
    "shares_contact",
)
SUBMISSION = (
    *("id", "phase__track__challenge__slug", "phase__track__slug", "phase__slug", "purpose", "received_at", "status"),
    *("file_name", "file__sha256", "file__size", "idempotency_key", "method", "paper_url", "code_url"),
    *("outside_data", "trained_on", "parameters", "milliseconds", "threshold", "settings"),
    *("model_name", "model_file__sha256"),
)
EVENT = ("kind", "action", "challenge__slug", "dataset__slug", "details", "changes", "created_at")
ANSWER = ("registration__challenge__slug", "question__label", "text")
THREAD = ("challenge__slug", "key", "title", "private", "hidden", "created_at")
POST = ("thread__challenge__slug", "thread__key", "number", "body", "hidden", "created_at")
NOTIFICATION = ("challenge__slug", "kind", "title", "note", "created_at", "read_at", "mailed_at")


def personal_data(user: User) -> dict[str, object]:
    """What is stored about a person, but for what opens their account, and for scores, which obey the usual rules."""
    single_sign_on = SocialAccount.objects.filter(user=user)
    sightings = Sighting.objects.filter(registration__user=user)
    return {
        **{column: getattr(user, column) for column in ACCOUNT},
        "joined_at": user.date_joined,
        "addresses": list(EmailAddress.objects.filter(user=user).values("email", "verified", "primary")),
        "second_factors": list(Authenticator.objects.filter(user=user).values("type", "created_at", "last_used_at")),
        "single_sign_on": list(single_sign_on.values("provider", "uid", "extra_data", "date_joined", "last_login")),
        "groups": list(user.groups.values_list("name", flat=True)),
        "permissions": list(user.user_permissions.values_list("codename", flat=True)),
        "tokens": list(user.tokens.values("name", "hint", "access", "challenge__slug", "expires_at", "created_at")),
        "uploads": list(user.uploads.values("name", "size", "sha256", "received", "touched_at", "used_at")),
        "registrations": list(user.registrations.values(*REGISTRATION)),
        "answers": list(Answer.objects.filter(registration__user=user).values(*ANSWER)),
        "questions": list(user.threads.order_by("id").values(*THREAD)),
        "posts": list(user.posts.values(*POST)),
        "notifications": list(
            inbox(Viewer(user)).values(*NOTIFICATION)
        ),  # Others would tell of what is closed to them.
        "network_addresses": list(sightings.values("registration__challenge__slug", "digest", "seen_at")),
        "accepted_terms": list(user.acceptances.values("dataset__slug", "terms", "created_at")),
        "organizes": list(user.organized.values_list("slug", flat=True)),
        "owns": list(user.datasets.values_list("slug", flat=True)),
        "submitted": list(user.submissions.order_by("id").values(*SUBMISSION)),  # Also for a team that they have left.
        "jobs": list(Job.objects.filter(owner=user.pk).order_by("id").values("kind", "status", "created_at")),
        "deeds": list(Event.objects.filter(actor=user).values(*EVENT)),
        "decisions": list(Event.objects.filter(person=user).values(*EVENT)),  # Of others, about them.
    }


@transaction.atomic
def delete_account(user: User) -> None:
    """Teammates keep the team's entries. A team of one leaves the boards, and its files are deleted."""
    orphans = [challenge.slug for challenge in user.organized.all() if challenge.organizers.count() == 1]
    orphans += [dataset.slug for dataset in user.datasets.all() if dataset.owners.count() == 1]
    if orphans:
        raise Denied(f"Nobody else looks after {some(orphans)}. Add a co-organizer or owner first.")
    for registration in user.registrations.order_by("challenge"):
        teams.forget(registration)
    discussions.forget(user)
    erasure.erase_person(user)
    Job.objects.filter(owner=user.pk).update(owner=0)
    user.delete()
