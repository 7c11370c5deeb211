"""The forms that score failed submissions again."""

from django.template.defaultfilters import pluralize
from django.urls import reverse

from flawboard_site.challenges.scopes import TrackScope
from flawboard_site.submissions.api import retries as api
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.retries import failed_submissions
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.submissions.views.submissions import SubmissionFormView
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context

LISTED = 50


class ScoreAgainView(SubmissionFormView[SubmissionScope]):
    action = api.score_again
    button = "Score again"

    def get_context_data(self) -> Context:
        submission = self.scope.submission
        return {"subject": f"#{submission.pk} of {submission.team.name}"}


class ScoreFailedAgainView(ActionFormView[TrackScope, list[Submission]]):
    action = api.score_failed_again
    template_name = "tracks/score_failed_again.html"
    button = "Score again"

    def get_context_data(self) -> Context:
        failed = failed_submissions(self.scope.track)
        return {"failed": failed.select_related("team")[:LISTED], "unlisted": max(0, failed.count() - LISTED)}

    def get_success_message(self, result: list[Submission]) -> str:
        return f"{len(result):,} submission{pluralize(len(result))} will be scored again."

    def get_success_url(self, result: list[Submission]) -> str:
        return reverse("submissions", args=[self.scope.challenge.slug, self.scope.track.slug])
