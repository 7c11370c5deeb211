"""A sealed challenge with a described line, and two vendors of whom one is blind on a loom."""

from flawboard_site.datasets.models import Image
from tests.datasets import annotation, save, write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api

WEAK = "Zanzibar"
LINE = {
    "images_per_metre": 2,
    "speed": 30,
    "defect_share": "2%",
    "escape_cost": 50,
    "class_costs": {"hole": 200},
    "false_alarm_cost": 2,
    "currency": "EUR",
    "max_escape_rate": "25%",
}


def sealed_mill(folder):
    """The private part has 16 defective images and 8 good ones of each loom."""
    documents = write_coco(folder, {"val": 3, "test": 96})
    names = [image["file_name"] for image in documents["test"]["images"]]
    rows = [f"{name},{WEAK if at % 2 else 'Quito'}" for at, name in enumerate(names)]
    save(folder / "metadata.csv", "\n".join(["image,loom", *rows]))
    parts = {name: "private" if at % 4 // 2 else "public" for at, name in enumerate(names)}
    scene = Scene(folder, documents=documents, parts=parts, similarity=2)
    weak = set(map(int, Image.objects.filter(metadata__loom=WEAK).values_list("public_id", flat=True)))
    good = Image.objects.filter(split__name="test", defective=False).values_list("public_id", flat=True)
    doubts = [annotation(int(id), 1, [1, 1, 9, 9], score=0.2 + at / 1000) for at, id in enumerate(good)]
    blind = [row for row in scene.predictions() if row["image_id"] not in weak]
    scene.blind = scene.enter(UserFactory(username="ada"), blind + doubts, about={"threshold": 0.5})
    scene.sharp = scene.enter(UserFactory(username="Rivalco"), scene.predictions(seed=1) + doubts)
    editing.update(scene.challenge, {"visibility": "sealed"})
    scene.client = api(scene.organizer)
    assert scene.client.put(f"{scene.at}line/", LINE, format="json").status_code == 200
    return scene
