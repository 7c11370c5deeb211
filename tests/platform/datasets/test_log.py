"""A dataset's audit log."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from flawboard_site.challenges.models import Challenge
from flawboard_site.datasets.services import packages
from flawboard_site.events.models import Event
from tests.datasets import corrected, noise, save, write_coco
from tests.platform import editing
from tests.platform.scenes import UserFactory, api, as_participant, drain, next_version

DATASET = "/api/v1/datasets/cloth/"
V1 = f"{DATASET}versions/1/"
V2 = f"{DATASET}versions/2/"
HIDDEN = f"{V1}splits/test/"


class Log:
    """Each call gives the lines since the one before, oldest first."""

    def __init__(self, owner, skipping_the_past=True):
        self.client = api(owner)
        self.seen = 0
        if skipping_the_past:
            self()

    def __call__(self):
        events = self.client.get(f"{DATASET}events/", {"page_size": 500}).json()["results"][::-1]
        new = events[self.seen :]
        self.seen = len(events)
        return list(map(line_of, new))


def line_of(event):
    about = event["details"] | ({"person": event["person"]} if event["person"] else {})
    changes = {change["field"]: (change["old"], change["new"]) for change in event["changes"]}
    return event["actor"], event["kind"], about, changes


@pytest.fixture
def olga(db):
    return UserFactory(username="olga", is_organizer=True, is_superuser=True)


@pytest.fixture
def owner(scene):
    return editing.update(scene.organizer, {"username": "owen"})


@pytest.fixture
def guest(scene):
    """An organizer of another challenge, with which the dataset is shared."""
    challenge = Challenge.objects.create(slug="other", title="Other")
    challenge.datasets.add(scene.dataset)
    user = UserFactory(username="gus")
    challenge.organizers.add(user)
    return user


def test_the_card_is_logged_with_whole_old_and_new_values(olga, ada):
    client = api(olga)
    terms = "Research only. " * 100 + "No resale."
    card = {"slug": "cloth", "licence": "CC0", "owners": ["ada"]}
    assert client.post("/api/v1/datasets/", card, format="json").status_code == 201
    log = Log(olga, skipping_the_past=False)
    assert log() == [
        ("olga", "dataset.created", {}, {"title": ("", "cloth"), "licence": ("", "CC0")}),
        ("olga", "dataset.owner_added", {"person": "olga"}, {}),
        ("olga", "dataset.owner_added", {"person": "ada"}, {}),
    ]

    edit = {"title": "cloth", "licence": "", "terms": terms, "owners": ["olga"]}
    for _ in range(2):
        assert client.patch(DATASET, edit, format="json").status_code == 200

    assert log() == [
        ("olga", "dataset.edited", {}, {"licence": ("CC0", ""), "terms": ("", terms)}),
        ("olga", "dataset.owner_removed", {"person": "ada"}, {}),
    ]


def test_sharing_is_logged_by_name_and_a_refused_edit_leaves_nothing(scene, owner):
    client = api(owner)
    owner.organized.create(slug="second", title="Second")
    log = Log(owner)

    assert client.patch(DATASET, {"title": "New", "challenges": ["second"]}, format="json").status_code == 409
    assert client.patch(DATASET, {"title": "New", "challenges": ["cloth", "x"]}, format="json").status_code == 400
    assert (log(), client.get(DATASET).json()["title"]) == ([], "cloth")

    for slugs in (["cloth", "second"], ["cloth"]):
        assert client.patch(DATASET, {"challenges": slugs}, format="json").json()["challenges"] == slugs
    for slug in ("a", "b"):
        client.post("/api/v1/challenges/second/tracks/", {"slug": slug, "task": "box", "dataset": "cloth"})
    assert log() == [
        ("owen", "dataset.shared", {"challenge": "second"}, {}),
        ("owen", "dataset.unshared", {"challenge": "second"}, {}),
        ("owen", "dataset.shared", {"challenge": "second"}, {}),
    ]


def test_hosting_from_the_shell_is_logged_without_an_actor(scene, owner):
    assert Log(owner, skipping_the_past=False)() == [
        (None, "version.import_started", {"version": "1", "source": "cloth"}, {}),
        (None, "version.import_ended", {"version": "1", "status": "ready"}, {}),
        (None, "version.published", {"version": "1"}, {}),
        (None, "dataset.owner_added", {"person": "owen"}, {}),
        (None, "dataset.shared", {"challenge": "cloth"}, {}),
    ]


def test_a_drafts_way_is_logged_and_its_successor_starts_with_a_clean_log(olga, tmp_path):
    def post(address, **values):
        assert client.post(address, values, format="json").status_code < 300
        drain()

    client = api(olga)
    write_coco(tmp_path / "rolls")
    save(tmp_path / "rolls/oddments/a.png", noise(1))
    post("/api/v1/datasets/", slug="cloth")
    log = Log(olga)
    first = {"version": "1"}

    post(f"{DATASET}versions/", path=str(tmp_path / "absent"))
    assert "Import a version" in client.get(V1.removeprefix("/api/v1")).text.partition('id="log"')[2]
    client.delete(V1)
    assert log() == [
        ("olga", "version.import_started", first | {"source": "absent"}, {}),
        (None, "version.import_ended", first | {"status": "failed"}, {}),
        ("olga", "version.discarded", first, {}),
    ]

    post(f"{DATASET}versions/", path=str(tmp_path / "rolls"), plan={"hide": ["val", "test"], "open": False})
    client.patch(V1, {"hide": [], "seed": 0}, format="json")
    drain()
    post(f"{V1}remedy/", check="unexplained-picture", remedy="exclude")
    post(f"{V1}layout/", layout_file="")
    post(f"{V1}publish/")

    finding = {"finding": "Pictures that no rule of the layout explains"}
    lines = log()
    assert lines == [
        ("olga", "version.import_started", first | {"source": "rolls"}, {"hide": ("", "val, test")}),
        (None, "version.import_ended", first | {"status": "blocked"}, {}),
        ("olga", "version.options_changed", first, {"hide": ("val, test", ""), "seed": ("", "0")}),
        (None, "version.import_ended", first | {"status": "blocked"}, {}),
        ("olga", "version.remedy_chosen", first | finding, {"remedies[unexplained-picture]": ("", "exclude")}),
        (None, "version.import_ended", first | {"status": "ready"}, {}),
        ("olga", "version.layout_edited", first, {"layout_file": ("", "\n")}),
        (None, "version.import_ended", first | {"status": "ready"}, {}),
        ("olga", "version.published", first, {}),
    ]
    assert "<dt>Remedies: unexplained-picture</dt>" in client.get("/datasets/cloth/events/").text
    assert list(map(line_of, client.get(f"{V1}audit/").json()["log"])) == lines


def test_withdrawing_and_releasing_are_logged_once_each(scene, owner):
    client = api(owner)
    log = Log(owner)
    for action in ("withdraw", "withdraw", "reinstate", "reinstate"):
        client.post(f"{V1}{action}/")
    in_challenge = [(event.actor, event.action, event.details) for event in scene.challenge.events.all()[:2]]
    scene.set(published_at=scene.dataset.created_at)
    for _ in range(2):
        assert client.post(f"{scene.at}phases/main/release/").status_code == 200
    client.get(f"{HIDDEN}download/?hidden_labels=true")  # They are no secret any more.

    assert log() == [
        ("owen", "version.withdrawn", {"version": "1"}, {}),
        ("owen", "version.reinstated", {"version": "1"}, {}),
        ("owen", "labels.released", {"version": "1", "split": "test"}, {}),
    ]
    assert in_challenge == [
        (owner, f"{verb} a dataset version", {"dataset": "cloth", "version": "1"}) for verb in ("Reinstate", "Withdraw")
    ]


def test_every_download_of_hidden_labels_is_logged_and_no_other(scene, owner, guest, monkeypatch):
    client = api(guest)
    log = Log(owner)
    with_labels = f"{HIDDEN}download/?hidden_labels=true"
    about = {"version": "1", "split": "test", "file": "cloth-v1-test-coco.zip"}

    assert as_participant().get(with_labels).status_code == 403
    for address in (f"{HIDDEN}download/", f"{V1}splits/train/download/?hidden_labels=true", f"{V1}croissant/"):
        assert client.get(address).status_code == 200
    assert api(owner).get(f"{HIDDEN}preview/").status_code == 200
    monkeypatch.setattr(packages, "AT_ONCE_IMAGES", 0)
    assert client.get(with_labels).status_code == 202
    drain()
    assert client.head(with_labels).status_code == 200
    assert log() == []

    assert client.get(with_labels).status_code == 200
    assert client.get(with_labels, headers={"Range": "bytes=1-"}).status_code == 206
    assert client.get(with_labels.removeprefix("/api/v1"), follow=True).status_code == 200
    assert log() == [("gus", "labels.downloaded", about, {})] * 3


def test_the_list_of_changes_counts_for_the_hidden_splits_that_it_tells_of(scene, owner, guest):
    corrected(scene.folder / "test", scene.documents["test"])
    next_version(scene.dataset, scene.folder)
    client = api(guest)
    log = Log(owner)

    client.get(f"{V2}changes/export/?kind=added")
    assert client.head(f"{V2}changes/export/").status_code == 200
    assert log() == []
    client.get(f"{V2}changes/export/")
    client.get(f"{V2}changes/?kind=removed")

    export = {"split": "test", "file": "cloth-v2-changes.csv"}
    assert log() == [
        ("gus", "labels.downloaded", export | {"version": "1"}, {}),
        ("gus", "labels.downloaded", export | {"version": "2"}, {}),
        ("gus", "labels.viewed", {"version": "1", "split": "test", "in": "the list of changes"}, {}),
    ]


def test_looking_at_hidden_labels_is_logged_once_an_hour(scene, owner, guest):
    client = api(guest)
    participant = as_participant()
    log = Log(owner)
    page = HIDDEN.removeprefix("/api/v1")
    telling = [f"{HIDDEN}images/1/", f"{HIDDEN}images/1/mask/", f"{HIDDEN}images/?state=good"]
    telling += [f"{page}images/", f"{page}images/1/"]

    for address in (f"{HIDDEN}images/", f"{HIDDEN}images/1/visible/", f"{V1}splits/train/images/1/"):
        assert client.get(address).status_code == 200
    for address in telling:
        participant.get(address)
    assert log() == []

    for address in telling:
        Event.objects.update(created_at=F("created_at") - timedelta(minutes=61))
        assert [client.get(address).status_code for _ in range(2)] == [200, 200]
        assert log() == [("gus", "labels.viewed", {"version": "1", "split": "test", "in": "the gallery"}, {})], address


def test_the_pages_that_explain_scores_count_as_looking_at_hidden_labels(scene, owner, ada, bo):
    first = scene.enter(ada, scene.predictions(0.7))
    second = scene.enter(bo, scene.predictions(0.5, seed=1))
    entry = f"/submissions/{first.pk}/"
    places = {
        f"{entry}report/": "the reports of entries",
        f"{entry}errors/": "the reports of entries",
        f"{entry}compare/?other={second.pk}": "the comparisons of entries",
        "/challenges/cloth/tracks/cloth/suspects/": "the suspect labels",
    }
    log = Log(owner)
    assert api(ada).get(f"/api/v1{entry}compare/?other={second.pk}").status_code == 200
    assert log() == []

    for page, place in places.items():
        for address in (page, f"/api/v1{page}"):
            Event.objects.update(created_at=F("created_at") - timedelta(minutes=61))
            assert api(owner).get(address).status_code == 200
            assert log() == [("owen", "labels.viewed", {"version": "1", "split": "test", "in": place}, {})], address


def test_only_owners_read_who_got_the_labels(scene, owner, guest):
    def kinds(user):
        return [event["kind"] for event in api(user).get(f"{V1}audit/").json()["log"]]

    api(owner).get(f"{HIDDEN}download/?hidden_labels=true")

    assert kinds(guest) == ["version.import_started", "version.import_ended", "version.published"]
    assert kinds(owner) == [*kinds(guest), "labels.downloaded"]
    for address in (f"{DATASET}events/", "/datasets/cloth/events/"):
        assert api(guest).get(address).status_code == 403
    version_page = V1.removeprefix("/api/v1")
    assert ["Download hidden labels" in api(user).get(version_page).text for user in (owner, guest)] == [True, False]


def test_the_page_keeps_text_as_text_and_costs_the_same_however_long_the_log_is(scene, owner):
    client = api(owner)
    costs = []
    for edits in (1, 20):
        for number in range(edits):
            client.patch(DATASET, {"credit": f"<b>{number}</b>"}, format="json")
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/datasets/cloth/events/").text
        costs.append(len(queries))
    assert "<ins>&lt;b&gt;19&lt;/b&gt;</ins>" in page
    assert costs[0] == costs[1]
