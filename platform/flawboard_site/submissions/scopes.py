"""The submission that a URL names, and the guards for submitting."""

from functools import cached_property

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.access import sees_private
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.scopes import TrackScope, sees_track_files
from flawboard_site.files import store
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.kinds import kind_of, kind_taken_by
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.access import team_in
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.scopes import Context, Scope

SUBMISSION = "submissions/<int:submission>/"
FORM_BYTES = 1 << 20  # What a request may hold beside its file.


class SubmissionScope(TrackScope):
    @cached_property
    def submission(self) -> Submission:
        submissions = visible_submissions(self.viewer).select_related(
            "team", "phase__track__challenge", "phase__track__version__dataset", "phase__split__version__dataset"
        )
        return self.get_or_404("submission", submissions, pk=self.kwargs["submission"])

    @cached_property
    def track(self) -> Track:
        return self.submission.phase.track

    @cached_property
    def challenge(self) -> Challenge:
        return self.track.challenge

    def page_context(self) -> Context:
        submission = self.submission
        kind = kind_of(submission)
        has_report = submission.status == Submission.Status.SCORED and kind.has_reports
        return {
            **super().page_context(),
            "submission": submission,
            "split": submission.split,
            "explained": has_report and kind.shows_evidence(submission, self.viewer),
            "comparable": not submission.withheld or sees_private(self.viewer, submission.phase),
        }


def teammate(scope: SubmissionScope) -> None:
    logged_in(scope)
    if team_in(scope.viewer, scope.challenge) != scope.submission.team:
        raise Forbidden("Only the team's own members may do this.")


def sees_images(scope: SubmissionScope) -> None:
    logged_in(scope)
    sees_track_files(scope)


def may_upload(scope: TrackScope) -> None:
    """Checked before the body is read."""
    logged_in(scope)
    require_room_for_body(scope, kind_taken_by(scope.track).size_limit)


def require_room_for_body(scope: Scope, size_limit: int) -> None:
    size = int(scope.request.headers.get("Content-Length") or 0)
    store.require_room(size, size_limit + FORM_BYTES)
