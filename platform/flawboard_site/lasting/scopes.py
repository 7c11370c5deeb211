"""The entry or the frozen board that a URL names."""

from functools import cached_property

from django.conf import settings
from django.db.models import Model, QuerySet

from flawboard_eval.refusals import brief
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.scopes import CHALLENGE, PHASE, ChallengeScope, PhaseScope, TrackScope
from flawboard_site.lasting.access import recorded_entries, visible_editions, visible_overall_editions
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import Missing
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
        return self._first_of(visible_challenges(self.viewer).filter(pk__in=named.values("team__challenge")))

    @cached_property
    def entry(self) -> Submission:
        entries = recorded_entries(self.viewer, self.challenge)
        related = entries.select_related("team", "phase__split", "phase__track__challenge", "phase__track__version")
        return self._first_of(related.filter(pk=self.kwargs["submission"]))

    def _first_of[Row: Model](self, rows: QuerySet[Row]) -> Row:
        """One message for every cause, so that it tells nothing of others' entries."""
        if row := rows.first():
            return row
        raise Missing(
            f"There is no entry “{brief(self.kwargs['submission'])}” that has stood on a board, "
            "or none that you may see. An entry can be cited once it has been its team's best there."
        )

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
