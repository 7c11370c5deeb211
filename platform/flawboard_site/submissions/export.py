"""A track's submissions as one table. It reads only the table's columns, since a track may have 100,000 of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import batched

import msgspec
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_private
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.submissions.entries import final_submissions
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import is_shown, rounded
from flawboard_site.submissions.timing import timing_of

FIELDS = ("id", "purpose", "status", "received_at", "file_name", "method", "final", "verified", "excluded_for")
TIMING = ("latency_ms", "latency_p95_ms", "memory_mb", "hardware")
BATCH = 2000

type Metrics = dict[str, float | None]


class SubmissionTable:
    def __init__(self, track: Track, phases: list[Phase], viewer: Viewer) -> None:
        self.track = track
        self.viewer = viewer
        self.phases = {phase.pk: phase for phase in phases}
        self.split_names = dict(
            Split.objects.filter(version__dataset=track.version.dataset_id).values_list("id", "name")
        )
        parts = (PUBLIC, PRIVATE) if any(sees_private(viewer, phase) for phase in phases) else (PUBLIC,)
        self.figure_columns = [(part, metric.key) for part in parts for metric in track.shown]
        self.unrounded_phase_ids = {phase.pk for phase in phases if sees_labels(viewer, phase.split)}

    def header(self) -> list[str]:
        figures = [f"{part}_{key}" for part, key in self.figure_columns]
        return [
            "phase",
            "split",
            "team",
            *FIELDS,
            "counts_as_final",
            *figures,
            *(TIMING if self.track.runs_models else ()),
        ]

    def rows(self, submissions: QuerySet[Submission]) -> Iterator[list[object]]:
        finals = final_submissions(self.phases.values(), submissions.values_list("team", flat=True))
        narrow = submissions.only(*FIELDS, *TIMING, "phase", "practice_split", "withheld", "scoring_key")
        named = narrow.annotate(team_name=F("team__name"))
        for batch in batched(named.iterator(BATCH), BATCH, strict=False):
            for submission in batch:
                submission.phase = self.phases[submission.phase_id]
            metrics = self._visible_metrics({submission.pk: submission for submission in batch})
            for submission in batch:
                yield [
                    submission.phase.slug,
                    self.split_names[submission.practice_split_id or submission.phase.split_id],
                    submission.team_name,
                    *(getattr(submission, name) for name in FIELDS),
                    submission.pk in finals,
                    *self._figures(submission, metrics[submission.pk]),
                    *(self._timing(submission) if self.track.runs_models else ()),
                ]

    def _timing(self, submission: Submission) -> tuple[object, ...]:
        timing = timing_of(submission, self.track, self.viewer)
        return astuple(timing) if timing else (None,) * len(TIMING)

    def _visible_metrics(self, submissions: dict[int, Submission]) -> dict[int, dict[str, Metrics]]:
        """By the submission's id, and then by part."""
        evaluations = Evaluation.objects.filter(submission__in=list(submissions))
        # msgspec decodes the text several times as fast as the field would.
        rows = evaluations.values_list("submission", "part", "scoring_key", Cast("metrics", TextField()))
        visible: dict[int, dict[str, Metrics]] = defaultdict(dict)
        for submission_id, part, scoring_key, metrics_json in rows:
            if is_shown(submissions[submission_id], self.viewer, part, scoring_key):
                visible[submission_id][part] = msgspec.json.decode(metrics_json)
        return visible

    def _figures(self, submission: Submission, metrics_by_part: dict[str, Metrics]) -> list[float | None]:
        figures = [metrics_by_part.get(part, {}).get(key) for part, key in self.figure_columns]
        if submission.practice_split_id or submission.phase_id in self.unrounded_phase_ids:
            return figures
        return [rounded(figure) for figure in figures]
