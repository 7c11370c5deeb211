"""A folder for each class becomes a classification track, with its downloads, board, report and errors."""

import pytest

from flawboard_site.datasets.models import Image
from tests.datasets import noise, save
from tests.platform.scenes import UserFactory, api, as_participant, body, hosted, unzipped

FOLDERS = ("crack", "dent", "OK")


@pytest.fixture
def tiles(db, tmp_path):
    for split, size in (("train", 2), ("test", 8)):
        for index, folder in enumerate(FOLDERS):
            for number in range(size):
                save(tmp_path / split / folder / f"{number}.png", noise([index, size, number], 24, 24))
    return hosted(tmp_path, "classification")


def predictions(**taken_for):
    """Each hidden image's true class, or what that class is taken for."""
    rows = ["image,class"]
    for image in Image.objects.filter(split__name="test"):
        folder = image.origin.split("/")[1]
        rows.append(f"{image.name},{taken_for.get(folder, folder)}")
    return "\n".join(rows).encode()


def test_downloads_keep_the_training_classes_and_hide_the_test_classes(tiles):
    participant = as_participant()
    splits = "/api/v1/datasets/cloth/versions/1/splits"
    train = [path for path in unzipped(participant.get(f"{splits}/train/download/")) if path.endswith(".png")]
    assert sorted(train) == sorted(f"train/{folder}/{number}.png" for folder in FOLDERS for number in range(2))
    test = [path for path in unzipped(participant.get(f"{splits}/test/download/")) if path.endswith(".png")]
    assert (len(test), {path.rpartition("/")[0] for path in test}) == (24, {"test"})
    sample = body(participant.get(f"{tiles.at}sample/"))
    tiles.enter(UserFactory(), sample, "sample.csv")
    assert tiles.board()[0]["metrics"]["balanced_accuracy"] == pytest.approx(1 / 3, abs=1e-4)


def test_entries_are_ranked_explained_and_compared(tiles):
    weak = tiles.enter(UserFactory(username="bob"), predictions(crack="dent"), "classes.csv")
    perfect = tiles.enter(UserFactory(username="ada"), predictions(), "classes.csv")
    assert tiles.ranking() == [(1, "ada"), (2, "bob")]
    organizer = api(tiles.organizer)
    report = organizer.get(f"/api/v1/submissions/{weak.pk}/report/").json()
    assert report["confusion"][0]["classes"] == ["crack", "dent", "good"]
    assert report["confusion"][0]["matrix"] == [[0, 4, 0], [0, 4, 0], [0, 0, 4]]
    assert "Confusion" in organizer.get(f"{weak.get_absolute_url()}report/").text
    errors = organizer.get(f"/api/v1/submissions/{weak.pk}/errors/", {"outcome": "wrong_class"}).json()["results"]
    assert [(image["marks"][0]["name"], image["marks"][0]["taken_for"]) for image in errors] == [("crack", "dent")] * 4
    assert "crack, taken for dent" in organizer.get(f"{weak.get_absolute_url()}errors/{errors[0]['index']}/").text
    assert organizer.get(f"{weak.get_absolute_url()}errors/").text.count("crack, taken for dent") == 4
    comparison = organizer.get(f"/api/v1/submissions/{perfect.pk}/compare/", {"other": weak.pk}).json()
    assert comparison["class_metric"] == "recall"
    assert organizer.get(f"{perfect.get_absolute_url()}compare/", {"other": weak.pk}).status_code == 200
