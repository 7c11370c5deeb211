"""The defaults that keep hidden labels and images hidden, and what organizers are told about them."""

import math
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks import readout
from flawboard_site.challenges import exposure
from flawboard_site.datasets.models import Split
from flawboard_site.operations import hosting
from tests.datasets import write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, api, as_participant, next_version

SPLITS = "/api/v1/datasets/cloth/versions/1/splits/"
MANAGE, BOARD = "/challenges/cloth/manage/", "/challenges/cloth/tracks/cloth/"


def warnings(scene, user):
    return api(user).get(scene.at).json()["phases"][0]["warnings"]


@pytest.mark.parametrize(
    ("given", "quota"),
    [
        ({}, 5),
        ({"daily_quota": None}, None),
        ({"daily_quota": 9}, 9),
        ({"total_quota": 9}, 5),
        ({"split": "val"}, None),
    ],
)
def test_a_new_phase_on_a_hidden_split_gets_a_quota_unless_it_is_turned_off(scene, given, quota):
    made = api(scene.organizer).post(f"{scene.at}phases/", {"slug": "more", **given}, format="json")
    assert made.json()["daily_quota"] == quota


def test_a_phase_that_moves_to_a_hidden_split_gets_the_quota_too(scene):
    api(scene.organizer).post(f"{scene.at}phases/", {"slug": "more", "split": "val"}, format="json")
    moved = api(scene.organizer).patch(f"{scene.at}phases/more/", {"split": "test"}, format="json")
    assert moved.json()["daily_quota"] == 5


def test_host_names_another_challenge_that_hands_out_the_same_images(scene):
    settings = hosting.HostedTrack(slug="quiet", task="box")
    track = hosting.open_track(scene.track.version, "quiet", settings, None)
    assert "The public challenge cloth uses this dataset too" in hosting.who_sees_what(track.phases.get())[-1]


def test_a_file_gives_new_phases_the_quota_and_leaves_existing_ones_as_they_are(scene):
    file = "slug: cloth\ntracks: [{slug: cloth, task: box, dataset: cloth, phases: [{slug: main}, {slug: more}]}]"
    (track,) = api(scene.organizer).post("/api/v1/challenges/apply/", {"yaml": file}).json()["tracks"]
    assert [phase["daily_quota"] for phase in track["phases"]] == [None, 5]


def test_organizers_are_told_of_a_missing_quota_and_of_a_small_public_part(scene, ada):
    assert "It has no quota" in api(scene.organizer).get(MANAGE).text
    scene.set(daily_quota=2)
    (warning,) = warnings(scene, scene.organizer)
    assert re.search("only 12 images.* about 3 entries, which the quota allows in 2 days", warning)
    assert warning in api(scene.organizer).get(MANAGE).text
    assert warnings(scene, ada) == []
    scene.set(total_quota=2)
    assert warnings(scene, scene.organizer) == []


def test_the_warning_rests_on_the_rate_that_the_simulation_measures():
    assert (readout.DAILY_QUOTA, readout.entries_to_read_out(100, seed=0)) == (
        exposure.DEFAULT_DAILY_QUOTA,
        pytest.approx(math.ceil(100 / exposure.LABELS_PER_ENTRY), rel=0.15),
    )


@pytest.mark.parametrize(("ring", "shown"), [({}, []), ({"Ring": 4}, ["Cable"])], ids=["implied", "among others"])
def test_teams_get_their_overall_score_but_none_that_rests_on_under_30_hidden_images(db, tmp_path, ada, ring, shown):
    sizes = {"Cable": 60, "Wood": 58} | ring
    documents = {name: write_coco(tmp_path / name, {"test": size}, size) for name, size in sizes.items()}
    scene = Scene(tmp_path, documents=documents["Wood"])
    public = scene.phase.split.images.filter(part="public")
    assert [public.filter(subset=name).count() for name in ("Cable", "Wood")] == [30, 29]
    entry = scene.enter(ada)

    def seen(user):
        figures = api(user).get(f"/api/v1/submissions/{entry.pk}/").json()["results"]["public"]
        routes = (f"{scene.at}leaderboard/", f"{scene.at}leaderboard/export/", BOARD)
        statuses = {api(user).get(route, {"subset": "Wood"}).status_code for route in routes}
        return figures["score"], sorted(figures["subsets"]), statuses, 'value="Wood"' in api(user).get(BOARD).text

    score = pytest.approx(1 / len(sizes), abs=1e-4)
    assert seen(ada) == (score, shown, {403}, False)
    assert api(ada).get(f"{scene.at}leaderboard/", {"subset": "Cable"}).status_code == (200 if shown else 403)
    assert seen(scene.organizer) == (score, sorted(sizes), {200}, True)
    Split.objects.update(released=True)
    assert seen(ada) == seen(scene.organizer)


def statuses(client, split="test"):
    routes = ("download/", "images/", "images/1/", "images/1/thumbnail/", "images/1/visible/")
    answers = [client.get(f"{SPLITS}{split}/{route}") for route in routes]
    return {answer.json()["error"]["code"] if answer.status_code != 200 else 200 for answer in answers}


def test_hidden_images_are_for_participants_once_a_phase_on_them_has_opened(scene, ada):
    clients = [api(), api(ada), as_participant(), api(scene.organizer)]
    assert list(map(statuses, clients)) == [{"not_authenticated"}, {"not_registered"}, {200}, {200}]
    assert statuses(api(), "val") == {200}
    scene.set(opens_at=timezone.now() + timedelta(days=1))
    assert list(map(statuses, clients)) == [*[{"not_open_yet"}] * 3, {200}]
    assert "Once a phase on it has opened" in clients[2].get(f"{BOARD}data/").text
    assert "splits/test/" not in clients[2].get("/api/v1/datasets/cloth/versions/1/croissant/").text
    scene.track.phases.all().delete()
    assert statuses(clients[2]) == {"not_open_yet"}
    Split.objects.update(released=True)
    assert statuses(api()) == {200}


def test_a_registration_that_waits_or_was_declined_gives_no_hidden_images(scene):
    editing.update(scene.challenge, {"needs_approval": True})
    client = as_participant()
    for status, expected in (("pending", "not_registered"), ("approved", 200), ("rejected", "not_registered")):
        scene.challenge.registrations.update(status=status)
        assert statuses(client) == {expected}


def test_the_form_the_board_and_manage_say_when_labels_are_open(scene):
    boss = api(scene.organizer)

    def offered():
        return re.findall(r"<option[^>]*>(\w+ \(.*?\))</option>", boss.get(f"{BOARD}phases/new/").text)

    def notice(phase):
        text = api().get(f"{scene.at}leaderboard/", {"phase": phase}).json()["open_labels"]
        page = api().get(BOARD, {"phase": phase}).text
        assert (text in page, 'id="open-labels"' in page) == (True, bool(text))
        return text

    editing.save_phase(scene.track, None, {"slug": "warm-up", "split": "val"})
    assert (offered()[0], notice("main")) == ("test (hidden)", "")
    assert "val (labels are open: teams can download them)" in offered()
    assert notice("warm-up") == "The labels of the val split are open: every team can download them."
    assert "use this board for a warm-up only" in boss.get(MANAGE).text
    editing.publish(scene.phase)
    boss.post(f"{scene.at}phases/main/release/")
    editing.save_phase(scene.track, None, {"slug": "after"})
    assert offered()[0] == "test (labels are open: they were released)"
    assert "have been released" in notice("after")
    editing.set_up_track(scene.track, next_version(scene.dataset, scene.folder), {})
    assert offered()[0] == "test (labels are open in another version)"
    assert "open labels in another version" in notice("after")


def digest_on(page):
    return re.search(r'name="digest" value="(\w+)"', page.text)[1]


def test_terms_that_changed_while_their_form_was_open_are_not_recorded_as_accepted(scene, ada):
    client, form = api(ada), "/datasets/cloth/accept-terms/"
    editing.update(scene.dataset, {"terms": "Research only."})
    read = digest_on(client.get(form))

    editing.update(scene.dataset, {"terms": "Pay us."})
    again = client.post(form, {"digest": read})

    assert (again.status_code, "Pay us." in again.text, ada.acceptances.count()) == (409, True, 0)
    assert client.post(f"/api/v1{form}", {"digest": read}).json()["error"]["code"] == "text_changed"
    client.post(form, {"digest": digest_on(again)})
    assert ada.acceptances.get().terms == "Pay us."
