"""Fill a site's boards with simulated teams, as copies of one scored entry under other scores."""

import copy
from datetime import timedelta

import numpy as np
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.leaderboards.services import standings
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.teams.models import Team


def _copy(row, **values):
    twin = copy.copy(row)
    for name, value in {"pk": None, **values}.items():
        setattr(twin, name, value)
    return twin


@transaction.atomic
def fill(challenge: str, teams: int, each: int, seed: int) -> None:
    phase, rng = Phase.objects.get(track__challenge__slug=challenge), np.random.default_rng(seed)
    entry = phase.submissions.get()
    evaluations = list(entry.evaluations.all())
    for number in range(teams):
        team = Team.objects.create(challenge=phase.track.challenge, name=f"Simulated {number}")
        times = (entry.received_at - timedelta(hours=hours) for hours in rng.uniform(0, 1000, each))
        about = {"team": team, "author": None, "parameters": int(rng.integers(10**6, 10**8)), "method": "Simulated"}
        entries = Submission.objects.bulk_create(
            _copy(entry, received_at=at, settings={"size": str(32 * step)}, **about) for step, at in enumerate(times)
        )
        rows = []
        for twin, skill in zip(entries, rng.uniform(0.2, 1) * rng.uniform(0.8, 1, each), strict=True):
            for evaluation in evaluations:
                metrics = {key: value and value * skill for key, value in evaluation.metrics.items()}
                draws = np.frombuffer(evaluation.resampled, "<f4") * skill + rng.normal(
                    0, 0.005, len(evaluation.resampled) // 4
                )
                values = {
                    "ranking_value": evaluation.ranking_value * skill,
                    "metrics": metrics,
                    "resampled": draws.astype("<f4").tobytes(),
                }
                rows.append(_copy(evaluation, submission=twin, **values))
        Evaluation.objects.bulk_create(rows)
    Challenge.objects.filter(slug=challenge).update(overall={"rule": "mean_rank"})
    standings.rebuild(phase)


def queries(path: str) -> int:
    with CaptureQueriesContext(connection) as captured:
        Client(SERVER_NAME="127.0.0.1").get(path)
    return len(captured)
