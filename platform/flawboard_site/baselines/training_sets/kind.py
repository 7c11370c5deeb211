"""The submission kind."""

from collections import defaultdict
from datetime import timedelta
from statistics import median

from django.template.defaultfilters import pluralize

from flawboard_eval.datasets.audit.summary import summarise
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.baselines import services
from flawboard_site.baselines.models import Run
from flawboard_site.baselines.selectors import why_stalled
from flawboard_site.baselines.studies import PlannedRun
from flawboard_site.baselines.training_sets.averaging import average
from flawboard_site.baselines.training_sets.copies import require_no_copies
from flawboard_site.baselines.training_sets.reading import generation_of, most_images, open_training_set
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.jobs import queue
from flawboard_site.submissions.evaluation import Result, evaluate_predictions
from flawboard_site.submissions.kinds import SubmissionKind
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.size_limits import extents_of, limit_for
from flawboard_site.web.scopes import Context

RUNS_TIMED = 20  # The latest so many say how long training takes.
BYTES_PER_PIXEL = 8  # Four channels of 16 bits.
BYTES_PER_IMAGE = 1 << 20  # Its labels and headers.


class TrainingSet(SubmissionKind):
    """Images with labels. The track's fixed recipe is trained on them once for each seed, and the mean is ranked."""

    job = queue.VET
    refused_purposes = {
        Submission.Purpose.PRACTICE: "A data-generation track has no practice runs. Checking a file is free.",
        Submission.Purpose.UNRANKED: (
            "A data-generation track has no unranked runs. Score the training set under a baseline team."
        ),
    }
    noun = "training set"
    poll_interval = "3s"
    details_template = "submissions/training_runs.html"

    @property
    def label(self) -> str:
        return "Data generation"

    @property
    def what_to_submit(self) -> str:
        return "A training set in COCO's layout, as an archive."

    @property
    def file_help(self) -> str:
        return f"A zip or tar.gz of up to {most_images(self.track):,} images with COCO labels."

    @property
    def scoring_help(self) -> str:
        generation = generation_of(self.track)
        times = f"{generation['seeds']} time{pluralize(generation['seeds'])}"
        expected = self._expected_time()
        timing = "No training has been timed yet." if expected is None else f"Expect about {expected} of training."
        return f"{generation['recipe']} is trained on it {times}, and the mean is ranked. {timing}"

    def _expected_time(self) -> timedelta | None:
        """For one entry, by the runs on this track so far."""
        done = Run.objects.filter(phase__track=self.track, entry__isnull=False, status=Run.Status.DONE)
        records = [run.record for run in done.only("outcome")[:RUNS_TIMED]]
        seconds = [record.training_seconds for record in records if record]
        return timedelta(seconds=round(median(seconds) * self.children_expected)) if seconds else None

    def progress(self, submission: Submission) -> str:
        own_runs = submission.runs.defer("log", "losses")
        if any(why_stalled(run) for run in own_runs):
            return "No worker that can train on it is connected. It waits until the organizers start one."
        return "Training on it." if own_runs else "Checking it."

    def details(self, submission: Submission, viewer: Viewer) -> Context:
        return {"runs": submission.runs.defer("log", "losses").order_by("seed").prefetch_related("submissions")}

    @property
    def size_limit(self) -> int:
        """Enough for the most images that it may hold, each as large as the given ones and stored raw."""
        pixels = max((extent.pixels / extent.images for extent in extents_of(self.track)), default=0)
        return limit_for(most_images(self.track) * (pixels * BYTES_PER_PIXEL + BYTES_PER_IMAGE))

    def check(self, submission: Submission) -> Result:
        with open_training_set(submission) as (dataset, prepared):
            require_no_copies(dataset, prepared, submission.phase)
        findings = summarise(dataset.findings, 0)
        warnings = [f"{finding.title} ({finding.count:,}). {finding.outcome}" for finding in findings]
        return Result(warnings, {"images": len(dataset.samples)})

    def make_predictions(self, submission: Submission) -> None:
        generation = generation_of(self.track)
        recipe = RECIPES[generation["recipe"]]
        plan = PlannedRun(submission.phase, recipe.settings_with(generation["settings"]))
        for seed in range(generation["seeds"]):
            services.queue_run(plan, recipe, seed=seed, gpu=generation["gpu"], entry=submission)

    @property
    def children_expected(self) -> int:
        return generation_of(self.track)["seeds"]

    def evaluate(self, submission: Submission, config: ScoringConfig) -> Result:
        """A rescoring trains nothing: it scores the predictions that were kept."""
        by_part = defaultdict(list)
        for child in submission.children.order_by("id"):
            stored = list(child.evaluations.filter(scoring_key=config.key))
            for evaluation in stored or evaluate_predictions(child, config).evaluations:
                by_part[evaluation.part].append(evaluation)
        means = [average(submission, evaluations, config.ranking) for evaluations in by_part.values()]
        return Result(submission.warnings, submission.counts, means)
