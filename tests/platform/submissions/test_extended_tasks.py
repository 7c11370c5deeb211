"""The pages serve a task that gives only what it must, and a metric that is younger than the entries."""

import pkgutil
from dataclasses import replace
from pathlib import Path

from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.task import TASKS
from flawboard_site.datasets.models import Image
from tests.platform.scenes import Scene, UserFactory, api

EXAMPLE = Path(__file__).parents[3] / "examples" / "counting-task"


def failing_pages(scene, entry, other):
    track, own = scene.track.get_absolute_url(), entry.get_absolute_url()
    pages = [track, f"{track}insights/", f"{track}suspects/", f"{scene.at}leaderboard/export/?format=csv"]
    pages += [own, f"{own}report/", f"{own}errors/", f"{own}errors/0/", f"{own}compare/?other={other.pk}"]
    organizer = api(scene.organizer)
    return [page for page in pages if organizer.get(page).status_code != 200]


def test_a_task_without_classes_or_curves_has_every_page(db, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setitem(TASKS._tasks, "counting", pkgutil.resolve_name("flawboard_counting.declaration:COUNTING"))
    scene = Scene(tmp_path, "counting")
    names = Image.objects.filter(split__name="test").values_list("name", flat=True)
    entries = []
    for user, count in (("ada", 3), ("bob", 1)):
        table = "image,count\n" + "".join(f"{name},{count}\n" for name in names)
        entries.append(scene.enter(UserFactory(username=user), table.encode(), "counts.csv"))
    assert scene.ranking() == [(1, "bob"), (2, "ada")]
    assert failing_pages(scene, *entries) == []


def test_entries_that_are_older_than_a_metric_have_no_value_for_it(scene, monkeypatch):
    entries = [scene.enter(UserFactory(), scene.predictions(quality)) for quality in (1.0, 0.5)]
    box = TASKS["box"]
    extended = replace(box, declared=(*box.declared, Metric("new", "New", "")), columns=(*box.columns, "new"))
    monkeypatch.setitem(TASKS._tasks, "box", extended)
    assert [row["metrics"].get("new") for row in scene.board(sort="new")] == [None, None]
    assert failing_pages(scene, *entries) == []
