"""The decision report on the site: the line, thresholds, the page, its files and each vendor's copy."""

import base64
import io
import zipfile

import pytest
import yaml
from PIL import Image as Pillow

from flawboard_site.datasets.models import Split
from flawboard_site.files.places import path_of
from flawboard_site.submissions.models import Submission
from tests.datasets import annotation
from tests.platform.decisions.mill import LINE, WEAK, sealed_mill
from tests.platform.scenes import api

PAGE = "/challenges/cloth/tracks/cloth/decision/"


@pytest.fixture
def mill(db, tmp_path):
    return sealed_mill(tmp_path)


def text_of(response):
    assert response.status_code == 200, response.content
    if not response.content.startswith(b"PK"):
        return response.content.decode()
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def test_the_report_judges_the_private_part_and_follows_what_is_moved(mill, monkeypatch):
    monkeypatch.delattr(Pillow, "open")  # No web process decodes an image for it.
    report = mill.client.get(f"{mill.at}decision/").json()
    sharp, blind = report["entries"]
    assert (report["judged_on"], report["defective"], report["good"]) == ("the private part", 32, 16)
    assert (sharp["threshold_source"], blind["threshold_source"]) == (
        "chosen on the public part",
        "declared by the entry",
    )
    assert report["recommendation"]["entry"] == mill.sharp.pk
    on_board = mill.blind.evaluations.get(part="private").metrics
    assert (blind["escape_rate"]["value"], blind["acceptance"]["verdict"]) == (on_board["escape_rate"], "fails")
    assert [(spot["value"], spot["escapes"]["count"]) for spot in blind["slices"] if spot["more_escapes"]] == [
        (WEAK, 16)
    ]

    moved = {"entries": mill.sharp.pk, "thresholds": f"{mill.sharp.pk}:0.1", "share": "10%"}
    (tried,) = mill.client.get(f"{mill.at}decision/", moved).json()["entries"]
    assert (tried["threshold_source"], tried["cost"]["per_quantity"]["value"]) == ("moved by hand", pytest.approx(360))
    page = mill.client.get(PAGE, {"entry": mill.sharp.pk, f"threshold-{mill.sharp.pk}": "0.1", "percent": "10"}).text
    assert "<strong>360</strong>" in page
    assert f"thresholds={mill.sharp.pk}%3A0.1&amp;share=10%25" in page
    assert text_of(mill.client.get(f"{mill.at}decision/download/")).count("data:image/jpeg") == 6
    assert [event.details["in"] for event in mill.dataset.events.all() if "in" in event.details] == [
        "the decision report"
    ]

    for query, cause in (
        ({"entries": "999"}, "no scored predictions or model #999"),
        ({"entries": "a"}, "integer"),
        ({"entries": "1,2,3,4,5,6,7,8,9"}, "1 to 8 entries"),
        ({"thresholds": "999:1"}, "#999, which is not compared"),
        ({"thresholds": f"{mill.sharp.pk}:nan"}, "number"),
        ({"share": "1"}, "Write a share as"),
    ):
        assert cause in mill.client.get(f"{mill.at}decision/", query).json()["error"]["message"]
    assert "Write a share as" in mill.client.get(PAGE, {"percent": "100"}).text


def test_a_vendors_copy_holds_only_what_the_organizer_hands_over(mill):
    images = mill.phase.split.images.all()
    thumbnails = [base64.b64encode(path_of(image.thumbnail_id).read_bytes()).decode() for image in images]
    Submission.objects.update(latency_p95_ms=123.456, hardware="A processor")
    secrets = {
        "rival": ["Rivalco", f"#{mill.sharp.pk}<", "Choose "],
        "metadata": [WEAK],
        "names": [image.name for image in images],
        "pictures": thumbnails,
        "origins": [image.origin.rpartition("/")[2] for image in images],
        "latency": ["123.456", "123 ms"],
        "scores": ['data-points="', 'name="Thresholds"'],
    }
    address = f"/api/v1/submissions/{mill.blind.pk}/vendor-copy/"

    def told(address, **query):
        text = "".join(text_of(mill.client.get(address, query | {"format": format})) for format in ("html", "xlsx"))
        return {kind for kind, values in secrets.items() if any(value in text for value in values)}

    assert told(f"{mill.at}decision/download/") == set(secrets) - {"origins"}, "The search must be able to succeed."
    assert "Choose to hand over the figures" in mill.client.get(address).json()["error"]["message"]
    assert told(address, figures=True) == set()
    assert told(address, figures=True, breakdowns=True) == {"metadata"}
    assert told(address, figures=True, pictures=True) == {"names", "pictures"}
    logged = mill.challenge.events.first()
    assert (logged.actor, logged.details["team"], logged.details["with"]) == (
        mill.organizer,
        "ada",
        "figures, pictures",
    )
    assert api(mill.blind.author).get(address, {"figures": True}).status_code == 403

    Split.objects.filter(name="test").update(withheld=True)
    assert mill.client.get(address, {"figures": True, "pictures": True}).json()["error"]["code"] == "withheld"
    assert told(address, figures=True, breakdowns=True) == {"metadata"}
    assert "disabled" in mill.client.get(f"/submissions/{mill.blind.pk}/vendor-copy/").text


def test_a_threshold_of_a_models_making_is_rounded_in_its_copy(scene, ada):
    """A model can write what it has seen into the digits of its scores."""
    found = [row | {"score": 0.87654322} for row in scene.predictions()]
    good = scene.phase.split.images.filter(defective=False).values_list("public_id", flat=True)
    entry = scene.enter(ada, found + [annotation(int(id), 1, [1, 1, 9, 9], score=0.8765432) for id in good])
    client = api(scene.organizer)
    client.put(f"{scene.at}line/", LINE, format="json")
    Split.objects.filter(name="test").update(withheld=True)
    assert "0.87654321" in client.get(f"{scene.at}decision/download/").text
    copy = client.get(f"/api/v1/submissions/{entry.pk}/vendor-copy/", {"figures": True}).text
    assert ("0.876" in copy, "At 0.88, chosen on the public part" in copy) == (False, True)


def test_a_declared_threshold_is_fixed_once_the_phase_has_closed(scene, ada):
    address = f"/api/v1/submissions/{scene.enter(ada, about={'threshold': 0.3}).pk}/"
    assert api(ada).patch(address, {"threshold": -2}).json()["threshold"] == -2
    scene.set(closes_at="2020-01-01T00:00Z")
    assert api(ada).patch(address, {"threshold": 0.4}).json()["error"]["code"] == "phase_closed"
    assert api(ada).patch(address, {"threshold": -2, "method": "Net"}).json()["method"] == "Net"


def test_the_line_is_described_by_form_api_and_file_alike(scene):
    client = api(scene.organizer)
    form = "/challenges/cloth/tracks/cloth/line/"
    assert "Describe the line" in client.get(PAGE).text
    assert client.post(form, LINE | {"class_costs": "hole = 200", "images_per_part": ""}).url == PAGE
    assert "Nothing to compare yet" in client.get(PAGE).text
    assert 'value="25%"' in client.get(form).text
    described = client.get(f"{scene.at}line/").json()
    assert (described["defect_share"], described["class_costs"]) == (0.02, {"hole": 200})
    assert client.put(f"{scene.at}line/", described, format="json").json() == described

    for change, cause in (
        ({"images_per_part": 1}, "either the images per part or"),
        ({"class_costs": {"holes": 1}}, "the classes are: hole, stain"),
        ({"defect_share": 2}, "Write a share as 0.02 or as 2%"),
        ({"images_per_metre": None, "images_per_part": 2, "part_column": "serial"}, "no column called “serial”"),
    ):
        assert cause in client.put(f"{scene.at}line/", LINE | change, format="json").json()["error"]["message"]

    exported = yaml.safe_load(client.get("/api/v1/challenges/cloth/configuration/").content)
    exported["tracks"][0]["line"]["speed"] = 45
    assert client.post("/api/v1/challenges/apply/", {"yaml": yaml.safe_dump(exported)}).status_code == 200
    assert client.get(f"{scene.at}line/").json() == described | {"speed": 45}
    changes = scene.challenge.events.filter(kind="track.line_described").values_list("changes", flat=True)
    assert (len(changes), changes[0]) == (2, [{"field": "speed", "old": "30.0", "new": "45.0"}])
