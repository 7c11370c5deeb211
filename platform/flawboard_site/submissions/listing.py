"""Many submissions at once: a page of them, or all as one table."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from django.db.models import F, Prefetch, QuerySet, TextField
from django.db.models.functions import Cast

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_private
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import is_shown, rounded

ABOUT = ("id", "purpose", "status", "received_at", "file_name", "method", "final", "verified", "excluded_for")
BATCH = 2000


def for_listing(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """With all that a row shows, in the same number of queries for one as for many."""
    related = ("phase__track__challenge", "phase__track__version", "phase__split__version__dataset", "practice_split")
    evaluations = Prefetch("evaluations", Evaluation.objects.defer("resampled"))
    return submissions.select_related("team", "author").prefetch_related(*related, evaluations).order_by("-id")


def table_of(
    submissions: QuerySet[Submission], track: Track, phases: list[Phase], viewer: Viewer
) -> tuple[list[str], Iterator[list[Any]]]:
    """The header and the rows. It reads only their columns, since a track may have 100,000 submissions."""
    keys, by_id = [metric.key for metric in track.shown], {phase.pk: phase for phase in phases}
    parts = (PUBLIC, PRIVATE) if any(sees_private(viewer, phase) for phase in phases) else (PUBLIC,)
    exact = {phase.pk: sees_labels(viewer, phase.split) for phase in phases}
    split_names = dict(Split.objects.filter(version__dataset=track.version.dataset_id).values_list("id", "name"))
    finals = standings.final_submissions(phases, submissions.values("team"))

    def row(submission: Any, evaluations: list[Any]) -> list[Any]:
        submission.phase = by_id[submission.phase_id]
        shown = {
            part: msgspec.json.decode(metrics)  # Several times as fast as the field's own decoding.
            for part, scoring_key, metrics in evaluations
            if is_shown(submission, viewer, part, scoring_key)
        }
        figures = [shown.get(part, {}).get(key) for part in parts for key in keys]
        if not (submission.practice_split_id or exact[submission.phase_id]):
            figures = list(map(rounded, figures))
        split = split_names.get(submission.practice_split_id, submission.phase.split.name)
        about = (getattr(submission, name) for name in ABOUT)
        return [submission.phase.slug, split, submission.team_name, *about, submission.pk in finals, *figures]

    def rows() -> Iterator[list[Any]]:
        narrow = submissions.only(*ABOUT, "phase", "practice_split", "withheld", "scoring_key").annotate(
            team_name=F("team__name")
        )
        remaining = narrow.iterator(BATCH)
        while batch := list(islice(remaining, BATCH)):
            evaluations, found = defaultdict(list), Evaluation.objects.filter(submission__in=[one.pk for one in batch])
            for id, *evaluation in found.values_list("submission", "part", "scoring_key", Cast("metrics", TextField())):
                evaluations[id].append(evaluation)
            yield from (row(submission, evaluations[submission.pk]) for submission in batch)

    return [
        "phase",
        "split",
        "team",
        *ABOUT,
        "counts_as_final",
        *(f"{part}_{key}" for part in parts for key in keys),
    ], rows()
