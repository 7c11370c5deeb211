"""An owner's way from a folder to a second version, through the command line alone."""

import csv
import io
import json
import re

import pytest

from tests.datasets import corrected, noise, results, save, write_coco


@pytest.fixture
def site(empty_site):
    site = empty_site
    site.token = site.add_user("olga", "--organizer")
    return site


def dataset(site, *arguments, **options):
    return site.run("dataset", *arguments, token=site.token, **options)


def test_a_blocked_import_prints_the_roles_and_its_folders_are_settled_one_by_one(site):
    write_coco(site.folder / "cloth")
    for seed, folder in enumerate(("oddments", "sundries")):
        save(site.folder / "cloth" / folder / "a.png", noise(seed))

    hosted = site.run("host", "cloth", "--task", "box", "--name", "hosted", status=1)
    uploaded = dataset(site, "import", "cloth", "cloth", status=1)

    for refused in (hosted, uploaded):
        assert re.search(r"oddments +unexplained +1 +a\.png", refused.stderr)
        assert re.search(r"test +photos +24 ", refused.stderr)
    dataset(site, "revise", "cloth", 1, "--role", "oddments=leave-out", status=1)
    assert "Version 1 is ready" in dataset(site, "revise", "cloth", 1, "--role", "sundries=leave-out").stdout
    assert "sundries/" in dataset(site, "layout", "cloth", 1).stdout


def test_preview_changes_and_withdrawal(site):
    folder = site.folder / "tiles"
    for number in range(10):
        save(folder / "test" / ("good", "cut")[number % 2] / f"{number}.png", noise(number))
    dataset(site, "import", "tiles", folder, "--exclude", "test/good/8.png")
    dataset(site, "preview", "tiles", 1, "sample")
    assert sorted(path.name for path in site.folder.glob("sample/test/*")) == [f"{id}.png" for id in range(11, 20)]
    dataset(site, "publish", "tiles", 1)
    (folder / "test/good/0.png").rename(folder / "test/cut/0.png")

    second = dataset(site, "import", "tiles", folder, "--publish")

    assert "Images excluded by name: 1. Left out. Inherited from the version before." in second.stderr
    assert "Since the version before: 1 relabelled." in second.stdout
    assert dataset(site, "changes", "tiles", 2).stdout == "test/cut/0.png  Labels: from defect-free to cut.\n"
    (row,) = csv.DictReader(io.StringIO(dataset(site, "changes", "tiles", 2, "--csv").stdout))
    assert (row["change"], row["path_before"]) == ("relabelled", "test/good/0.png")
    with site.client(site.token) as client:
        for command, withdrawn in (("withdraw", True), ("reinstate", False)):
            dataset(site, command, "tiles", 1)
            assert bool(client.call("GET", "datasets/tiles/versions/1/")["withdrawn_at"]) == withdrawn
    log = re.sub(r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d UTC  ", "", dataset(site, "log", "tiles").stdout)
    assert log.startswith("olga  Reinstate a dataset version\n    version: 1\nolga  Withdraw a dataset version\n")
    assert "    exclude: (none) → test/good/8.png\n" in log


def test_an_older_version_is_downloaded_and_the_dataset_deleted(site, monkeypatch):
    documents = write_coco(site.folder / "cloth", {"train": 3, "test": 12})
    dataset(site, "import", "cloth", "cloth", "--publish")
    corrected(site.folder / "cloth/train", documents["train"])
    dataset(site, "import", "cloth", "cloth", "--publish")

    dataset(site, "download", "cloth", 1, "old", "--split", "train")
    assert len(list(site.folder.glob("old/train/*.png"))) == 3

    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    dataset(site, "delete", "cloth", status=1)
    assert dataset(site, "delete", "cloth", "--yes").stdout == "cloth is deleted.\n"
    assert "There is no dataset" in dataset(site, "log", "cloth", status=1).stderr


def test_metadata_that_comes_apart_gives_slices_and_decides_what_is_held_out(site):
    document = write_coco(site.folder / "cloth", {"train": 24})["train"]
    rows = [f"{image['file_name']};{at % 4}" for at, image in enumerate(document["images"])]
    save(site.folder / "looms.csv", "\n".join(["Image;Loom", *rows]))
    apart = ("--metadata", "looms.csv")

    predictions = save(site.folder / "predictions.json", results(document, 0.7))
    scoring = ("score", "cloth", predictions, "--task", "box", "--by", "Loom")
    printed = json.loads(site.run(*scoring, *apart, "--json").stdout)["slices"]
    assert {value: row["images"] for value, row in printed["Loom"].items()} == dict.fromkeys("0123", 6)
    assert (
        f"{printed['Loom']['2']['metrics']['vision']:.4f}" in site.run(*scoring, *apart, "--html", "report.html").stdout
    )
    assert 'data-column="Loom"' in (site.folder / "report.html").read_text()
    assert "There is no column called “Loom”" in site.run(*scoring, status=1).stderr

    options = (*apart, "--hold-out", "loom=2,3", "--similarity", 2)
    assert re.search(r"metadata +1 +looms.csv +\(Its columns are: loom", site.run("audit", "cloth", *options).stdout)
    assert re.search(r"test +12 +hidden", dataset(site, "import", "cloth", "cloth", *options).stdout)
    assert re.search(r"test +12 +hidden", site.run("host", "cloth", "--task", "box", "--name", "mill", *options).stdout)


def test_a_version_from_labels_alone_and_one_with_added_images(site):
    document = write_coco(site.folder / "cloth")["test"]
    save(site.folder / "labels.json", document | {"annotations": document["annotations"][1:]})
    write_coco(site.folder / "march", {"test": 3}, seed=5)
    assert "no version to build on" in dataset(site, "import", "cloth", "march", "--add", status=1).stderr
    dataset(site, "import", "cloth", "cloth", "--publish")

    relabelled = dataset(site, "import", "cloth", "labels.json", "--labels-only", "--publish")
    assert "Since the version before: 1 relabelled." in relabelled.stdout
    assert "Since the version before: 3 added." in dataset(site, "import", "cloth", "march", "--add").stdout
