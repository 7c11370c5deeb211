"""Metadata on the site: its import, the slices of reports and comparisons, ranking by the worst, and its secrecy."""

import csv
import io
import zipfile

import pytest

import flawboard
from flawboard_eval.refusals import Refused
from flawboard_site.datasets.models import Image
from tests.addresses import every_address
from tests.datasets import save, write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, api, body, drain, next_version, unzipped

VERSION = "/api/v1/datasets/cloth/versions/1/"
WEAK = "Zanzibar"  # Only hidden images have these two.
OTHER = "<b>Quito"


def write_mill(folder, hidden=128):
    documents = write_coco(folder, {"val": 12, "test": hidden})
    rows = [f"{image['file_name']},L{at % 2},{at}" for at, image in enumerate(documents["val"]["images"])]
    for at, image in enumerate(documents["test"]["images"]):
        rows.append(f"{image['file_name']},{WEAK if at % 2 else OTHER},{7000 + at}")
    save(folder / "metadata.csv", "\n".join(["image,loom,speed", *rows]))
    return documents


@pytest.fixture
def mill(db, tmp_path):
    """Each part has 32 images of each loom."""
    documents = write_mill(tmp_path)
    names = [image["file_name"] for image in documents["test"]["images"]]
    parts = {name: "private" if at % 4 // 2 else "public" for at, name in enumerate(names)}
    return Scene(tmp_path, documents=documents, parts=parts, similarity=2)


def weak_on_one_loom(scene, seed=0):
    weak = set(map(int, Image.objects.filter(metadata__loom=WEAK).values_list("public_id", flat=True)))
    return [row for row in scene.predictions(0.9, seed) if row["image_id"] not in weak or row["image_id"] % 16 == 0]


def test_a_report_names_the_weak_loom_and_leads_to_its_errors(mill, ada, bo):
    entry = mill.enter(ada, weak_on_one_loom(mill))
    rival = mill.enter(bo, mill.predictions(0.9))
    client = api(mill.organizer)
    at = f"/api/v1/submissions/{entry.pk}/"
    report = client.get(f"{at}report/", {"part": "private"}).json()
    assert (list(report["slices"]), report["slice_metric"]) == (["loom", "speed", "brightness"], "vision")
    assert [(value, row["images"], row["worse"]) for value, row in report["slices"]["loom"].items()] == [
        (WEAK, 32, True),
        (OTHER, 32, False),
    ]
    errors = client.get(f"{at}errors/", {"slice": f"loom={WEAK}", "part": "private"}).json()
    shown = Image.objects.filter(name__in=[item["image"]["name"] for item in errors["results"]])
    assert (errors["count"], {image.metadata["loom"] for image in shown}) == (32, {WEAK})

    for tab in ("report", "slices"):
        page = client.get(f"/submissions/{entry.pk}/{tab}/", {"part": "private"}).text
        assert f'errors/?part=private&amp;slice=loom%3D{WEAK}">loom {WEAK}</a>' in page
    assert "&lt;b&gt;Quito" in page
    assert OTHER not in page
    exported = list(csv.DictReader(io.StringIO(client.get(f"{at}report/slices/", {"part": "private"}).text)))
    assert exported[0]["Really worse"] == "yes"
    assert float(exported[0]["AP"]) == report["slices"]["loom"][WEAK]["metrics"]["ap"]

    compared = client.get(f"{at}compare/", {"other": rival.pk, "metric": "recall"}).json()
    looms = [row for row in compared["slices"] if row["column"] == "loom"]
    assert [(row["value"], row["real"]) for row in looms] == [(WEAK, True), (OTHER, False)]
    assert (compared["slice_metric"], looms[1]["difference"]) == ("recall", 0)
    assert (
        f'{WEAK} <span class="badge accent">real'
        in client.get(f"/submissions/{entry.pk}/compare/?other={rival.pk}").text
    )

    images = client.get(f"{VERSION}splits/test/images/", {"slice": f"loom={WEAK}"}).json()
    assert images["count"] == 64
    assert f"Loom {WEAK} (64)" in client.get("/datasets/cloth/versions/1/splits/test/images/").text


def test_a_participant_gets_the_same_slices_from_a_practice_run_and_offline(db, tmp_path, ada):
    scene = Scene(tmp_path / "mill", documents=write_mill(tmp_path / "mill", hidden=8))
    predictions = scene.predictions(0.6, split="val")
    entry = scene.enter(ada, predictions, purpose="practice")
    client = api(ada)
    on_site = client.get(f"/api/v1/submissions/{entry.pk}/report/").json()["slices"]
    download = save(tmp_path / "val.zip", body(client.get(f"{VERSION}splits/val/download/")))
    truth = flawboard.load_truth(download, "box", split="val")
    offline = flawboard.score(truth, predictions, by=list(on_site)).slices
    assert list(on_site) == ["loom", "speed", "brightness"]
    for column, slices in on_site.items():
        assert {value: row["metrics"] for value, row in slices.items()} == {
            value: row.metrics for value, row in offline[column].items()
        }


def everything_read_by(user, names, query):
    """The addresses of those pages, answers and archives that name a hidden image's loom or speed."""
    client = api(user)
    telling = set()
    for address in every_address():
        only_reads = address.method == "GET" and address.name != "preview"  # That makes a participant of an organizer.
        if only_reads and set(address.pattern.pattern.converters) <= set(names):
            response = client.get(address.path(names), query if "compar" in address.name else {})
            content = body(response)
            if zipfile.is_zipfile(io.BytesIO(content)):
                content = b"".join(unzipped(client.get(address.path(names))).values())
            if any(word.encode() in content for word in (WEAK, "Quito", "speed=70")):
                telling.add(address.name)
    return telling


def test_the_metadata_of_hidden_images_is_as_secret_as_their_labels(mill, ada, bo):
    editing.set_up_track(mill.track, None, {"options": {"worst_slice": "loom"}})
    entry = mill.enter(ada, weak_on_one_loom(mill))
    rival = mill.enter(bo)
    names = dict.fromkeys(("challenge", "track", "dataset"), "cloth")
    names |= {"phase": "main", "version": 1, "split": "test", "image": 1, "submission": entry.pk}
    names |= {"table": "slices", "index": 0, "team": entry.team_id}
    query = {"other": rival.pk}
    assert everything_read_by(mill.organizer, names, query) == {
        *("images", "image", "get_image", "report", "slices", "get_report", "export_table"),
        *("errors", "error_image", "compare", "get_comparison"),
    }
    for user in (ada, None):
        assert everything_read_by(user, names, query) == set()
    for guess in (WEAK, "nowhere"):
        for path in (f"{VERSION}splits/test/images/", "/datasets/cloth/versions/1/splits/test/images/1/"):
            assert api(ada).get(path, {"slice": f"loom={guess}"}).status_code == 403
    download = f"{VERSION}splits/test/download/"
    assert "test-metadata.csv" not in unzipped(api(ada).get(download))
    assert WEAK.encode() in unzipped(api(mill.organizer).get(download, {"hidden_labels": True}))["test-metadata.csv"]


def test_a_track_ranks_by_the_worst_loom_and_private_metadata_moves_no_public_figure(mill, ada, bo):
    uneven = mill.enter(ada, weak_on_one_loom(mill))
    even = mill.enter(bo, mill.predictions(0.55))
    assert [row["submission"] for row in mill.board()] == [uneven.pk, even.pk]
    editing.set_up_track(mill.track, None, {"options": {"worst_slice": "loom"}})
    drain()
    board = mill.board()
    assert [(row["submission"], row["tied_with_leader"]) for row in board] == [(even.pk, True), (uneven.pk, False)]
    report = api(mill.organizer).get(f"/api/v1/submissions/{uneven.pk}/report/").json()
    assert board[1]["score"] == round(report["slices"]["loom"][WEAK]["metrics"]["vision"], 4)
    assert board[1]["interval"][0] <= board[1]["score"] < board[1]["interval"][1]
    assert "VISION score, worst loom" in api().get(mill.track.get_absolute_url()).text

    table = mill.folder / "metadata.csv"
    private = {
        origin.removeprefix("test/") for origin in Image.objects.filter(part="private").values_list("origin", flat=True)
    }
    lines = table.read_text().splitlines()
    names = [line.partition(",")[0] for line in lines]
    moved = [line.replace(WEAK, "Lima") if name in private else line for name, line in zip(names, lines, strict=True)]
    save(table, "\n".join(moved))
    version = next_version(mill.dataset, mill.folder, similarity=2)
    assert {(change.kinds, change.detail) for change in version.changes.all()} == {
        ("metadata-changed", f"Metadata: loom from {WEAK} to Lima.")
    }
    editing.set_up_track(mill.track, version, {})
    drain()
    assert mill.board() == board
    slices = api(mill.organizer).get(f"/api/v1/submissions/{uneven.pk}/report/?part=private").json()["slices"]
    assert list(slices["loom"]) == ["Lima", OTHER]

    editing.set_up_track(mill.track, None, {"options": {}})
    drain()
    assert [row["submission"] for row in mill.board()] == [uneven.pk, even.pk]


def test_a_column_that_is_missing_or_too_fine_cannot_rank(db, tmp_path):
    scene = Scene(tmp_path, documents=write_mill(tmp_path, hidden=16))
    for column, cause in {"roll": "no column called “roll”", "loom": "does not have two slices of 30 images"}.items():
        with pytest.raises(Refused, match=cause):
            editing.set_up_track(scene.track, None, {"options": {"worst_slice": column}})


def test_a_version_without_a_table_keeps_the_metadata_of_the_last_one(db, tmp_path):
    scene = Scene(tmp_path, documents=write_mill(tmp_path, hidden=8))
    (tmp_path / "metadata.csv").unlink()

    def values(version):
        return dict(Image.objects.filter(split__version=version).values_list("origin", "metadata"))

    assert values(next_version(scene.dataset, tmp_path)) == values(scene.track.version)
    assert {metadata["loom"] for metadata in values(scene.track.version).values()} == {"L0", "L1", WEAK, OTHER}
    assert not any(values(next_version(scene.dataset, tmp_path, forget_remedies=True)).values())
