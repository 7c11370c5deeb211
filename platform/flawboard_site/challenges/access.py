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
def _own_ids(viewer: Viewer) -> set[int]:
    """Those that the user organizes, within their token's challenge."""
    if viewer.user is None:
        return set()
    if viewer.only_challenge_id and viewer.user.is_superuser:
        return {viewer.only_challenge_id}
    return set(viewer.user.organized.filter(_within_token(viewer, "pk")).values_list("id", flat=True))


def _within_token(viewer: Viewer, field: str) -> Q:
    return Q(**{field: viewer.only_challenge_id}) if viewer.only_challenge_id else Q()


def organized_ids(viewer: Viewer) -> set[int]:
    return set() if viewer.only_takes_part else _own_ids(viewer)


@once_per_viewer
def registrations_of(viewer: Viewer) -> dict[int, Registration]:
    """By the challenge's id."""
    if viewer.user is None:
        return {}
    registrations = viewer.user.registrations.filter(_within_token(viewer, "challenge"))
    return {
        registration.challenge_id: registration for registration in registrations.select_related("team", "challenge")
    }


def approved_registrations(viewer: Viewer) -> list[Registration]:
    registrations = registrations_of(viewer).values()
    return [registration for registration in registrations if registration.status == Registration.Status.APPROVED]


def visible_challenges(viewer: Viewer) -> QuerySet[Challenge]:
    if viewer.is_admin:
        return Challenge.objects.all()
    joined_ids = [registration.challenge_id for registration in approved_registrations(viewer)]
    joined = Q(pk__in=joined_ids) & ~Q(visibility=Visibility.DRAFT)
    in_sight = Q(visibility=Visibility.PUBLIC) | Q(pk__in=_own_ids(viewer)) | joined
    return Challenge.objects.filter(in_sight, _within_token(viewer, "pk"))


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
