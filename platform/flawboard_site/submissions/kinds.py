"""Submission kinds: what a track's entries are, and how such a file gets a score.

`settings.SUBMISSION_KINDS` lists the kinds, and `Track.entries` names the one that a track takes. A file goes this way:

1. `services.submit` stores it and queues the kind's `job`.
2. A file of predictions is scored at once, by the SCORE job. Any other kind names a job that runs `scoring.prepare`,
   which calls `check` and then `make_predictions`.
3. Whatever makes those predictions hands them to `services.submit_child`. A child is a submission of predictions that
   stands on no board. As each is scored, `children_expected` says whether more are to come.
4. The SCORE job calls `evaluate` and saves the result. A rescoring calls `evaluate` again, under other settings.

A kind may also keep its predictions to itself, as models do. Its own job then leads to `scoring.prepare`, and later
queues the SCORE job.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from django.conf import settings
from django.utils.module_loading import import_string

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.options import fields_of
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.datasets.access import sees_labels
from flawboard_site.jobs import queue
from flawboard_site.submissions.evaluation import Result, check_predictions, evaluate_predictions
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.size_limits import extents_of, limit_for
from flawboard_site.web.errors import Denied
from flawboard_site.web.scopes import Context


class Crashed(Refused):
    """A model failed on hidden images. That tells a little about them, so unlike a refusal it uses up a submission."""


UNFIT_OUTPUT = "The model's output on the hidden images could not be scored."


class PredictionsPending(Exception):
    """The predictions to score are still being made. Whatever makes them queues the scoring or rescoring again."""


class SubmissionKind(ABC):
    """One kind, as one track takes it."""

    job: ClassVar[queue.Kind]  # It is queued for each new file.
    refused_purposes: ClassVar[Mapping[str, str]] = {}  # Those that make no sense for it, each with the reason.
    has_sample: ClassVar[bool] = False  # Whether the task's sample submission is of this kind.
    hands_out_images: ClassVar[bool] = False  # Whether teams need the images that they are ranked on.
    has_reports: ClassVar[bool] = False  # Whether its own evaluations keep what reports and error views need.
    takes_baselines: ClassVar[bool] = False  # Whether organizers can enter what a recipe has trained.

    def __init__(self, track: Track) -> None:
        self.track = track

    # What pages say.

    noun: ClassVar[str]  # As in "Drop your predictions here".
    check_label: ClassVar[str] = "Only check the file"
    poll_interval: ClassVar[str] = "400ms"  # Of a pending submission's page.
    details_template: ClassVar[str] = ""  # A part of a submission's page, which gets `details`.
    data_template: ClassVar[str] = ""  # A part of the Data tab.

    @property
    @abstractmethod
    def label(self) -> str:
        """What the track is called on its challenge's overview."""

    @property
    @abstractmethod
    def what_to_submit(self) -> str:
        """For the Data tab."""

    @property
    @abstractmethod
    def file_help(self) -> str:
        """For the Submit tab, where the file is dropped."""

    @property
    def scoring_help(self) -> str:
        """For the Submit tab: what will be done with the file."""
        return ""

    @property
    def has_starter(self) -> bool:
        """Whether there is a working model to begin from."""
        return False

    def why_stalled(self, submission: Submission) -> str:
        """Why no worker will take a pending submission, where the kind needs more than one that scores."""
        return ""

    def progress(self, submission: Submission) -> str:
        """What is being done with a pending submission."""
        return "Scoring…"

    def has_begun_in_secret(self, submission: Submission) -> bool:
        """Whether its own code may be at work on hidden images, or has been.

        From then on it can steer how its jobs go. So its team is told nothing of them, and pays if they overrun.
        """
        return False

    def details(self, submission: Submission, viewer: Viewer) -> Context:
        return {}

    def shows_evidence(self, submission: Submission, viewer: Viewer) -> bool:
        """Whether the viewer gets its reports and errors. One ROC curve would read out every label."""
        return sees_labels(viewer, submission.split)

    # From the file to its score.

    @property
    def size_limit(self) -> int:
        """The bytes that a file may have. A larger one is refused when it is announced."""
        return int(settings.SUBMISSION_BYTES)

    def admit(self, author: User) -> None:
        """Raise Denied if this person may not send a file now, by a rule of the kind's own."""
        return

    @abstractmethod
    def check(self, submission: Submission) -> Result:
        """Read the file, and give its warnings and counts without scoring it. Raises Refused."""

    @abstractmethod
    def make_predictions(self, submission: Submission) -> None:
        """Queue what turns a checked file into predictions. It is called in the transaction that saves the check."""

    @property
    def children_expected(self) -> int:
        """How many files of predictions `make_predictions` leads to."""
        return 0

    @abstractmethod
    def evaluate(self, submission: Submission, config: ScoringConfig) -> Result:
        """Score it, for the first time or for a rescoring, and save nothing. Raises Refused."""

    def cancel(self, submission: Submission) -> bool:
        """Stop the work on it, or raise Denied. False if it was cancelled already."""
        waiting = Submission.objects.filter(pk=submission.pk, status=Submission.Status.WAITING)
        cancelled_now = bool(waiting.update(status=Submission.Status.CANCELLED))
        submission.refresh_from_db(fields=["status"])
        if submission.status != Submission.Status.CANCELLED:
            raise Denied(f"Only a waiting submission can be cancelled, and this one is {submission.status}.")
        return cancelled_now


class Predictions(SubmissionKind):
    """A model's output on the track's images, in one of the task's formats."""

    job = queue.SCORE
    has_sample = True
    hands_out_images = True
    has_reports = True
    takes_baselines = True
    noun = "predictions"

    @property
    def label(self) -> str:
        return self.track.kind.label

    @property
    def what_to_submit(self) -> str:
        return f"{self.file_help} Predict on every image of the ranked split, under the names that it has here."

    @property
    def file_help(self) -> str:
        task = self.track.kind
        switched_on = [name for name in task.options_type.about_files if self.track.options.get(name)]
        notes = [option.help for option in fields_of(task.options_type) if option.name in switched_on]
        return " ".join([task.formats, *notes])

    @property
    def size_limit(self) -> int:
        """Enough for the largest split, since any may be ranked or practised on."""
        task = self.track.kind
        needs = [
            extent.images * task.bytes_per_image + extent.pixels * task.bytes_per_pixel
            for extent in extents_of(self.track)
        ]
        return limit_for(max(needs, default=0))

    def check(self, submission: Submission) -> Result:
        return check_predictions(submission, ScoringConfig.of(self.track, submission.split))

    def make_predictions(self, submission: Submission) -> None:
        """The file is the predictions already."""

    def evaluate(self, submission: Submission, config: ScoringConfig) -> Result:
        return evaluate_predictions(submission, config)


def kind_taken_by(track: Track) -> SubmissionKind:
    kind = track.submission_kind
    assert isinstance(kind, SubmissionKind)
    return kind


def kind_of(submission: Submission) -> SubmissionKind:
    track = submission.phase.track
    if submission.reproduces_id:
        model_kind: SubmissionKind = import_string(settings.SUBMISSION_KINDS[Track.Entries.MODEL])(track)
        return model_kind
    return Predictions(track) if submission.parent_id else kind_taken_by(track)


def evaluate_submission(submission: Submission, config: ScoringConfig) -> Result:
    """Its unsaved result, which for a mere check has no evaluations. Raises Refused."""
    kind = kind_of(submission)
    if submission.purpose == Submission.Purpose.CHECK:
        return kind.check(submission)
    return kind.evaluate(submission, config)
