"""Who may see which challenges, and who organizes or takes part in them."""

from django.db.models import Q, QuerySet
from django.urls import reverse

from flawboard_site.accounts.viewer import Viewer, once_per_viewer
from flawboard_site.challenges.models import Challenge, Phase, Registration
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.models import Dataset
from flawboard_site.web.errors import JoinNeeded, NotRegistered

Visibility = Challenge.Visibility


@once_per_viewer
def organized_ids(viewer: Viewer) -> set[int]:
    return set(viewer.user.organized.values_list("id", flat=True)) if viewer.user else set()


@once_per_viewer
def registrations_of(viewer: Viewer) -> dict[int, Registration]:
    """By the challenge's id."""
    registrations = viewer.user.registrations.select_related("team", "challenge") if viewer.user else ()
    return {registration.challenge_id: registration for registration in registrations}


def approved_registrations(viewer: Viewer) -> list[Registration]:
    registrations = registrations_of(viewer).values()
    return [registration for registration in registrations if registration.status == Registration.Status.APPROVED]


def visible_challenges(viewer: Viewer) -> QuerySet[Challenge]:
    if viewer.is_admin:
        return Challenge.objects.all()
    joined_ids = [registration.challenge_id for registration in approved_registrations(viewer)]
    joined = Q(pk__in=joined_ids) & ~Q(visibility=Visibility.DRAFT)
    return Challenge.objects.filter(Q(visibility=Visibility.PUBLIC) | Q(pk__in=organized_ids(viewer)) | joined)


def organizes(viewer: Viewer, challenge: Challenge) -> bool:
    return not viewer.previewing and (viewer.is_admin or challenge.pk in organized_ids(viewer))


def sees_private(viewer: Viewer, phase: Phase) -> bool:
    return bool(phase.published_at) or organizes(viewer, phase.track.challenge)


def sees_other_teams(viewer: Viewer, challenge: Challenge) -> bool:
    return challenge.visibility != Visibility.SEALED or organizes(viewer, challenge)


def may_attach(viewer: Viewer, dataset: Dataset, challenge: Challenge) -> bool:
    return owns(viewer, dataset) or dataset.challenges.filter(pk=challenge.pk).exists()


def participation_refusal(challenge: Challenge, registration: Registration | None) -> NotRegistered | None:
    """Why that registration does not let its holder take part, if it does not."""
    if registration is None:
        return JoinNeeded(
            "Join the challenge first.", reverse("join_challenge", args=[challenge.slug]), "flawboard join"
        )
    if registration.status == Registration.Status.PENDING:
        return NotRegistered("Your registration is waiting for an organizer.")
    if registration.status == Registration.Status.REJECTED:
        return NotRegistered("Your registration was declined.")
    if not registration.rules_accepted:
        message = "The rules have changed since you joined. Accept them again on the challenge's page."
        return JoinNeeded(message, reverse("join_challenge", args=[challenge.slug]), "flawboard join --accept-rules")
    return None
