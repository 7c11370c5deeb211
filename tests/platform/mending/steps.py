"""What an owner does through the API, and what the site then holds."""

import hashlib

from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.files import uploads
from tests.platform.scenes import api, drain

VERSIONS = "/api/v1/datasets/cloth/versions/"


def uploaded(user, content, name="labels.zip"):
    upload = uploads.begin(user, name, len(content))
    uploads.append(upload, 0, content, hashlib.sha256(content).hexdigest())
    return str(upload.pk)


def revise(scene, holds, archive, **plan):
    sent = {"upload": uploaded(scene.organizer, archive), "holds": holds, "plan": plan}
    response = api(scene.organizer).post(VERSIONS, sent, format="json")
    assert response.status_code == 201, response.content
    drain()
    return scene.dataset.versions.get(number=response.json()["number"])


def places(version):
    """All that must outlast a version, by each image's original path."""
    columns = ("split__name", "name", "public_id", "part", "visible", "identity", "metadata", "split__access")
    return {
        origin: rest for origin, *rest in Image.objects.filter(split__version=version).values_list("origin", *columns)
    }


def defects(version):
    """Each image's class names and boxes."""
    found = {}
    for image in Image.objects.filter(split__version=version):
        names = [category.name for category in image.table.classes]
        found[image.origin] = [(names[defect.category], defect.box) for defect in instances_of(labels_of(image))]
    return found


def previews(scene, number=2):
    owner = api(scene.organizer)
    owner.get(f"{VERSIONS}{number}/boards/")
    drain()
    return owner.get(f"{VERSIONS}{number}/boards/").json()["results"]


def take_up(scene, number=2):
    response = api(scene.organizer).post(f"{scene.at}take-up-version/", {"version": number})
    drain()
    scene.track.refresh_from_db()
    return response


def swapped(document):
    return document | {
        "annotations": [label | {"category_id": 3 - label["category_id"]} for label in document["annotations"]]
    }


def boards(scene):
    rows = {part: scene.board(scene.organizer, part=part) for part in ("public", "private")}
    return {part: [(row["rank"], row["team"], row["score"]) for row in rows[part]] for part in rows}


def as_previewed(preview, when):
    return {
        board["part"]: sorted((move[f"rank_{when}"], move["team"], move[f"score_{when}"]) for move in board["moves"])
        for board in preview["boards"]
    }


def assert_moves_as_previewed(scene):
    before = boards(scene)
    (preview,) = previews(scene)
    assert as_previewed(preview, "before") == before == boards(scene)
    assert take_up(scene).status_code == 200
    assert as_previewed(preview, "after") == boards(scene) != before
