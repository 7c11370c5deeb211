"""A site that release 0.1.0 wrote works as it did, whether its folder is opened in place or its backup is restored.

make_format_1.py made the fixture, whose data is synthetic and whose entries are simulated. These tests use only
documented interfaces, so they hold however the code behind those is arranged.
"""

import base64
import hmac
import json
import lzma
import tarfile
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from tests.formats import snapshot
from tests.services import until
from tests.sites import Site

FIXTURE = Path(__file__).with_name("format_1")
RECORD = json.loads((FIXTURE / "record.json").read_text())
ACCOUNTS = RECORD["accounts"]


def unpack(name, folder):
    with tarfile.open(FIXTURE / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=["opened in place", "restored"])
def site(request, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("format-1"), first_start=True, REQUESTS_PER_MINUTE=100_000) as site:
        if request.param == "restored":
            backup = site.folder / "site.tar"
            backup.write_bytes(lzma.decompress((FIXTURE / "backup.tar.xz").read_bytes()))
            site.run("restore", backup)
        else:
            unpack("data-folder.tar.xz", site.data)
        yield site.serve("--workers", 1)


def client_of(site, user):
    return snapshot.FileClient(site.url, ACCOUNTS[user]["token"])


@pytest.fixture(scope="module")
def organizer(site):
    with client_of(site, "organizer") as client:
        yield client


@pytest.fixture(scope="module", autouse=True)
def answers(organizer):
    """Taken once the upgrade has rescored the open phases, and before any test has changed the site."""
    for track in snapshot.tracks_of(organizer):
        assert organizer.rescored(track["name"])["state"] == "idle"
    until(lambda: is_ranked(organizer), what="the rank ranges")
    return snapshot.take_snapshot(organizer)


def is_ranked(organizer):
    return all(
        row["rank_range"]
        for track in snapshot.tracks_of(organizer)
        for phase in track["phases"]
        for part in snapshot.PARTS
        for row in organizer.leaderboard(track["name"], phase=phase["slug"], part=part)
    )


def test_open_phases_get_the_new_scorer_and_published_ones_stay(organizer):
    outdated, published = {}, {}
    for track in snapshot.tracks_of(organizer):
        outdated[track["name"]] = organizer.rescored(track["name"])["outdated"]
        published[track["name"]] = [phase["slug"] for phase in track["phases"] if phase["published_at"]]
    assert outdated == published
    assert any(published.values())


def test_phases_keep_their_quotas_and_those_without_one_get_a_warning(organizer):
    phases = [phase for track in snapshot.tracks_of(organizer) for phase in track["phases"] if phase["state"] == "open"]
    assert {phase["daily_quota"] for phase in phases} == {20, None}
    for phase in phases:
        assert any("no quota" in warning for warning in phase["warnings"]) == (phase["daily_quota"] is None)


def lasting_figures(answer):
    """Without what 0.2.0 corrected or added. The scores stay, and the rules for judging them are new."""
    if not isinstance(answer, dict):
        return answer
    renewed = ("interval", "intervals", "real", "rank_range", "tied_with_leader", "pooled_overkill_at_escape")
    return {key: lasting_figures(value) for key, value in answer.items() if key not in renewed}


def test_stored_intervals_only_widen_and_marks_agree_with_comparisons(answers):
    for name, board in answers["boards"].items():
        for team, row in board.items():
            (low, high), (old_low, old_high) = row["interval"], RECORD["boards"][name][team]["interval"]
            assert low <= old_low <= old_high <= high, name
            if len(board) == 2 and row["rank"] == 2:
                tied = not answers["comparisons"][name][team]["real"]
                assert (row["tied_with_leader"], row["rank_range"]) == (tied, [1 if tied else 2, 2]), name


@pytest.mark.parametrize("subject", ["phases", "boards", "comparisons", "submissions", "images", "downloads"])
def test_site_answers_as_it_did(answers, subject):
    assert RECORD[subject]
    for name, recorded in RECORD[subject].items():
        answer = answers[subject].get(name)
        if subject in ("boards", "comparisons", "submissions"):
            answer, recorded = lasting_figures(answer), lasting_figures(recorded)
        assert answer == recorded, name
    if subject != "downloads":  # A release may offer further layouts.
        assert answers[subject].keys() == RECORD[subject].keys()


def filters_passed(detail):
    """The gallery's filters that an image should pass, going by its labels."""
    for label in detail["shapes"]:
        x, y, width, height = label["box"]
        area = width * height
        inside = min(x, y, detail["image"]["width"] - x - width, detail["image"]["height"] - y - height) > 0
        yield "name", label["name"]
        yield "size", "small" if area < 32**2 else "medium" if area < 96**2 else "large"
        yield "contact", "interior" if inside else "border"


def test_stored_images_are_found_by_the_gallerys_filters_and_counted_in_the_statistics(organizer):
    version = "datasets/fabric/versions/2/"
    images = f"{version}splits/test/images/"
    positions = [image["position"] for image in organizer.every(images)]
    details = [organizer.call("GET", f"{images}{position}/") for position in positions]
    expected = {}
    for detail in details:
        for passed in set(filters_passed(detail)):
            expected.setdefault(passed, []).append(detail["image"]["position"])

    assert {name for name, _ in expected} == {"name", "size", "contact"}
    for (name, value), passing in expected.items():
        assert [image["position"] for image in organizer.every(images, **{name: value})] == passing, value
    statistics = organizer.call("GET", f"{version}statistics/")
    assert statistics["splits"]["test"]["defects"] == sum(len(detail["shapes"]) for detail in details)


def test_doctor_finds_no_fault(site):
    site.run("doctor", "--files")


def send_form(browser, path, **fields):
    browser.get(path).raise_for_status()
    return browser.post(path, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def test_password_logs_in(site):
    with httpx.Client(base_url=site.url, follow_redirects=True, timeout=30) as browser:
        send_form(browser, "/accounts/login/", login="beta-1", password=ACCOUNTS["beta-1"]["password"])

        assert browser.get("/api/v1/me/").json()["username"] == "beta-1"


def two_factor_code(secret):
    """As in RFC 6238. The site takes only the present step's code, so this waits out the end of a step."""
    if (seconds_left := 30 - time.time() % 30) < 3:
        time.sleep(seconds_left)
    digest = hmac.digest(base64.b32decode(secret), int(time.time() // 30).to_bytes(8), "sha1")
    start = digest[-1] & 0xF
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"


def test_second_factor_is_asked_for_and_accepted(site):
    account = ACCOUNTS["alpha-2"]
    with httpx.Client(base_url=site.url, follow_redirects=True, timeout=30) as browser:
        prompt = send_form(browser, "/accounts/login/", login="alpha-2", password=account["password"])
        assert browser.get("/api/v1/me/").status_code == 401

        send_form(browser, prompt.url.path, code=two_factor_code(account["two_factor_secret"]))

        assert browser.get("/api/v1/me/").json()["username"] == "alpha-2"


def test_token_keeps_its_team_and_its_accepted_terms(site):
    with client_of(site, "beta-1") as accepted, client_of(site, "beta-2") as teammate:
        team = accepted.call("GET", "challenges/cup/team/")

        assert (team["name"], sorted(team["members"])) == ("Beta", ["beta-1", "beta-2"])
        assert accepted.call("GET", "datasets/fabric/")["terms_accepted"] is True
        assert teammate.call("GET", "datasets/fabric/")["terms_accepted"] is False


def ends_of(figures):
    return {end for interval in figures["intervals"].values() for end in interval or ()}


@pytest.mark.parametrize("track", ["cup/boxes", "cup/masks", "cup/sorting", "cup/heat"])
def test_stored_file_submitted_again_ties_with_its_entry(site, organizer, track, tmp_path):
    """Old and new entries of one board are compared draw by draw, so they must share their resampling draws."""
    leader = snapshot.leader_of(RECORD["boards"][f"{track}/main/public"])
    stored = RECORD["submissions"][f"{track}/{leader['submission']}"]
    predictions = tmp_path / organizer.call("GET", f"submissions/{leader['submission']}/")["file_name"]
    predictions.write_bytes(organizer.fetch(f"submissions/{leader['submission']}/file/"))

    with client_of(site, "gamma-1") as participant:
        again = participant.submit(track, predictions, phase="main", wait=True)["id"]

    results = organizer.call("GET", f"submissions/{again}/")["results"]
    for part in snapshot.PARTS:
        old, new = stored[part], results[part]
        assert new["score"] == old["score"]
        # An end that lies well inside the metric's range is a percentile of the draws, as it was.
        assert ends_of(new) & ends_of(old) - {0, 1}
        paired = snapshot.comparison(organizer, again, leader["submission"], part)
        assert (paired["difference"], paired["interval"], paired["real"]) == (0, [0, 0], False)
    assert snapshot.board(organizer, track, "main", "public")["Gamma"]["tied_with_leader"] is True


def add_good_images(split_folder, count):
    labels = split_folder / "_annotations.coco.json"
    document = json.loads(labels.read_text())
    width, height = document["images"][0]["width"], document["images"][0]["height"]
    first_id = max(image["id"] for image in document["images"]) + 1
    for image_id in range(first_id, first_id + count):
        name = f"added{image_id}.jpg"  # These sort first, so a deal that went by position would move every image.
        noise = np.random.default_rng(image_id).integers(80, 180, (height, width, 3), np.uint8)
        Image.fromarray(noise).save(split_folder / name, quality=75, optimize=True)
        document["images"].insert(0, {"id": image_id, "file_name": name, "width": width, "height": height})
    labels.write_text(json.dumps(document))


def test_further_version_keeps_splits_parts_and_hidden_ids(organizer, tmp_path):
    source = unpack("fabric-source.tar.xz", tmp_path / "fabric")
    for subset in ("sheeting", "shirting"):
        add_good_images(source / subset / "train", 4)

    # These ratios are not those of the stored versions. They send new images to the hidden split.
    version = organizer.import_dataset("fabric", source, publish=True, ratios=[5, 5, 90])

    assert (version["number"], version["status"]) == (3, "published")
    assert {split["name"] for split in version["splits"]} == {"train", "val", "test"}
    added = {}
    for split in version["splits"]:
        before, after = RECORD["images"][f"fabric/2/{split['name']}"], snapshot.images_of(organizer, version, split)
        assert {name: after.get(name) for name in before} == before
        added[split["name"]] = len(after) - len(before)
    assert sum(added.values()) == 8
    assert added["test"] > 0
