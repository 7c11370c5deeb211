"""The home page and a challenge's overview, which show challenges with their teams and leaders."""

from dataclasses import dataclass

from django.db.models import Count, Q

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, visible_challenges
from flawboard_site.challenges.models import Challenge, Phase, Track, current_phase
from flawboard_site.challenges.scopes import ChallengeScope
from flawboard_site.datasets.selectors.gallery import cover_of
from flawboard_site.leaderboards.queries import BoardQuery
from flawboard_site.leaderboards.selectors.boards import Board, board_of
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, paginate

STATES = ("open", "paused", "upcoming", "closed")  # A challenge is in the first of these that any of its phases is in.


@dataclass(frozen=True)
class ChallengeCard:
    challenge: Challenge
    tracks: list[Track]
    state: str
    teams: int | None  # None where the viewer may not know.
    cover: object  # For parts/cover.html.


@dataclass(frozen=True)
class TrackCard:
    track: Track
    phase: Phase | None
    board: Board | None
    stays_open: bool


@page("home.html", allow=anyone)
def home(scope: ViewerScope) -> Context:
    competing = Count("teams", filter=Q(teams__excluded_for=""))
    challenges = visible_challenges(scope.viewer).order_by("-id").annotate(team_count=competing)
    shown = paginate(scope, challenges.prefetch_related("tracks__version__dataset", "tracks__phases"), 12)
    cards = [_challenge_card(scope.viewer, challenge, challenge.team_count) for challenge in shown]
    return {"cards": cards, "page": shown}


def _challenge_card(viewer: Viewer, challenge: Challenge, team_count: int) -> ChallengeCard:
    tracks = list(challenge.tracks.all())
    states = {phase.state for track in tracks for phase in track.phases.all()}
    return ChallengeCard(
        challenge=challenge,
        tracks=tracks,
        state=min(states, key=STATES.index, default=""),
        teams=team_count if sees_other_teams(viewer, challenge) else None,
        cover=cover_of(viewer, tracks[0].version, 2) if tracks else None,
    )


@page("challenges/overview.html", allow=anyone)
def overview(scope: ChallengeScope) -> Context:
    tracks = list(scope.challenge.tracks.select_related("version__dataset"))
    return {
        "cards": [_track_card(scope.viewer, track) for track in tracks],
        "cover": cover_of(scope.viewer, tracks[0].version, 4) if tracks else None,
        "announcements": scope.challenge.announcements.all()[:20],
    }


def _track_card(viewer: Viewer, track: Track) -> TrackCard:
    """A track that stays open as a benchmark still shows its winners."""
    phases = list(track.phases.select_related("split__version__dataset"))
    phase = current_phase([phase for phase in phases if not phase.permanent])
    leaders = board_of(viewer, phase, BoardQuery(page_size=3)) if phase else None
    return TrackCard(track, phase, leaders, any(phase.permanent and phase.state == "open" for phase in phases))
