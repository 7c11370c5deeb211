"""The job that compares a phase's entries. It runs only when an organizer asks, so scoring never waits for it."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from operator import itemgetter

import msgspec
import numpy as np
from django.db.models import Count, F, QuerySet, Sum
from django.utils import timezone

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.integrity.copies import Copies, Entry, find_copies
from flawboard_eval.integrity.fingerprints import SKETCH_SIZE, SKETCH_TYPE, Answers, fingerprint_of, image_names
from flawboard_eval.integrity.probing import Probing, few_images, find_probing
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.challenges.models import Phase
from flawboard_site.files.places import path_of
from flawboard_site.integrity.models import Inspection, StoredFingerprint
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.models import Evaluation, Submission

TURN_SECONDS = 2.0  # After so long it lets other jobs go first, such as a board's rank ranges.
RETRY_AFTER = timedelta(minutes=1)  # A job that failed.
SAMPLED_TEAMS = 30
ENTRY = "evaluation__submission"


class Findings(msgspec.Struct, frozen=True):
    """Entries go by their submissions' ids."""

    copies: list[Copies] = []
    probing: list[Probing] = []
    compared: int = 0
    unreadable: int = 0  # Entries whose evidence the site has lost.


def scored_entries(phase: Phase) -> QuerySet[Evaluation]:
    """Their public evaluations. Excluded entries are among them, since they are evidence about the others."""
    return Evaluation.objects.filter(
        submission__phase=phase,
        submission__purpose=Submission.Purpose.ENTRY,
        scoring_key=phase.scoring_key,
        part=PUBLIC,
    )


def state_of(phase: Phase) -> str:
    """It changes when an entry is scored or erased, or goes to another team. Empty without entries."""
    totals = scored_entries(phase).aggregate(
        count=Count("id"), ids=Sum("id"), teams=Sum(F("submission__team_id") * (F("id") % 1009 + 1))
    )
    return f"{phase.scoring_key} {totals['count']} {totals['ids']} {totals['teams']}" if totals["count"] else ""


def request_inspection(phase: Phase) -> str:
    """Queue the job. If it has just failed, say why instead."""
    job = queue.latest(queue.INSPECT, phase.pk)
    failed_at = job.finished_at if job and job.status == Job.Status.FAILED else None
    if job and failed_at and timezone.now() - failed_at < RETRY_AFTER:
        return job.message
    queue.enqueue_unless_pending(queue.INSPECT, phase.pk, Job.Priority.LOW)
    return ""


def inspect(job: Job) -> None:
    phase = Phase.objects.filter(pk=job.subject).first()
    if phase is None:
        return queue.finish(job)
    state = state_of(phase)
    evidence = _evidence_by_evaluation(phase)
    lacking = scored_entries(phase).filter(fingerprint=None).values_list("id", flat=True)
    turn_ends = time.monotonic() + TURN_SECONDS
    for evaluation_id in evidence.keys() & set(lacking):
        _store_fingerprint(evaluation_id, evidence[evaluation_id], job)
        if time.monotonic() > turn_ends and queue.give_way(job):
            return None
    findings = _compare(phase, evidence)
    with queue.transaction_under_claim(job, finish=True):
        values = {"state": state, "findings": msgspec.to_builtins(findings)}
        Inspection.objects.update_or_create(phase=phase, defaults=values)
    return None


def _evidence_by_evaluation(phase: Phase) -> dict[int, list[str]]:
    """For each of `scored_entries`, the stored evidence of each part.

    An entry that is a mean over several runs has that of its first. The same file always gets the same evidence, even
    if it is a model or a training set whose runs differ.
    """
    evaluations = Evaluation.objects.filter(submission__phase=phase, scoring_key=phase.scoring_key)
    rows = evaluations.exclude(evidence=None).order_by("submission", "part")
    by_part: dict[int, dict[str, str]] = defaultdict(dict)
    for submission, parent, part, sha256 in rows.values_list("submission", "submission__parent", "part", "evidence"):
        by_part[parent or submission].setdefault(part, sha256)
    by_file: dict[str, list[str]] = {}
    entries = scored_entries(phase).order_by("submission").values_list("id", "submission", "submission__file")
    return {id: by_file.setdefault(file, list(by_part[submission].values())) for id, submission, file in entries}


def _opened(evidence: list[str]) -> list[StoredEvidence]:
    if not evidence:
        raise FileNotFoundError
    return [StoredEvidence(path_of(sha256)) for sha256 in evidence]


def _store_fingerprint(evaluation_id: int, evidence: list[str], job: Job) -> None:
    try:
        fingerprint = fingerprint_of(_opened(evidence))
    except FileNotFoundError:  # The page says how many such entries there are.
        return
    stored = StoredFingerprint(
        evaluation_id=evaluation_id,
        digest=hashlib.sha256(fingerprint.answers.packed_hashes).digest(),
        sketch=fingerprint.sketch.tobytes(),
        answers=msgspec.msgpack.encode(fingerprint.answers),
    )
    with queue.transaction_under_claim(job):
        if Evaluation.objects.filter(pk=evaluation_id).exists():
            StoredFingerprint.objects.bulk_create([stored], ignore_conflicts=True)


def _decoded(packed: bytes | memoryview) -> Answers:
    return msgspec.msgpack.decode(packed, type=Answers)


def _compare(phase: Phase, evidence: dict[int, list[str]]) -> Findings:
    fingerprints = StoredFingerprint.objects.filter(evaluation__in=scored_entries(phase))
    rows = list(
        fingerprints.order_by(ENTRY).values_list(
            ENTRY, f"{ENTRY}__team", f"{ENTRY}__team__baseline", "digest", "sketch"
        )
    )
    entries = [Entry(id, team, is_baseline, bytes(digest)) for id, team, is_baseline, digest, _ in rows]
    sketches = np.frombuffer(b"".join(row[-1] for row in rows), SKETCH_TYPE).reshape(-1, SKETCH_SIZE)

    def answers_of(submission_id: int) -> Answers:
        found = StoredFingerprint.objects.filter(**{ENTRY: submission_id}, evaluation__scoring_key=phase.scoring_key)
        return _decoded(found.values_list("answers", flat=True).get())

    latest = list({entry.team: entry.id for entry in entries}.values())
    sample = [answers_of(id) for id in latest[:: len(latest) // SAMPLED_TEAMS + 1]]
    names = _image_names(evidence)
    probing = _probing(fingerprints, names, few_images(sample, len(names))) if names else ()
    return Findings(
        copies=find_copies(entries, sketches.astype(np.float32), answers_of),
        probing=list(probing),
        compared=len(entries),
        unreadable=max(len(evidence) - len(entries), 0),
    )


def _image_names(evidence: dict[int, list[str]]) -> list[str]:
    for parts in evidence.values():
        with suppress(FileNotFoundError):
            return image_names(_opened(parts))
    return []


def _probing(fingerprints: QuerySet[StoredFingerprint], names: list[str], few: int) -> Iterator[Probing]:
    """It holds only a few entries' answers at a time."""
    of_participants = fingerprints.filter(**{f"{ENTRY}__team__baseline": False}).order_by(f"{ENTRY}__team", ENTRY)
    rows = of_participants.values_list(f"{ENTRY}__team", ENTRY, "answers").iterator(100)
    for _, of_team in groupby(rows, itemgetter(0)):
        if probing := find_probing(((id, _decoded(packed)) for _, id, packed in of_team), names, few):
            yield probing
