from flawboard_site.baselines.runs import stalled
from flawboard_site.challenges.access import sees_private
from flawboard_site.datasets.access import sees_labels
from flawboard_site.jobs import queue
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.api.submissions import list_submissions
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.submissions.results import results_of, team_rank
from flawboard_site.submissions.serializers import SubmissionQuery
from flawboard_site.teams.access import team_in
from flawboard_site.web.pages import page, paged, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import SUBMISSION, TRACK, Scope, logged_in


def submission_header(scope: Scope) -> Values:
    shown = scope.submission
    return {
        "submission": shown,
        "split": shown.split,
        "explained": shown.status == Submission.Status.SCORED
        and sees_labels(scope.viewer, shown.split)
        and not shown.runs.exists(),
        "comparable": not shown.withheld or sees_private(scope.viewer, shown.phase),
        "ours": team_in(scope.viewer, scope.challenge) == shown.team,
    }


@page(f"{TRACK}submissions/", "tracks/submissions.html", logged_in)
def submissions(scope: Scope) -> Values:
    shown, team = (
        paged(scope, list_submissions(scope, query(scope, SubmissionQuery))),
        team_in(scope.viewer, scope.challenge),
    )
    counting = standings.final_submissions(scope.phases, {one.team_id for one in shown})
    rows = [(one, results_of(one, scope.viewer)) for one in shown]
    return {
        "page": shown,
        "rows": rows,
        "team": team,
        "counting": counting,
        "any_pending": any(one.pending for one in shown),
        "any_private": any(len(results) > 1 for _, results in rows),
        "quotas": [(phase, quota_of(team, phase)) for phase in scope.phases if phase.state == "open"],
    }


@page(SUBMISSION, "submissions/scores.html", logged_in)
def submission(scope: Scope) -> Values:
    shown, results = scope.submission, results_of(scope.submission, scope.viewer)
    keys = [metric.key for metric in scope.track.shown]
    keys += [key for key in scope.track.metrics if any(key in figures.metrics for figures in results.values())]
    return submission_header(scope) | {
        "results": results,
        "metrics": [scope.track.metrics[key] for key in dict.fromkeys(keys)],
        "runs": shown.runs.order_by("seed").prefetch_related("submissions"),
        "untrained": any(map(stalled, shown.runs.all())),
        "made_by": shown.made_by.first(),
        "rank": team_rank(shown, scope.viewer),
        "place": queue.place_in_queue(queue.SCORE, shown.pk) if shown.pending else None,
        "no_worker": shown.pending and not queue.is_served(queue.SCORE.queue),
    }
