from flawboard_site.submissions.models import Submission
from tests.datasets import save
from tests.platform import editing
from tests.platform.scenes import api, drain, next_version, upload

OPEN = "/api/v1/challenges/cloth/benchmark/open/"


def keep_open(scene, **quotas):
    response = api(scene.organizer).post(OPEN, quotas)
    assert response.status_code == 201, response.content
    return scene.track.phases.get(permanent=True)


def send(scene, user, quality=0.7, seed=5, **fields):
    """To whichever phase is open."""
    response = api(user).post(f"{scene.at}submissions/", {"file": upload(scene.predictions(quality, seed)), **fields})
    drain()
    return response


def entered(scene, user, **options):
    response = send(scene, user, **options)
    assert response.status_code == 201, response.content
    return Submission.objects.get(pk=response.json()["id"])


def refusal(response):
    return response.status_code, response.json()["error"]["message"]


def rescore_on_other_labels(scene):
    document = scene.documents["test"]
    for annotation in document["annotations"][::2]:
        annotation["category_id"] = 3 - annotation["category_id"]
    save(scene.folder / "test/_annotations.coco.json", document)
    editing.set_up_track(scene.track, next_version(scene.dataset, scene.folder), {})
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.version.number, scene.track.pending) == (2, None)


def frozen(scene, edition=1, user=None, phase="main"):
    response = api(user).get(f"{scene.at}phases/{phase}/frozen/{edition}/")
    assert response.status_code == 200, response.content
    return response.json()


def record_of(entry, user=None):
    response = api(user).get(f"/api/v1/entries/{entry.pk}/")
    assert response.status_code == 200, response.content
    return response.json()
