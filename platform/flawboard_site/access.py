"""Who may see what. Pages, API, exports, mail and files all ask here, and every look-up starts from these querysets."""

from functools import cached_property

from django.contrib.auth.models import AnonymousUser
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Challenge, Phase, Registration, Team, Track
from flawboard_site.datasets.models import Dataset, Split, Version
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import (
    Denied,
    Forbidden,
    JoinNeeded,
    LoginNeeded,
    NotOpenYet,
    NotRegistered,
    TermsNeeded,
    Withdrawn,
)

Visibility = Challenge.Visibility
SMALLEST_BREAKDOWN = 30  # Hidden images. A figure over fewer comes close to telling their labels.


def participation_refusal(challenge: Challenge, registration: Registration | None) -> NotRegistered | None:
    """Why that registration does not let its holder take part, if it does not."""
    if registration is None:
        return JoinNeeded("Join the challenge first: on its page, or with `flawboard join`.", challenge.slug)
    if registration.status == Registration.Status.PENDING:
        return NotRegistered("Your registration is waiting for an organizer.")
    if registration.status == Registration.Status.REJECTED:
        return NotRegistered("Your registration was declined.")
    if not registration.rules_accepted:
        cure = "Accept them again: on the challenge's page, or with `flawboard join --accept-rules`."
        return JoinNeeded(f"The rules have changed since you joined. {cure}", challenge.slug)
    return None


class Viewer:
    def __init__(self, user: User | AnonymousUser, previewing: bool = False) -> None:
        self.user = user if isinstance(user, User) else None
        self.previewing = previewing  # An organizer who wants to see what a participant does.
        self.is_admin = bool(self.user and self.user.is_superuser)
        self._small_subsets: dict[tuple[int, str], set[str]] = {}

    def require_user(self) -> User:
        if self.user is None:
            raise LoginNeeded("Log in first, or send an API token.")
        return self.user

    @cached_property
    def _organized(self) -> set[int]:
        return set(self.user.organized.values_list("id", flat=True)) if self.user else set()

    @cached_property
    def _owned(self) -> set[int]:
        return set(self.user.datasets.values_list("id", flat=True)) if self.user else set()

    @cached_property
    def _entrusted(self) -> set[int]:
        """Datasets whose owners let a challenge of this viewer's use them."""
        return set(Dataset.objects.filter(challenges__in=self._organized).values_list("id", flat=True))

    @cached_property
    def registrations(self) -> dict[int, Registration]:
        """By challenge."""
        registrations = self.user.registrations.select_related("team", "challenge") if self.user else ()
        return {registration.challenge_id: registration for registration in registrations}

    @property
    def _admitted(self) -> list[Registration]:
        return [one for one in self.registrations.values() if one.status == Registration.Status.APPROVED]

    def team_in(self, challenge: Challenge) -> Team | None:
        return next((one.team for one in self._admitted if one.challenge_id == challenge.pk), None)

    def organizes(self, challenge: Challenge) -> bool:
        return not self.previewing and (self.is_admin or challenge.pk in self._organized)

    def owns(self, dataset: Dataset) -> bool:
        return not self.previewing and (self.is_admin or dataset.pk in self._owned)

    def keeps_secrets_of(self, dataset: Dataset) -> bool:
        """Hidden labels, and all that is made from them: audits, statistics, original names and parts."""
        return self.owns(dataset) or (not self.previewing and dataset.pk in self._entrusted)

    def sees_labels(self, split: Split) -> bool:
        return not split.secret or self.keeps_secrets_of(split.version.dataset)

    def withheld_subsets(self, split: Split, part: str) -> set[str]:
        """Those whose own figures the viewer does not get, since they rest on too few hidden images."""
        subsets = split.version.subsets
        if len(subsets) == 1 or self.sees_labels(split):
            return set()
        if (split.pk, part) not in self._small_subsets:
            sizes = split.images.filter(part=part, defective__isnull=False).values("subset").annotate(size=Count("id"))
            shown = sorted(sizes.values_list("size", "subset"))
            # The overall score less the subsets that are shown gives the rest, so that must be large enough too.
            withheld = 0
            while shown and (shown[0][0] < SMALLEST_BREAKDOWN or 0 < withheld < SMALLEST_BREAKDOWN):
                withheld += shown.pop(0)[0]
            self._small_subsets[split.pk, part] = {subset.name for subset in subsets} - {name for _, name in shown}
        return self._small_subsets[split.pk, part]

    def require_breakdown(self, split: Split, part: str, subset: str | None) -> None:
        if subset in self.withheld_subsets(split, part):
            raise Forbidden(
                "This subset's own figures would give labels away, since they would show or imply a score on "
                f"fewer than {SMALLEST_BREAKDOWN} hidden images of the {part} part. It counts in the overall score."
            )

    def sees_private(self, phase: Phase) -> bool:
        return bool(phase.published_at) or self.organizes(phase.track.challenge)

    def sees_other_teams(self, challenge: Challenge) -> bool:
        return challenge.visibility != Visibility.SEALED or self.organizes(challenge)

    def has_accepted(self, dataset: Dataset) -> bool:
        if not dataset.terms or self.keeps_secrets_of(dataset):
            return True
        return self.user is not None and dataset.acceptances.filter(user=self.user, terms=dataset.terms).exists()

    def require_terms(self, dataset: Dataset) -> None:
        """Before any image or label."""
        if not self.has_accepted(dataset):
            self.require_user()
            raise TermsNeeded(f"Accept the terms of {dataset.title} first: on its page, or with --accept-terms.")

    def withdrawal(self, version: Version) -> Withdrawn | None:
        """Owners and organizers keep their access, to see what went wrong."""
        if not version.withdrawn_at or self.keeps_secrets_of(version.dataset):
            return None
        return Withdrawn(f"The owners of {version.dataset.title} have withdrawn the files of version {version.number}.")

    def sees_files(self, version: Version) -> bool:
        return not self.withdrawal(version) and self.has_accepted(version.dataset)

    def require_files(self, version: Version) -> None:
        """Before any image, archive or sample file."""
        if withdrawal := self.withdrawal(version):
            raise withdrawal
        self.require_terms(version.dataset)

    def image_refusal(self, split: Split) -> Denied | None:
        """Hidden images are for the participants of a challenge in which a phase on them has opened."""
        if withdrawal := self.withdrawal(split.version):
            return withdrawal
        if self.sees_labels(split):
            return None
        opened = split.phases.exclude(opens_at__gt=timezone.now())
        challenges = self.challenges().filter(pk__in=opened.values("track__challenge")).order_by("id")
        refusals = [participation_refusal(challenge, self.registrations.get(challenge.pk)) for challenge in challenges]
        if not refusals:
            return NotOpenYet(f"The images of `{split.name}` are shown once a phase on them has opened.")
        if self.user is None:
            return LoginNeeded(f"The images of `{split.name}` are for participants. Log in, or send an API token.")
        return None if None in refusals else refusals[0]

    def require_images(self, split: Split) -> None:
        self.require_files(split.version)
        if refusal := self.image_refusal(split):
            raise refusal

    def challenges(self) -> QuerySet[Challenge]:
        if self.is_admin:
            return Challenge.objects.all()
        invited = Q(pk__in=[one.challenge_id for one in self._admitted]) & ~Q(visibility=Visibility.DRAFT)
        return Challenge.objects.filter(Q(visibility=Visibility.PUBLIC) | Q(pk__in=self._organized) | invited)

    def versions(self) -> QuerySet[Version]:
        if self.is_admin:
            return Version.objects.all()
        played = Q(pk__in=Track.objects.filter(challenge__in=self.challenges()).values("version"))
        lent = Q(dataset__in=self._entrusted, status=Version.Status.PUBLISHED)
        return Version.objects.filter(Q(dataset__in=self._owned) | lent | played)

    def datasets(self) -> QuerySet[Dataset]:
        if self.is_admin:
            return Dataset.objects.all()
        return Dataset.objects.filter(Q(pk__in=self._owned) | Q(pk__in=self.versions().values("dataset")))

    def may_attach(self, dataset: Dataset, challenge: Challenge) -> bool:
        return self.owns(dataset) or dataset.challenges.filter(pk=challenge.pk).exists()

    def submissions(self) -> QuerySet[Submission]:
        """A team's own, except unranked runs, and all of those in a challenge that the viewer organizes."""
        own = ~Q(purpose=Submission.Purpose.UNRANKED) & Q(
            team__in=[one.team_id for one in self._admitted if one.team_id],
            phase__track__challenge__in=self.challenges(),
        )
        if self.previewing:
            return Submission.objects.filter(own)
        return Submission.objects.filter(Q() if self.is_admin else own | Q(phase__track__challenge__in=self._organized))
