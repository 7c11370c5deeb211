"""A track whose task has been uninstalled stays readable, takes no entries, and blames none."""

import pytest

from flawboard_eval.scoring.task import TASKS
from flawboard_site.operations import doctor
from tests.platform.scenes import UserFactory, api, drain, upload

NOTICE = "The task “box” is not working on this site at present."


@pytest.fixture
def uninstall(monkeypatch):
    others = {name: task for name, task in TASKS.items() if name != "box"}
    return lambda: monkeypatch.setattr(TASKS, "_loaded", (others, []))


def test_the_site_and_the_board_stay_readable(scene, uninstall):
    ada = UserFactory(username="ada")
    entry = scene.enter(ada)
    (before,) = scene.board()
    uninstall()
    pages = ["/", "/api/v1/challenges/", scene.at, entry.get_absolute_url(), scene.challenge.get_absolute_url()]
    pages += [f"{scene.challenge.get_absolute_url()}manage/", scene.track.get_absolute_url()]
    organizer = api(scene.organizer)
    assert {page: organizer.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)
    (after,) = scene.board()
    assert (after["rank"], after["team"], after["metrics"]["vision"]) == (1, "ada", before["metrics"]["vision"])


def test_what_needs_the_task_is_refused_with_the_reason(scene, uninstall):
    ada = UserFactory()
    first, second = scene.enter(ada), scene.enter(ada, scene.predictions(0.5))
    uninstall()
    participant = api(ada)
    for response in (
        participant.post(f"{scene.at}submissions/", {"file": upload([])}),
        participant.get(f"{scene.at}sample/"),
        participant.get(f"/api/v1/submissions/{first.pk}/compare/", {"other": second.pk}),
        api(scene.organizer).patch(scene.at, {"metric": "ap"}),
    ):
        assert response.status_code == 503
        assert NOTICE in response.text
    ((_, healthy, detail),) = doctor.examine(False, ["tasks"])
    assert not healthy
    assert "The track cloth/cloth takes no entries until its task “box” is installed and works." in detail


def test_an_entry_that_was_waiting_is_not_called_invalid(scene, uninstall):
    entry = scene.enter(UserFactory(), score=False)
    uninstall()
    with pytest.raises(KeyError, match="The task “box” is not installed"):
        drain()  # A worker retries whatever is no refusal.
    entry.refresh_from_db()
    assert entry.status in entry.PENDING
