"""The submission kind. A model is tried on a few open images, then run on the ranked ones, and then scored."""

import logging
from dataclasses import replace

from django.conf import settings

from flawboard_eval.datasets.model import Dataset, Labels
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evaluation import Truth, submitted
from flawboard_eval.scoring.task import TASKS
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.datasets.access import require_files
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.selectors.samples import sample_of
from flawboard_site.jobs import queue, sandboxes
from flawboard_site.model_entries import reproducing, runs, selectors
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.submissions import quotas
from flawboard_site.submissions.evaluation import Result, evaluate_file
from flawboard_site.submissions.kinds import UNFIT_OUTPUT, Crashed, PredictionsPending, SubmissionKind
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.size_limits import model_size_limit
from flawboard_site.submissions.truths import truth_for
from flawboard_site.web.outages import failed_service
from flawboard_site.web.scopes import Context

PREDICTIONS_NAME = "predictions.zip"
log = logging.getLogger(__name__)


def _require_readable(run: ModelRun) -> None:
    """A reader would refuse a file that is gone, but it is the site that has lost it."""
    if run.predictions:
        run.predictions.path.open("rb").close()


class ModelEntry(SubmissionKind):
    """An ONNX file, or an archive with `model.yaml` or `model.py`. Only the sandbox ever opens it."""

    job = queue.RUN_MODEL
    has_reports = True
    takes_baselines = True
    noun = "model"
    check_label = "Only try it on a few open images"
    poll_interval = "1s"
    details_template = "model_entries/runs.html"
    data_template = "model_entries/runtime.html"

    @property
    def has_starter(self) -> bool:
        return bool(self.track.kind.starter)

    @property
    def label(self) -> str:
        return f"{self.track.kind.label}, with timed models"

    @property
    def what_to_submit(self) -> str:
        return f"A model, which the site runs and times on the ranked split. {self.file_help}"

    @property
    def file_help(self) -> str:
        return (
            "An ONNX file as Ultralytics or anomalib exports it, a zip of an ONNX file and model.yaml, "
            "or a zip with model.py and its weights. Choose model.onnx and model.onnx.data together, if there are both."
        )

    @property
    def scoring_help(self) -> str:
        limit = self.track.max_latency_ms
        return (
            "Each model is first tried on a few open images, and you get that log. Of its run on hidden images you "
            "get only rounded figures. A model that fails there uses up a submission."
        ) + (f" It ranks if its 95th percentile is at most {limit:g} ms." if limit else "")

    def progress(self, submission: Submission) -> str:
        """It says nothing that the model could steer, such as how far a hidden run has come."""
        if submission.model_runs.filter(is_try=False).exists():
            return f"It passed its try, and is being run and scored on {submission.split.name}."
        return "Trying it on a few open images."

    def has_begun_in_secret(self, submission: Submission) -> bool:
        return any(run.is_hidden for run in selectors.full_runs(submission))

    def why_stalled(self, submission: Submission) -> str:
        job = queue.latest(self.job, submission.pk)
        problem = sandboxes.why_no_model_runs() if job and not job.finished_at else ""
        return problem and f"Your model is safe, and waits until the site can run it. {problem}"

    def details(self, submission: Submission, viewer: Viewer) -> Context:
        compared = reproducing.agreements(submission) if submission.reproduces_id else []
        return {"runs": selectors.visible_runs(submission, viewer), "agreements": compared}

    def shows_evidence(self, submission: Submission, viewer: Viewer) -> bool:
        """What is drawn from a hidden run stays with the organizers, even once its labels are open."""
        if submission.split.access == Split.Access.HIDDEN and not organizes(viewer, self.track.challenge):
            return False
        return super().shows_evidence(submission, viewer)

    def data_details(self) -> Context:
        return {"sandboxes": sandboxes.working_sandboxes(), "problem": sandboxes.why_no_model_runs()}

    @property
    def size_limit(self) -> int:
        return model_size_limit()

    def admit(self, author: User) -> None:
        """A try shows open images, and every model gets one, whatever it is submitted for."""
        require_files(Viewer(author), self.track.version)
        tried = author.submissions.filter(phase__track__entries=Track.Entries.MODEL)
        quotas.require_fewer_per_hour(tried, settings.MODEL_TRIES_PER_HOUR, "tries of models")

    def check(self, submission: Submission) -> Result:
        """Judge its try, by the rules for an uploaded file. So a model fails here, for free, wherever it can."""
        run = submission.model_runs.get(is_try=True)
        if run.predictions is None:
            raise Refused(f"{run.reason}\n{run.details}".strip())
        _require_readable(run)
        with submitted(run.predictions.path, PREDICTIONS_NAME) as predictions:
            checked = self._truth_of_try(run).match(predictions)
        if submission.purpose == Submission.Purpose.CHECK:
            return Result([*checked.warnings, *self._slowness(run)], checked.counts)
        return Result([], {})  # Beside a score, they would be taken for those of the full run.

    def _slowness(self, run: ModelRun) -> list[str]:
        limit = self.track.max_latency_ms
        measured = run.measurements
        if limit is None or measured is None or measured.latency_p95_ms <= limit:
            return []
        return [
            f"It was slower than the track's limit of {limit:g} ms. An entry that slow uses quota, but has no rank."
        ]

    def _truth_of_try(self, run: ModelRun) -> Truth:
        """Only the images matter to a reader, and open ones need not have labels, so all stand as defect-free."""
        images = selectors.few_images(run.split, run.subsets)
        samples = [replace(sample_of(image, run.split.name, labelled=False), labels=Labels()) for image in images]
        present = {sample.subset for sample in samples}
        version = run.split.version
        dataset = Dataset(version.layout, [subset for subset in version.subsets if subset.name in present], samples)
        task = TASKS[self.track.task]
        options = {name: value for name, value in self.track.options.items() if name != "subsets"}
        return Truth(dataset, task, task.options(options))

    def make_predictions(self, submission: Submission) -> None:
        runs.request(submission, submission.split, ScoringConfig.of(self.track, submission.split).subset_names)

    def evaluate(self, submission: Submission, config: ScoringConfig) -> Result:
        """It scores the predictions that were kept. The model runs again only for images that they lack."""
        run = selectors.run_covering(submission, config.split, config.subset_names)
        if run is None and submission.model_runs.filter(reason=runs.TOOK_WORKER_DOWN).exists():
            raise Crashed(runs.TOOK_WORKER_DOWN)
        if run is None or run.status == ModelRun.Status.WAITING:
            runs.request(submission, config.split, config.subset_names)
            raise PredictionsPending
        _require_readable(run)
        if run.is_hidden:
            return self._evaluate_hidden(submission, config, run)
        if run.predictions is None:
            raise Refused(f"{run.reason}\n{run.details}".strip())
        return evaluate_file(submission, config, run.predictions, PREDICTIONS_NAME)

    def _evaluate_hidden(self, submission: Submission, config: ScoringConfig, run: ModelRun) -> Result:
        """Of all that a reader says of the model's output, nothing goes on the submission, which its team reads."""
        if run.predictions is None:
            raise Crashed(run.reason)
        truth_for(config)  # A fault in the truth is no model's.
        try:
            result = evaluate_file(submission, config, run.predictions, PREDICTIONS_NAME)
        except Exception as error:  # Whatever its output trips counts against it, or it could choose to fail for free.
            if isinstance(error, OSError) or failed_service(error):
                raise
            if not isinstance(error, Refused):
                log.exception("The predictions of model run %d could not be scored.", run.pk)
            ModelRun.objects.filter(pk=run.pk).update(details=str(error) or type(error).__name__)
            raise Crashed(UNFIT_OUTPUT) from None
        return Result([], {}, result.evaluations)
