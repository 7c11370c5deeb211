"""The submission that a URL names, and the guard for its team."""

from functools import cached_property

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.scopes import TrackScope
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.access import team_in
from flawboard_site.web.errors import Forbidden

SUBMISSION = "submissions/<int:submission>/"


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


def teammate(scope: SubmissionScope) -> None:
    logged_in(scope)
    if team_in(scope.viewer, scope.challenge) != scope.submission.team:
        raise Forbidden("Only the team's own members may do this.")
