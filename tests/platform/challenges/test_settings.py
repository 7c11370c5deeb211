"""Setting up challenges, tracks and phases."""

import json
import re
from datetime import UTC, datetime

import pytest

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.datasets.models import Split
from flawboard_site.operations import hosting
from flawboard_site.web.errors import Denied
from tests.addresses import every_address
from tests.datasets import noise, save
from tests.platform import editing
from tests.platform.scenes import Scene, api, drain, host


@pytest.mark.parametrize(("zone", "shown"), [("Europe/Berlin", "2099-10-25T02:30"), ("Etc/GMT+12", "2099-10-24T13:30")])
def test_saving_a_form_never_shifts_a_time(scene, zone, shown):
    instant = datetime(2099, 10, 25, 1, 30, 59, 999, UTC)  # Berlin's second half past two of that night.
    scene.set(closes_at=instant)
    browser, address = api(scene.organizer), "/challenges/cloth/tracks/cloth/phases/main/edit/"
    browser.cookies["zone"] = zone
    fields = dict(re.findall(r'name="([\w.]+)" value="([^"]*)"', browser.get(address).text))
    assert fields["closes_at"] == shown
    browser.cookies["zone"] = "Asia/Tokyo"  # Changed in another tab meanwhile.
    assert browser.post(address, fields).status_code == 302
    assert scene.phase.closes_at == instant
    browser.post(address, fields | {"closes_at": "2099-12-01T00:00"})
    assert scene.phase.closes_at == {"Europe/Berlin": datetime(2099, 11, 30, 23, tzinfo=UTC)}.get(
        zone, datetime(2099, 12, 1, 12, tzinfo=UTC)
    )


def test_what_is_missing_is_named_alike_whether_it_is_absent_or_hidden(scene):
    def message(address):
        return api().get(address).json()["error"]["message"]

    assert message(f"{scene.at}leaderboard/?phase=last") == "There is no phase “last”. This track has: main."
    editing.update(scene.challenge, {"visibility": "draft"})
    assert message(scene.at) == "There is no challenge “cloth”, or none that you may see."
    assert message(scene.at.replace("cloth", "felt")) == "There is no challenge “felt”, or none that you may see."


def test_every_organizer_action_has_a_page_as_well():
    writes = [address for address in every_address() if address.action and address.method != "GET"]
    in_api = {address.name for address in writes if address.in_api and address.action.allow.__name__ == "organizer"}
    assert len(in_api) > 20
    assert in_api <= {address.action.name for address in writes if not address.in_api}


def test_the_key_of_a_scoring_config_is_the_one_that_stored_boards_have(monkeypatch):
    """The hash is release 0.1.0's for these settings."""
    monkeypatch.setattr("flawboard_site.challenges.scoring_config.SCORER_VERSION", 1)
    options = {"iou_thresholds": [0.05, 0.5], "class_agnostic": True, "cap": 7}
    config = ScoringConfig(Split(truth_hash="a" * 64), "box", "ap50", options)
    assert config.key == "ff49ad93c8d8f78a2dedddef038a17e90899750ede1183acadb193fc7ad7cdb0"


def test_options_keep_their_types_while_a_switch_waits_and_after_it(scene, ada):
    scene.enter(ada)
    options = {"score_threshold": 1, "cap": 7, "class_agnostic": True, "iou_thresholds": [1]}
    stored = '{"cap": 7, "class_agnostic": true, "iou_thresholds": [1.0], "score_threshold": 1.0}'
    api(scene.organizer).patch(scene.at, {"options": options}, format="json")
    assert json.dumps(Track.objects.get().target.options, sort_keys=True) == stored
    drain()
    track = Track.objects.get()
    assert (json.dumps(track.options, sort_keys=True), track.pending) == (stored, None)
    assert scene.phase.scoring_key == ScoringConfig.of(track, scene.phase.split).key


def test_a_slug_is_required_free_in_any_letter_case_and_fixed(scene):
    boss = api(scene.organizer)
    for address in ("/api/v1/challenges/", "/api/v1/challenges/cloth/pages/", f"{scene.at}phases/"):
        assert boss.post(address, {"title": "No slug"}).json()["error"]["fields"] == {
            "slug": ["This field is required."]
        }
        statuses = [boss.post(address, {"slug": slug}).status_code for slug in ("new", "cup", "CUP")]
        assert statuses == [409, 201, 409]
        statuses = [boss.patch(f"{address}cup/", {"slug": slug}).status_code for slug in ("cup", "other")]
        assert statuses == [200, 400]
    with pytest.raises(Denied, match="“CUP” is taken"), hosting.reserve_name("CUP/boxes"):
        pass


def test_a_track_or_phase_with_submissions_cannot_be_deleted(scene, ada):
    scene.enter(ada)
    boss = api(scene.organizer)
    assert [boss.delete(address).status_code for address in (scene.at, f"{scene.at}phases/main/")] == [409, 409]
    assert scene.ranking() == [(1, "ada")]


def test_a_metric_that_the_labels_leave_undefined_cannot_rank(db, tmp_path):
    for number in range(8):
        save(tmp_path / f"test/{number}.jpg", noise(number))
        save(tmp_path / f"test/{number}.txt", "0 0.5 0.5 0.2 0.2")
    scene = Scene(tmp_path, documents={"test": None})
    refusal = api(scene.organizer).patch(scene.at, {"metric": "overkill_at_escape"})
    assert (refusal.status_code, "needs defect-free images" in refusal.text) == (400, True)
    with pytest.raises(Refused, match="Image AUROC cannot rank"):
        host(tmp_path, "again", "anomaly")


def test_percentages_from_a_paper_and_exclusions_without_a_reason_are_refused(scene, ada):
    boss, paper = api(scene.organizer), {"method": "Net", "citation": "Table 2", "metrics": {"ap50": 61.2}}
    assert "Divide a percentage" in boss.post(f"{scene.at}reported/", paper, format="json").text
    assert "Give a reason" in boss.post(f"/api/v1/submissions/{scene.enter(ada).pk}/exclude/", {"reason": ""}).text


def test_an_empty_value_clears_a_number_or_a_time(scene):
    boss, phase = api(scene.organizer), f"{scene.at}phases/main/"
    assert boss.patch(phase, {"total_quota": 9, "closes_at": "2099-01-01T00:00Z"}, format="json").status_code == 200
    assert boss.patch(phase, {"total_quota": "", "closes_at": ""}, format="json").status_code == 200
    assert (scene.phase.total_quota, scene.phase.closes_at) == (None, None)
