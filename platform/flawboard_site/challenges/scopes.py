"""The challenges, tracks and phases that a URL names, and the guards for them."""

from functools import cached_property

from flawboard_eval.datasets.model import PRIVATE
from flawboard_eval.refusals import brief, some
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.challenges.access import organizes, registrations_of, visible_challenges
from flawboard_site.challenges.models import Announcement, Challenge, Page, Phase, Reported, Track, current_phase
from flawboard_site.datasets.access import require_files
from flawboard_site.web.errors import Denied, Forbidden, Missing
from flawboard_site.web.scopes import Context

CHALLENGE = "challenges/<slug:challenge>/"
TRACK = f"{CHALLENGE}tracks/<slug:track>/"
PHASE = f"{TRACK}phases/<slug:phase>/"


class ChallengeScope(ViewerScope):
    @cached_property
    def challenge(self) -> Challenge:
        return self.get_or_404("challenge", visible_challenges(self.viewer), slug=self.kwargs["challenge"])

    def look_up(self) -> object:
        return self.challenge

    def page_context(self) -> Context:
        return {
            **super().page_context(),
            "challenge": self.challenge,
            "organizes": organizes(self.viewer, self.challenge),
            "registration": registrations_of(self.viewer).get(self.challenge.pk),
        }


class PageScope(ChallengeScope):
    @cached_property
    def page(self) -> Page:
        return self.get_or_404("page", self.challenge.pages, slug=self.kwargs["page"])


class AnnouncementScope(ChallengeScope):
    @cached_property
    def announcement(self) -> Announcement:
        return self.get_or_404("announcement", self.challenge.announcements, pk=self.kwargs["announcement"])


class TrackScope(ChallengeScope):
    @cached_property
    def track(self) -> Track:
        tracks = self.challenge.tracks.select_related("version__dataset")
        return self.get_or_404("track", tracks, slug=self.kwargs["track"])

    @cached_property
    def phases(self) -> list[Phase]:
        return list(self.track.phases.select_related("split__version__dataset"))

    def get_phase(self, slug: str | None, part: str = "") -> Phase:
        """The phase of that name, or without one, the current phase. For the private part, never a permanent one."""
        if slug:
            candidates = [phase for phase in self.phases if phase.slug == slug]
        else:
            candidates = [phase for phase in self.phases if not (phase.permanent and part == PRIVATE)]
        if phase := current_phase(candidates):
            return phase
        if slug:
            known = some(phase.slug for phase in self.phases)
            raise Missing(f"There is no phase “{brief(slug)}”. This track has: {known}.")
        raise Denied("This track has no phase yet, so it has no board and takes no submissions.")

    def look_up(self) -> object:
        return self.track

    def page_context(self) -> Context:
        return {**super().page_context(), "track": self.track, "phases": self.phases}


class PhaseScope(TrackScope):
    @cached_property
    def phase(self) -> Phase:
        return self.get_phase(str(self.kwargs["phase"]))


class ReportedScope(TrackScope):
    @cached_property
    def reported(self) -> Reported:
        return self.get_or_404("reported", self.track.reported, pk=self.kwargs["reported"])


def organizer(scope: ChallengeScope) -> None:
    logged_in(scope)
    if not organizes(scope.viewer, scope.challenge):
        raise Forbidden("Only this challenge's organizers may do this.")


def sees_track_files(scope: TrackScope) -> None:
    require_files(scope.viewer, scope.track.version)
