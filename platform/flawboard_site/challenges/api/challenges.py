"""What organizers do to challenges, tracks and phases."""

from typing import Any

from django.shortcuts import get_object_or_404

from flawboard_site.challenges import organizing, publishing
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA
from flawboard_site.challenges.form_parts import dataset_choices, to_manage
from flawboard_site.challenges.models import Announcement, Challenge, Page, Phase, Reported, Track, new_code
from flawboard_site.challenges.serializers import (
    AnnouncementIn,
    AnnouncementOut,
    ChallengeBrief,
    ChallengeIn,
    ChallengeOut,
    PageIn,
    PageOut,
    PhaseIn,
    PhaseOut,
    ReportedIn,
    ReportedSerializer,
    TrackIn,
    TrackOut,
)
from flawboard_site.challenges.splits import open_labels_notice, serves
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.models import Split, Version
from flawboard_site.datasets.services import versions
from flawboard_site.events.selectors import audit_log
from flawboard_site.events.serializers import EventSerializer
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.routes import Form, Shape, Values, record, route, to_result
from flawboard_site.web.scope import CHALLENGE, PHASE, TRACK, Scope, may_organize, organizer

PAGE = f"{CHALLENGE}pages/<slug:page>/"


def editing(shape: Shape, name: str, **options: Any) -> Form:
    """The form that edits the scope's object of that name."""
    return Form(
        to_manage, "edit/", initial=lambda scope: shape(getattr(scope, name), context={"scope": scope}).data, **options
    )


DELETING = Form(to_manage, "delete/", "Delete")


def _track_as_wanted(scope: Scope) -> Values:
    """With the settings of a switch that is under way, so that changing one back is an edit."""
    target = scope.track.target
    number = Version.objects.get(pk=target.version).number
    present = dict(TrackOut(scope.track, context={"scope": scope}).data)
    return present | {"version": number, "metric": target.metric, "options": target.options}


def _track_choices(scope: Scope) -> dict[str, dict[str, str]]:
    track = scope.track
    ranking = {key: metric.label for key, metric in track.metrics.items() if metric.ranks or key == track.metric}
    return dataset_choices(scope) | {"metric": ranking}


def _described(split: Split) -> str:
    if split.released:
        return f"{split.name} (labels are open: they were released)"
    if not split.secret:
        return f"{split.name} (labels are open: teams can download them)"
    return f"{split.name} ({'labels are open in another version' if open_labels_notice(split) else 'hidden'})"


def _split_choices(scope: Scope) -> dict[str, dict[str, str]]:
    splits = sorted(scope.track.version.splits.all(), key=lambda split: split.name != scope.track.version.ranked_split)
    return {"split": {split.name: _described(split) for split in splits if serves(split, scope.track.task)}}


@route("GET", "challenges/", gives=ChallengeBrief, many=True)
def list_challenges(scope: Scope, values: Values) -> Any:
    """List the challenges."""
    return visible_challenges(scope.viewer).order_by("-id")


@route(
    "POST",
    "challenges/",
    allow=may_organize,
    takes=ChallengeIn,
    gives=ChallengeOut,
    status=201,
    form=Form(to_manage, "new/", "Create", lambda scope: {"max_team_size": 10}),
)
def add_challenge(scope: Scope, values: Values) -> Challenge:
    """New challenge.

    It begins as a draft, which only its organizers see.
    """
    challenge = organizing.save_challenge(scope.viewer, None, values)
    record(scope, challenge, "New challenge", values)
    scope.renew_viewer()
    return challenge


@route("GET", CHALLENGE, gives=ChallengeOut)
def get_challenge(scope: Scope, values: Values) -> Challenge:
    """Get a challenge with its tracks and phases."""
    return scope.challenge


@route(
    "PATCH", CHALLENGE, allow=organizer, takes=ChallengeIn, gives=ChallengeOut, form=editing(ChallengeOut, "challenge")
)
def edit_challenge(scope: Scope, values: Values) -> Challenge:
    """Edit the challenge."""
    return organizing.save_challenge(scope.viewer, scope.challenge, values)


@route(
    "POST",
    f"{CHALLENGE}renew-invitation/",
    allow=organizer,
    gives=ChallengeOut,
    form=Form(to_manage, button="Make a new link"),
)
def renew_invitation(scope: Scope, values: Values) -> Challenge:
    """Make a new invitation link.

    The old one stops working. Those who have joined stay.
    """
    return organizing.updated(scope.challenge, {"invitation": new_code()})


@route("GET", f"{CHALLENGE}events/", allow=organizer, gives=EventSerializer, many=True)
def list_events(scope: Scope, values: Values) -> Any:
    """Read the audit log."""
    return audit_log(scope.challenge.events.all())


def page_of(scope: Scope) -> Page:
    return get_object_or_404(scope.challenge.pages, slug=scope.names["page"])


@route(
    "POST",
    f"{CHALLENGE}pages/",
    allow=organizer,
    takes=PageIn,
    gives=PageOut,
    status=201,
    form=Form(to_result, "new/", "Add"),
)
def add_page(scope: Scope, values: Values) -> Page:
    """Add a page."""
    return organizing.save_page(scope.challenge, None, values)


@route(
    "PATCH",
    PAGE,
    allow=organizer,
    takes=PageIn,
    gives=PageOut,
    form=Form(to_result, "edit/", initial=lambda scope: PageOut(page_of(scope)).data),
)
def edit_page(scope: Scope, values: Values) -> Page:
    """Edit a page."""
    return organizing.save_page(scope.challenge, page_of(scope), values)


@route("DELETE", PAGE, allow=organizer, form=DELETING)
def delete_page(scope: Scope, values: Values) -> None:
    """Delete a page."""
    page_of(scope).delete()


@route("GET", f"{CHALLENGE}announcements/", gives=AnnouncementOut, many=True)
def list_announcements(scope: Scope, values: Values) -> Any:
    """List the announcements."""
    return scope.challenge.announcements.all()


@route(
    "POST",
    f"{CHALLENGE}announcements/",
    allow=organizer,
    takes=AnnouncementIn,
    gives=AnnouncementOut,
    status=201,
    form=Form(lambda scope, _: scope.challenge.get_absolute_url(), "new/", "Post"),
)
def announce(scope: Scope, values: Values) -> Announcement:
    """Post an announcement."""
    return scope.challenge.announcements.create(**values)


@route("DELETE", f"{CHALLENGE}announcements/<int:announcement>/", allow=organizer, form=DELETING)
def delete_announcement(scope: Scope, values: Values) -> None:
    """Delete an announcement."""
    get_object_or_404(scope.challenge.announcements, pk=scope.names["announcement"]).delete()


@route(
    "POST",
    f"{CHALLENGE}tracks/",
    allow=organizer,
    takes=TrackIn,
    gives=TrackOut,
    status=201,
    form=Form(to_manage, "new/", "Add", choices=dataset_choices),
)
def add_track(scope: Scope, values: Values) -> Track:
    """Add a track.

    It takes submissions once it has a phase.
    """
    return organizing.save_track(scope.viewer, scope.challenge, None, values)


@route("GET", TRACK, gives=TrackOut)
def get_track(scope: Scope, values: Values) -> Track:
    """Get a track, with the quota that is left in each phase."""
    return scope.track


@route(
    "PATCH",
    TRACK,
    allow=organizer,
    takes=TrackIn,
    gives=TrackOut,
    form=Form(to_manage, "edit/", initial=_track_as_wanted, choices=_track_choices),
)
def edit_track(scope: Scope, values: Values) -> Track:
    """Edit a track.

    A new version, ranking metric or option rescores every entry. The boards then switch in one step. If that
    would unrank entries, it waits for you to confirm. Changing the setting back meanwhile cancels it.
    """
    return organizing.save_track(scope.viewer, scope.challenge, scope.track, values)


@route("DELETE", TRACK, allow=organizer, form=DELETING)
def delete_track(scope: Scope, values: Values) -> None:
    """Delete a track that has no submissions."""
    organizing.remove(scope.track)


@route(
    "POST",
    f"{TRACK}phases/",
    allow=organizer,
    takes=PhaseIn,
    gives=PhaseOut,
    status=201,
    form=Form(
        to_manage, "new/", "Add", lambda scope: {"final_entries": 2, "daily_quota": DEFAULT_DAILY_QUOTA}, _split_choices
    ),
)
def add_phase(scope: Scope, values: Values) -> Phase:
    """Add a phase."""
    return organizing.save_phase(scope.track, None, values)


@route(
    "PATCH",
    PHASE,
    allow=organizer,
    takes=PhaseIn,
    gives=PhaseOut,
    form=editing(PhaseOut, "phase", choices=_split_choices),
)
def edit_phase(scope: Scope, values: Values) -> Phase:
    """Edit a phase."""
    return organizing.save_phase(scope.track, scope.phase, values)


@route("DELETE", PHASE, allow=organizer, form=DELETING)
def delete_phase(scope: Scope, values: Values) -> None:
    """Delete a phase that has no submissions."""
    organizing.remove(scope.phase)


@route("POST", f"{PHASE}publish/", allow=organizer, gives=PhaseOut, form=Form(to_result, button="Publish"))
def publish_phase(scope: Scope, values: Values) -> Phase:
    """Publish the private board.

    This ends the phase for good, and shows everyone their private scores. Other phases on the same split will be
    played by teams who know them.
    """
    return publishing.publish(scope.phase)


@route("POST", f"{PHASE}release/", allow=organizer, gives=PhaseOut, form=Form(to_manage, button="Release"))
def release_labels(scope: Scope, values: Values) -> Phase:
    """Release the hidden labels.

    Whoever may download the dataset then gets this split's labels, original names and parts. This cannot be undone.
    """
    if not owns(scope.viewer, scope.track.version.dataset):
        raise Forbidden("Only an owner of the dataset may release its labels.")
    versions.release(scope.phase.split, scope.viewer)
    return scope.phase


@route(
    "POST",
    f"{TRACK}reported/",
    allow=organizer,
    takes=ReportedIn,
    gives=ReportedSerializer,
    status=201,
    form=Form(lambda scope, _: scope.track.get_absolute_url(), "new/", "Add"),
)
def add_reported(scope: Scope, values: Values) -> Reported:
    """Add figures as reported in a paper.

    They are shown under the board, with their source, and are never ranked.
    """
    return organizing.add_reported(scope.track, values)


@route("DELETE", f"{TRACK}reported/<int:reported>/", allow=organizer, form=DELETING)
def delete_reported(scope: Scope, values: Values) -> None:
    """Delete reported figures."""
    get_object_or_404(scope.track.reported, pk=scope.names["reported"]).delete()
