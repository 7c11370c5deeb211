"""Submitting a file, the list of submissions, and each one's page and forms."""

from collections.abc import Mapping

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.submissions import selectors
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.api import submissions as api
from flawboard_site.submissions.entries import final_submissions
from flawboard_site.submissions.kinds import kind_of, kind_taken_by
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.submissions.results import results_of
from flawboard_site.submissions.retries import failed_submissions
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.submissions.serializers.inputs import SubmissionQuery
from flawboard_site.submissions.timing import timing_of, why_unranked
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Missing
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate, read_query


@page("tracks/submissions.html", allow=logged_in)
def submission_list(scope: TrackScope) -> Context:
    query = read_query(scope, SubmissionQuery)
    submissions = paginate(scope, api.list_submissions.perform(scope, query))
    rows = [(submission, results_of(submission, scope.viewer)) for submission in submissions]
    team = team_in(scope.viewer, scope.challenge)
    return {
        "page": submissions,
        "rows": rows,
        "team": team,
        "finals": final_submissions(scope.phases, {submission.team_id for submission in submissions}),
        "failed": failed_submissions(scope.track).count() if organizes(scope.viewer, scope.challenge) else 0,
        "any_pending": any(submission.pending for submission in submissions),
        "any_private": any(len(results) > 1 for _, results in rows),
        "quotas": [(phase, quota_of(team, phase)) for phase in scope.phases if phase.state == "open"],
    }


@page("submissions/scores.html", allow=logged_in)
def submission_detail(scope: SubmissionScope) -> Context:
    submission = scope.submission
    kind = kind_of(submission)
    results = results_of(submission, scope.viewer)
    reported = {key for figures in results.values() for key in figures.metrics}
    columns = scope.track.shown
    others = [metric for key, metric in scope.track.metrics.items() if key in reported and metric not in columns]
    return {
        "results": results,
        "metrics": [*columns, *others],
        "rank": selectors.team_rank(submission, scope.viewer),
        "is_teammate": team_in(scope.viewer, scope.challenge) == submission.team,
        "progress": selectors.progress_of(submission),
        "details_template": kind.details_template,
        "details": kind.details(submission, scope.viewer),
        "timing": timing_of(submission, scope.track, scope.viewer),
        "unranked_for": why_unranked(submission, scope.track),
        "reproductions": visible_submissions(scope.viewer).filter(reproduces=submission).order_by("id"),
    }


class SubmissionFormView[S: TrackScope](ActionFormView[S, Submission]):
    def get_success_url(self, result: Submission) -> str:
        return result.get_absolute_url()


class MethodFormView[S: TrackScope](SubmissionFormView[S]):
    def get_choices(self) -> Choices:
        return {"milliseconds": {}} if self.scope.track.runs_models else {}


class SubmitView(MethodFormView[TrackScope]):
    action = api.submit
    template_name = "tracks/submit.html"
    button = "Submit"

    def get_context_data(self) -> Context:
        phase = self.scope.get_phase(self.request.GET.get("phase"))
        kind = kind_taken_by(self.scope.track)
        return {
            "kind": kind,
            "scoring_help": kind.scoring_help,
            "phase": phase,
            "quota": quota_of(team_in(self.scope.viewer, self.scope.challenge), phase),
            "practice": selectors.practice_splits(phase),
            "behalf": self.get_team_submitted_for(),
        }

    def get_team_submitted_for(self) -> Team | None:
        """A form that was opened for a team never turns into one for the viewer's own."""
        team_id = self.request.GET.get("team", "")
        if not team_id:
            return None
        organizer(self.scope)
        team = self.scope.challenge.teams.filter(pk=team_id).first() if team_id.isdecimal() else None
        if team is None:
            raise Missing("There is no such team. It may have joined another, so choose it again under People.")
        return team


class DescribeView(MethodFormView[SubmissionScope]):
    action = api.describe_submission

    def get_initial(self) -> Mapping[str, object]:
        return vars(self.scope.submission)


class CancelView(SubmissionFormView[SubmissionScope]):
    action = api.cancel_submission
    button = "Cancel it"


class ChooseFinalView(SubmissionFormView[SubmissionScope]):
    action = api.choose_final

    def get_initial(self) -> Mapping[str, object]:
        return {"final": True}


class ExcludeView(SubmissionFormView[SubmissionScope]):
    action = api.exclude_submission
    button = "Exclude"

    def get_initial(self) -> Mapping[str, object]:
        return {"reason": self.scope.submission.excluded_for}


class ReadmitView(SubmissionFormView[SubmissionScope]):
    action = api.readmit_submission
    button = "Readmit"

    def get_context_data(self) -> Context:
        return {"subject": f"#{self.scope.submission.pk} of {self.scope.submission.team.name}"}


class VerifyView(SubmissionFormView[SubmissionScope]):
    action = api.verify_submission

    def get_initial(self) -> Mapping[str, object]:
        return {"verified": True}
