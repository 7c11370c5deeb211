"""What an organizer does with runs, through the API."""

from tests.platform.scenes import api


def start(scene, recipe, status=201, **values):
    response = api(scene.organizer).post(f"{scene.at}runs/", {"recipe": recipe, **values}, format="json")
    assert response.status_code == status, response.content
    return response.json()


def state(scene, run):
    return api(scene.organizer).get(f"{scene.at}runs/{run['id']}/").json()
