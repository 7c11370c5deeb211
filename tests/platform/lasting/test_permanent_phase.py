"""A track that stays open after its end gives away neither its private part nor a new quota."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Phase
from flawboard_site.leaderboards.queries import BoardQuery
from flawboard_site.leaderboards.selectors.boards import board_of
from flawboard_site.results_pack.provenance import participation_in
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services as teams
from flawboard_site.winners.selectors import teams_by_rank
from tests.platform import editing
from tests.platform.lasting.steps import OPEN, entered, frozen, keep_open, refusal, send
from tests.platform.scenes import UserFactory, api, host


def let_a_day_pass():
    Submission.objects.update(received_at=F("received_at") - timedelta(days=1))


def test_it_opens_only_after_the_end_and_while_nobody_else_competes_on_the_images(scene, ada):
    organizer = api(scene.organizer)
    scene.enter(ada)
    assert refusal(organizer.post(OPEN)) == (409, f"The challenge is not over: “{scene.phase.title}” of cloth is open.")
    scene.set(closes_at=timezone.now())
    assert "Publish the private board" in refusal(organizer.post(OPEN))[1]
    editing.publish(scene.phase)

    other = host(scene.folder, "copy")  # The same photos, as a dataset of its own.
    editing.update(other.challenge, {"visibility": "sealed"})
    assert refusal(organizer.post(OPEN))[1].startswith("A challenge that you cannot see is still running on images")
    other.phases.update(closes_at=timezone.now())
    assert organizer.post(OPEN).json() == {
        "phases": [{"track": "cloth", "phase": "permanent", "daily_quota": 1, "total_quota": 10, "closes_at": None}]
    }
    assert "kept open only once" in refusal(organizer.post(OPEN))[1]


def test_it_and_the_release_of_the_labels_rule_each_other_out(ended):
    organizer, release = ended.as_organizer, f"{ended.at}phases/main/release/"
    with transaction.atomic():
        assert organizer.post(release).status_code == 200
        assert "needs labels that are still hidden" in refusal(organizer.post(OPEN))[1]
        assert "Its labels are open." in organizer.get("/challenges/cloth/benchmark/").text
        transaction.set_rollback(True)

    keep_open(ended)
    assert "Hidden in the permanent phase of cloth/cloth" in refusal(organizer.post(release))[1]
    assert "Release labels" not in organizer.get("/challenges/cloth/benchmark/").text
    entry = entered(ended, UserFactory(username="cy"))
    assert organizer.post(f"{ended.at}phases/permanent/close/").status_code == 200
    assert "kept open only once" in refusal(organizer.post(OPEN))[1]
    assert send(ended, ended.organizer, team=entry.team_id).json()["error"]["code"] == "phase_closed"
    closed = frozen(ended, phase="permanent")
    assert (closed["part"], [row["team"] for row in closed["results"]]) == ("public", ["cy"])
    assert closed["content_hash"] == ""

    assert organizer.post(release).status_code == 200
    assert frozen(ended)["content_hash"] == ended.track.version.digest
    assert frozen(ended)["scored_on"]["open_labels"] is False


def test_new_entries_get_a_board_of_their_own_beside_the_final_one(ended, bo):
    final = frozen(ended)
    keep_open(ended, daily_quota=5)
    entered(ended, bo, quality=1.0)
    assert ended.ranking() == [(1, "bo")]
    assert ended.ranking(phase="main") == [(1, "ada"), (2, "bo")]
    assert frozen(ended) == final
    overview = api().get("/challenges/cloth/").text
    assert overview.index("still open as a benchmark") < overview.index(">ada<") < overview.index(">bo<")
    beside = api().get("/challenges/cloth/tracks/cloth/").text.partition('id="final-board"')[2]
    assert beside.index(">ada<") < beside.index(">bo<")
    assert f"{final['results'][0]['public_score']:.4f}" in beside


def test_no_setting_makes_it_show_its_private_part(ended, ada):
    phase = keep_open(ended, daily_quota=5)
    entry = entered(ended, ada)
    organizer, address = ended.as_organizer, f"{ended.at}phases/permanent/"
    assert "never shows its private part" in refusal(organizer.post(f"{address}publish/"))[1]
    for change in ({"publish_at_close": True}, {"closes_at": "2099-01-01T00:00Z"}, {"total_quota": None}):
        assert organizer.patch(address, change, format="json").status_code == 409
    assert organizer.patch(address, {"total_quota": 20, "paused": True}).status_code == 200
    with pytest.raises(IntegrityError), transaction.atomic():
        Phase.objects.filter(pk=phase.pk).update(published_at=timezone.now())
    assert "permanent" not in organizer.get("/api/v1/challenges/cloth/configuration/").text

    # ada sees the private figures of her final entry, so a difference from it would tell the new one's.
    compared = api(ada).get(f"/api/v1/submissions/{ended.first.pk}/compare/", {"other": entry.pk, "part": "private"})
    assert compared.status_code == 400
    assert "no final entries" in refusal(api(ada).post(f"/api/v1/submissions/{entry.pk}/final/", {"final": True}))[1]


def test_it_gives_back_no_quota_that_was_spent(ended, ada):
    keep_open(ended, daily_quota=2, total_quota=3)
    assert "today's submissions" in refusal(send(ended, ada))[1]  # She made two in the final phase today.
    assert send(ended, ada, phase="main").json()["error"]["code"] == "phase_closed"
    newcomer = UserFactory()
    teams.join(ended.first.team, newcomer, False)
    let_a_day_pass()
    entered(ended, ada)
    entered(ended, newcomer)
    teams.leave(ended.challenge, newcomer)
    assert send(ended, newcomer).status_code == 429
    let_a_day_pass()
    entered(ended, newcomer)
    let_a_day_pass()
    assert "all its submissions" in refusal(send(ended, newcomer))[1]
    assert "It has submissions" in refusal(ended.as_organizer.delete(f"{ended.at}phases/permanent/"))[1]


def test_those_who_come_for_it_are_neither_counted_for_the_paper_nor_offered_as_winners(ended):
    def counted():
        boards = [board_of(Viewer(ended.organizer), ended.track.phases.first(), BoardQuery(part="private"))]
        return participation_in(ended.challenge, boards)

    before = counted()
    keep_open(ended)
    latecomer = entered(ended, UserFactory(username="cy"), quality=1.0).team
    teams.join(ended.first.team, UserFactory(), False)
    assert (counted(), before[-1].people) == (before, 2)
    assert [(name, rank) for _, name, rank in teams_by_rank(ended.challenge)] == [("ada", 1), ("bo", 2), ("cy", None)]

    def award(team):
        return ended.as_organizer.post("/api/v1/challenges/cloth/awards/", {"team": team.pk, "title": "First prize"})

    assert "cloth/main" in refusal(award(ended.first.team))[1]  # There is no overall board to show it.
    editing.update(ended.challenge, {"overall": {"rule": "mean_rank"}})
    assert "does not stand on that board" in refusal(award(latecomer))[1]
    assert award(ended.first.team).status_code == 201


def test_the_private_part_without_a_phase_is_the_final_board(ended):
    keep_open(ended)
    entered(ended, UserFactory(username="cy"))
    page = "/challenges/cloth/tracks/cloth/"
    for _ in ("while it is open", "once it is closed"):
        for client in (ended.as_organizer, api()):
            board = client.get(f"{ended.at}leaderboard/?part=private").json()
            assert (board["phase"], [row["team"] for row in board["results"]]) == ("main", ["ada", "bo"])
            export = client.get(f"{ended.at}leaderboard/export/?part=private")
            assert "cloth-main-private" in export["Content-Disposition"]
            assert client.get(f"{page}?part=private").context["phase"].slug == "main"
            overview = client.get("/challenges/cloth/").text
            assert overview.index(">ada<") < overview.index(">bo<")
        assert 'href="?part=private&amp;phase=permanent"' in ended.as_organizer.get(page).text
        assert "never publishes" in refusal(api().get(f"{ended.at}leaderboard/?part=private&phase=permanent"))[1]
        ended.as_organizer.post(f"{ended.at}phases/permanent/close/")
