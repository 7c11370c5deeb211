"""The entry or the frozen board that a URL names."""

from functools import cached_property

from django.conf import settings

from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.scopes import CHALLENGE, PHASE, ChallengeScope, PhaseScope, TrackScope
from flawboard_site.lasting.access import recorded_entries, visible_editions, visible_overall_editions
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall
from flawboard_site.submissions.models import Submission
from flawboard_site.web.scopes import Scope

ENTRY = "entries/<int:submission>/"
FROZEN_BOARD = f"{PHASE}frozen/<int:edition>/"
FROZEN_OVERALL = f"{CHALLENGE}overall/frozen/<int:edition>/"


def origin_of(scope: Scope) -> str:
    """What a citation's address begins with."""
    return str(settings.PUBLIC_URL) or scope.request.build_absolute_uri("/").rstrip("/")


class EntryScope(TrackScope):
    @cached_property
    def challenge(self) -> Challenge:
        named = Submission.objects.filter(pk=int(self.kwargs["submission"]))
        return self.get_or_404("submission", visible_challenges(self.viewer), pk__in=named.values("team__challenge"))

    @cached_property
    def entry(self) -> Submission:
        entries = recorded_entries(self.viewer, self.challenge)
        related = entries.select_related("team", "phase__split", "phase__track__challenge", "phase__track__version")
        return self.get_or_404("submission", related, pk=self.kwargs["submission"])

    @cached_property
    def track(self) -> Track:
        return self.entry.phase.track


class FrozenBoardScope(PhaseScope):
    @cached_property
    def board(self) -> FrozenBoard:
        return self.get_or_404("edition", visible_editions(self.viewer, self.phase), edition=self.kwargs["edition"])

    def look_up(self) -> object:
        return self.board


class FrozenOverallScope(ChallengeScope):
    @cached_property
    def board(self) -> FrozenOverall:
        editions = visible_overall_editions(self.viewer, self.challenge)
        return self.get_or_404("edition", editions, edition=self.kwargs["edition"])

    def look_up(self) -> object:
        return self.board
