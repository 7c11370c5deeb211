"""The objects that a URL names, each looked up among those that the viewer may see; and the guards of routes."""

from functools import cached_property
from typing import Any

from django.db.models import Manager, Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from flawboard_eval.refusals import brief, some
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organizes, visible_challenges
from flawboard_site.challenges.models import Challenge, Phase, Track, current_phase
from flawboard_site.datasets.access import owns, require_files, require_images, visible_datasets, visible_versions
from flawboard_site.datasets.models import Dataset, Image, Split, Version
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied, Forbidden, Missing

CHALLENGE = "challenges/<slug:challenge>/"
TRACK = f"{CHALLENGE}tracks/<slug:track>/"
PHASE = f"{TRACK}phases/<slug:phase>/"
TEAM = f"{CHALLENGE}teams/<int:team>/"
SUBMISSION = "submissions/<int:submission>/"
DATASET = "datasets/<slug:dataset>/"
VERSION = f"{DATASET}versions/<int:version>/"
SPLIT = f"{VERSION}splits/<slug:split>/"
IMAGE = f"{SPLIT}images/<int:image>/"


class Scope:
    def __init__(self, request: HttpRequest, names: dict[str, Any], previewing: bool = False) -> None:
        self.request, self.names = request, names
        self.viewer = Viewer(request.user, previewing)

    @property
    def user(self) -> User:
        return self.viewer.require_user()

    def renew_viewer(self) -> None:
        """After an action that has given the caller more to organize or own."""
        self.viewer = Viewer(self.user)

    def one[Row: Model](self, kind: str, rows: QuerySet[Row] | Manager[Row], **match: Any) -> Row:
        """The row that the URL's part called `kind` names."""
        try:
            return get_object_or_404(rows, **match)
        except Http404:
            raise Missing(f"There is no {kind} “{brief(self.names[kind])}”, or none that you may see.") from None

    @cached_property
    def challenge(self) -> Challenge:
        if "submission" in self.names:
            return self.track.challenge
        return self.one("challenge", visible_challenges(self.viewer), slug=self.names["challenge"])

    @cached_property
    def inviting_challenge(self) -> Challenge:
        """Whoever has its invitation code may read its rules and join it."""
        challenges = Challenge.objects.exclude(visibility=Challenge.Visibility.DRAFT)
        return self.one("code", challenges, invitation=self.names["code"])

    @cached_property
    def track(self) -> Track:
        if "submission" in self.names:
            return self.submission.phase.track
        return self.one("track", self.challenge.tracks.select_related("version__dataset"), slug=self.names["track"])

    @cached_property
    def phases(self) -> list[Phase]:
        return list(self.track.phases.select_related("split__version__dataset"))

    @cached_property
    def phase(self) -> Phase:
        return self.phase_called(self.names["phase"])

    def phase_called(self, slug: str | None) -> Phase:
        if phase := current_phase([phase for phase in self.phases if slug in (None, "", phase.slug)]):
            return phase
        if slug:
            raise Missing(
                f"There is no phase “{brief(slug)}”. This track has: {some(one.slug for one in self.phases)}."
            )
        raise Denied("This track has no phase yet, so it has no board and takes no submissions.")

    @cached_property
    def team(self) -> Team:
        return self.one("team", self.challenge.teams, pk=self.names["team"])

    @cached_property
    def submission(self) -> Submission:
        related = (
            "team",
            "phase__track__challenge",
            "phase__track__version__dataset",
            "phase__split__version__dataset",
        )
        return self.one(
            "submission", visible_submissions(self.viewer).select_related(*related), pk=self.names["submission"]
        )

    @cached_property
    def dataset(self) -> Dataset:
        return self.one("dataset", visible_datasets(self.viewer), slug=self.names["dataset"])

    @cached_property
    def version(self) -> Version:
        versions = visible_versions(self.viewer).select_related("dataset")
        return self.one("version", versions, dataset__slug=self.names["dataset"], number=self.names["version"])

    @cached_property
    def split(self) -> Split:
        return self.one("split", self.version.splits, name=self.names["split"])

    @cached_property
    def image(self) -> Image:
        return self.one("image", self.split.images, position=self.names["image"])


def anyone(scope: Scope) -> None:
    """Whoever may see what the URL names."""
    for name in ("submission", "challenge", "track", "version", "dataset"):
        if name in scope.names and (name != "dataset" or "version" not in scope.names):
            getattr(scope, name)


def logged_in(scope: Scope) -> None:
    scope.viewer.require_user()
    anyone(scope)


def may_organize(scope: Scope) -> None:
    if not scope.user.may_organize:
        raise Forbidden("Only organizers may do this. An administrator can make you one.")


def administrator(scope: Scope) -> None:
    if not scope.user.is_superuser:
        raise Forbidden("Only an administrator may do this.")


def organizer(scope: Scope) -> None:
    logged_in(scope)
    if not organizes(scope.viewer, scope.challenge):
        raise Forbidden("Only this challenge's organizers may do this.")


def teammate(scope: Scope) -> None:
    logged_in(scope)
    if team_in(scope.viewer, scope.challenge) != scope.submission.team:
        raise Forbidden("Only the team's own members may do this.")


def owner(scope: Scope) -> None:
    logged_in(scope)
    if not owns(scope.viewer, scope.dataset):
        raise Forbidden("Only this dataset's owners may do this.")


def accepted_terms(scope: Scope) -> None:
    require_files(scope.viewer, scope.version if "version" in scope.names else scope.track.version)


def sees_split(scope: Scope) -> None:
    require_images(scope.viewer, scope.split)
