"""What organizers do about submissions that the site has failed on."""

from rest_framework import serializers

from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.submissions import retries
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.submissions.serializers.submissions import SubmissionDetailSerializer
from flawboard_site.web.actions import action
from flawboard_site.web.fields import OutputSerializer


class QueuedAgainSerializer(OutputSerializer):
    submissions = serializers.SerializerMethodField(help_text="The ids of those that now wait to be scored.")

    def get_submissions(self, queued: list[Submission]) -> list[int]:
        return [submission.pk for submission in queued]


@action("POST", allow=organizer, gives=SubmissionDetailSerializer)
def score_again(scope: SubmissionScope) -> Submission:
    """Score a failed submission again.

    It keeps the time at which it arrived. An entry counts toward its team's quota again, even if that has been spent
    since, and joins the boards, even published ones. A model that crashed can be run again in the same way.
    """
    return retries.score_again(scope.submission, actor=scope.user)


@action("POST", allow=organizer, gives=QueuedAgainSerializer)
def score_failed_again(scope: TrackScope) -> list[Submission]:
    """Score all failed submissions again.

    Each keeps the time at which it arrived. An entry counts toward its team's quota again, even if that has been spent
    since, and joins the boards, even published ones.
    """
    return retries.score_failed_again(scope.track, actor=scope.user)
