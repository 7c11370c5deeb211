"""A challenge's own settings, its pages and its announcements."""

from django.db import transaction

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.accounts.selectors import user_named
from flawboard_site.challenges import events, snapshots
from flawboard_site.challenges.inputs import (
    AnnouncementInput,
    ChallengeInput,
    NewChallengeInput,
    NewPageInput,
    PageInput,
)
from flawboard_site.challenges.models import Announcement, Challenge, Page, new_code
from flawboard_site.challenges.services.editing import copy_given, record_changes
from flawboard_site.challenges.services.overall import set_overall
from flawboard_site.datasets import events as dataset_events
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied, Forbidden
from flawboard_site.web.inputs import UNSET
from flawboard_site.web.slugs import require_free_slug, require_same_slug

CHALLENGE_FIELDS = ("title", "summary", "description", "rules", "visibility", "needs_approval", "max_team_size")
PAGE_FIELDS = ("title", "body")


@transaction.atomic
def create_challenge(data: NewChallengeInput, *, actor: User | None) -> Challenge:
    """Its creator becomes one of its organizers."""
    if actor and not actor.may_organize:
        raise Forbidden("Only organizers create challenges. An administrator can make you one.")
    require_free_slug(data.slug, Challenge.objects.all())
    challenge = Challenge(slug=data.slug, title=data.slug)
    copy_given(data, challenge, CHALLENGE_FIELDS)
    challenge.save()
    if data.overall:
        set_overall(challenge, data.overall)
        challenge.save(update_fields=["overall"])
    challenge.organizers.set(map(user_named, data.organizers or ()))
    if actor:
        challenge.organizers.add(actor)
    record_changes(events.CHALLENGE_CREATED, challenge, before={}, after=snapshots.of_challenge(challenge), actor=actor)
    return challenge


@transaction.atomic
def edit_challenge(challenge: Challenge, data: ChallengeInput, *, actor: User) -> Challenge:
    challenge.lock()
    require_same_slug(data.slug, challenge.slug)
    before = snapshots.of_challenge(challenge)
    if data.organizers is not UNSET:
        if not data.organizers and not actor.is_admin:
            raise Refused("A challenge needs at least one organizer.")
        challenge.organizers.set(map(user_named, data.organizers))
    if data.overall is not UNSET:
        set_overall(challenge, data.overall)
    copy_given(data, challenge, CHALLENGE_FIELDS)
    challenge.save()
    after = snapshots.of_challenge(challenge)
    record_changes(events.CHALLENGE_EDITED, challenge, before=before, after=after, actor=actor)
    return challenge


@transaction.atomic
def delete_challenge(challenge: Challenge, *, actor: User) -> None:
    """Its audit log goes with it, so the logs of its datasets say that it no longer uses them."""
    challenge.lock()
    if challenge.visibility != Challenge.Visibility.DRAFT:
        raise Denied(f"{challenge.title} is not a draft, so others may be using it. Only a draft can be deleted.")
    for track in challenge.tracks.all():
        track.lock()
        if track.pending:
            raise Denied(f"{track.title} is being rescored. Wait for that, or cancel it under Manage.")
    challenge.lock_phases()
    record(events.CHALLENGE_DELETING, challenge, actor=actor)
    for dataset in challenge.datasets.all():
        record(dataset_events.UNSHARED, dataset, actor=actor, details={"challenge": challenge.slug})
    challenge.delete()


@transaction.atomic
def renew_invitation(challenge: Challenge, *, actor: User) -> Challenge:
    challenge.invitation = new_code()
    challenge.save(update_fields=["invitation"])
    record(events.INVITATION_RENEWED, challenge, actor=actor)
    return challenge


@transaction.atomic
def add_page(challenge: Challenge, data: NewPageInput, *, actor: User) -> Page:
    challenge.lock()
    require_free_slug(data.slug, challenge.pages.all())
    page = Page(challenge=challenge, slug=data.slug, title=data.slug)
    copy_given(data, page, PAGE_FIELDS)
    page.save()
    record_changes(events.PAGE_ADDED, page, before={}, after=snapshots.of_page(page), actor=actor)
    return page


@transaction.atomic
def edit_page(page: Page, data: PageInput, *, actor: User) -> Page:
    require_same_slug(data.slug, page.slug)
    before = snapshots.of_page(page)
    copy_given(data, page, PAGE_FIELDS)
    page.save()
    record_changes(events.PAGE_EDITED, page, before=before, after=snapshots.of_page(page), actor=actor)
    return page


@transaction.atomic
def delete_page(page: Page, *, actor: User) -> None:
    record_changes(events.PAGE_DELETED, page, before=snapshots.of_page(page), after={}, actor=actor)
    page.delete()


@transaction.atomic
def announce(challenge: Challenge, data: AnnouncementInput, *, actor: User | None) -> Announcement:
    announcement = challenge.announcements.create(title=data.title, body=data.body)
    after = snapshots.of_announcement(announcement)
    record_changes(events.ANNOUNCEMENT_POSTED, announcement, before={}, after=after, actor=actor)
    return announcement


@transaction.atomic
def delete_announcement(announcement: Announcement, *, actor: User) -> None:
    before = snapshots.of_announcement(announcement)
    record_changes(events.ANNOUNCEMENT_DELETED, announcement, before=before, after={}, actor=actor)
    announcement.delete()
