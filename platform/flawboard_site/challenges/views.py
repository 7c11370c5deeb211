from django.db.models import Case, Count, When

from flawboard_site.challenges.access import sees_other_teams, visible_challenges
from flawboard_site.challenges.api.challenges import page_of
from flawboard_site.challenges.exposure import warnings_for
from flawboard_site.challenges.models import Registration, current_phase
from flawboard_site.datasets.selectors.gallery import cover_of
from flawboard_site.events.selectors import audit_log
from flawboard_site.jobs import queue
from flawboard_site.leaderboards.queries import BoardQuery
from flawboard_site.leaderboards.selectors.boards import board_of
from flawboard_site.submissions import switches
from flawboard_site.teams.access import team_in
from flawboard_site.web.pages import page, paged
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import CHALLENGE, Scope, logged_in, organizer


@page("", "home.html")
def home(scope: Scope) -> Values:
    challenges = (
        visible_challenges(scope.viewer).order_by("-id").prefetch_related("tracks__version__dataset", "tracks__phases")
    )
    shown = paged(scope, challenges.annotate(team_count=Count("teams")), 12)
    cards = []
    for one in shown:
        tracks = list(one.tracks.all())
        states = {phase.state for track in tracks for phase in track.phases.all()}
        cards.append(
            {
                "challenge": one,
                "tracks": tracks,
                "state": next((state for state in ("open", "paused", "upcoming", "closed") if state in states), ""),
                "teams": one.team_count if sees_other_teams(scope.viewer, one) else None,
                "cover": cover_of(scope.viewer, tracks[0].version, 2) if tracks else None,
            }
        )
    return {"cards": cards, "page": shown}


@page(CHALLENGE, "challenges/overview.html")
def challenge(scope: Scope) -> Values:
    tracks: list[Values] = []
    for track in scope.challenge.tracks.select_related("version__dataset"):
        phase = current_phase(list(track.phases.select_related("split__version__dataset")))
        tracks.append(
            {"track": track, "phase": phase, "board": phase and board_of(scope.viewer, phase, BoardQuery(page_size=3))}
        )
    cover = cover_of(scope.viewer, tracks[0]["track"].version, 4) if tracks else None
    return {"tracks": tracks, "cover": cover, "announcements": scope.challenge.announcements.all()[:20]}


@page(f"{CHALLENGE}pages/<slug:page>/", "challenges/text.html")
def text_page(scope: Scope) -> Values:
    return {"text": page_of(scope)}


@page(f"{CHALLENGE}rules/", "challenges/text.html")
def rules(scope: Scope) -> Values:
    return {"text": {"title": "Rules", "body": scope.challenge.rules or "This challenge has no rules of its own."}}


@page(f"{CHALLENGE}team/", "challenges/team.html", logged_in)
def team(scope: Scope) -> Values:
    own = team_in(scope.viewer, scope.challenge)
    return {"team": own, "members": own.members.select_related("user") if own else []}


@page(f"{CHALLENGE}manage/", "challenges/manage.html", organizer)
def manage(scope: Scope) -> Values:
    tracks = scope.challenge.tracks.select_related("version__dataset").prefetch_related("phases__split", "reported")
    waiting = scope.challenge.registrations.filter(status=Registration.Status.PENDING).count()
    return {
        "tracks": [
            (track, track.pending and queue.latest(queue.RESCORE, track.pk), switches.losing_rank(track))
            for track in tracks
        ],
        "waiting": waiting,
        "warnings": {phase.pk: warnings_for(phase) for track in tracks for phase in track.phases.all()},
    }


@page(f"{CHALLENGE}people/", "challenges/people.html", organizer)
def people(scope: Scope) -> Values:
    challenge, search = scope.challenge, scope.request.GET.get("q", "").replace("\0", "")
    registrations = challenge.registrations.select_related("user", "team").filter(user__username__icontains=search)
    teams = challenge.teams.prefetch_related("members__user").filter(name__icontains=search)
    if scope.request.GET.get("show") == "registrations":
        waiting_first = Case(When(status=Registration.Status.PENDING, then=0), default=1)
        return {"registrations": paged(scope, registrations.order_by(waiting_first, "-id"))}
    return {
        "teams": paged(scope, teams),
        "tracks": challenge.tracks.all(),
        "waiting": registrations.filter(status=Registration.Status.PENDING).count(),
    }


@page(f"{CHALLENGE}events/", "challenges/events.html", organizer)
def events(scope: Scope) -> Values:
    return {"page": paged(scope, audit_log(scope.challenge.events.all()))}
