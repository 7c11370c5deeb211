"""What probes and Prometheus are told."""

import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from flawboard_site.accounts import tokens
from flawboard_site.jobs import timings
from flawboard_site.jobs.models import Job
from flawboard_site.operations import sweep
from tests.platform.jobs.steps import work_once
from tests.platform.scenes import UserFactory, api


def metrics():
    lines = api(UserFactory(is_superuser=True)).get("/api/v1/metrics/").text.splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name: float(value) for name, value in samples}


def test_prometheus_metrics_give_depth_age_and_scoring_time(scene, ada):
    for _ in range(2):
        scene.enter(ada, score=False)
    work_once()
    Job.objects.filter(status="waiting").update(due_at=timezone.now() - timedelta(seconds=100))
    values = metrics()
    assert (values['flawboard_queue_depth{queue="score"}'], values["flawboard_scoring_seconds_count"]) == (1, 1)
    assert values['flawboard_oldest_job_seconds{queue="score"}'] >= 100
    assert values["flawboard_scoring_seconds_sum"] > 0

    Job.objects.filter(status="done").update(finished_at=timezone.now() - timedelta(days=31))
    sweep.tidy()

    histogram = {name: value for name, value in values.items() if name.startswith("flawboard_scoring_seconds")}
    assert not Job.objects.filter(status="done").exists()
    assert histogram.items() <= metrics().items()


def test_each_bucket_counts_the_times_up_to_its_bound(db):
    for seconds in (0.25, 0.75, 1, 1000):
        timings.record(seconds)
    values = metrics()
    bounds = ("0.25", "0.5", "1", "300", "+Inf")
    assert [values[f'flawboard_scoring_seconds_bucket{{le="{bound}"}}'] for bound in bounds] == [1, 1, 3, 3, 4]
    assert values["flawboard_scoring_seconds_sum"] == 1002


@pytest.mark.parametrize("host", ["web:8000", "flawboard_web_1:8000", "192.0.2.7:8000"])
def test_only_probes_are_answered_under_any_name(db, host):
    _, token = tokens.issue(UserFactory(is_superuser=True), "monitor")
    administrator = {"Host": host, "Authorization": f"Bearer {token}"}
    paths = ("/healthz?web", "/api/v1/metrics/", "/api/v1/me/", "/")
    assert [api().get(path, headers=administrator).status_code for path in paths] == [200, 200, 400, 400]
    assert api().get("/api/v1/metrics/", headers={"Host": host}).status_code == 401


def test_a_site_that_is_still_starting_logs_no_error(db, caplog):
    with caplog.at_level(logging.WARNING):
        assert api().get("/healthz").status_code == 503
    assert caplog.records == []
