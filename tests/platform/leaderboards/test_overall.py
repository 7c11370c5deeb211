import csv
import io
from datetime import timedelta
from fractions import Fraction

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from flawboard_site.challenges.models import Track
from flawboard_site.leaderboards.models import Standing
from flawboard_site.leaderboards.selectors import overall
from flawboard_site.leaderboards.services import standings
from flawboard_site.submissions.models import Evaluation
from flawboard_site.teams import services as teams
from flawboard_site.winners.models import Award
from tests.platform import editing
from tests.platform.leaderboards.cup import CHALLENGE, Cup
from tests.platform.scenes import api, drain

PAGE = "/challenges/cloth/overall/"
WEIGHTED = {"rule": "weighted_mean", "weights": {"cloth": 3, "gate": 1}}


@pytest.fixture
def cup(db, tmp_path):
    return Cup(tmp_path / "cloth")


def worked_out_by_hand(cup, part, rule):
    """From the tracks' own boards, in exact fractions."""
    weights = rule.get("weights", {"cloth": 1, "gate": 1})
    boards = {slug: {row["team"]: row for row in cup.track_board(slug, part)} for slug in weights}
    means = {}
    for team in {team for board in boards.values() for team in board}:
        total = 0
        for slug, board in boards.items():
            if rule["rule"] == "mean_rank":
                total += weights[slug] * (board[team]["rank"] if team in board else len(board) + 1)
            elif team in board:
                score = Fraction(board[team]["score"])
                total += weights[slug] * (1 - score if slug == "gate" else score)
        means[team] = Fraction(total, sum(weights.values()))
    sign = 1 if rule["rule"] == "mean_rank" else -1
    order = sorted(means, key=lambda team: (sign * means[team], list(cup.users).index(team)))
    return [(rank, team, round(float(means[team]), 4)) for rank, team in enumerate(order, 1)]


def places(rows):
    return [(row["rank"], row["team"], row["score"]) for row in rows]


def test_the_board_equals_one_worked_out_by_hand_before_and_after_its_job(cup):
    cup.with_teams()
    cup.challenge.teams.filter(name="cy").update(baseline=True)
    for rule in ({"rule": "mean_rank"}, WEIGHTED, WEIGHTED | {"rule": "mean_rank"}):
        assert cup.set_rule(rule).json()["overall"] == rule
        before_job = {part: cup.overall(cup.organizer, part=part) for part in ("public", "private")}
        drain()
        for part, rows in before_job.items():
            assert places(rows) == worked_out_by_hand(cup, part, rule)
            assert cup.overall(cup.organizer, part=part) == rows
            assert all(row["rank_range"][0] <= row["rank"] <= row["rank_range"][1] for row in rows)
        assert cup.challenge.stored_rankings.count() == 2

    rows = {row["team"]: row for row in cup.overall()}
    assert rows["di"]["tracks"][1] == {"track": "gate", "rank": 5, "score": None, "skipped": True, "submission": None}
    assert (rows["cy"]["baseline"], rows["cy"]["tied_with_leader"]) == (True, False)
    exported = list(csv.DictReader(io.StringIO(api().get(f"{CHALLENGE}overall/export/").text)))
    assert [(int(row["Rank"]), row["Team"], float(row["Mean rank"])) for row in exported] == places(rows.values())
    assert [row["team"] for row in cup.overall(q="D", page_size=2, page=2)] == [name for name in rows if "d" in name][
        2:
    ]

    teams.exclude(cup.challenge.teams.get(name="ada"), "Two accounts", actor=None)
    assert places(cup.overall()) == worked_out_by_hand(cup, "public", rule)
    assert len(cup.overall()) == 4


def test_going_back_to_an_earlier_rule_does_not_bring_its_old_ranking_back(cup):
    cup.add_team("ada", 0.5)
    drain()
    cup.set_rule(None)
    cup.add_team("bo", 1)
    drain()
    assert api().get(f"{CHALLENGE}overall/").status_code == 409
    assert "No overall board" in api().get(PAGE).text

    cup.set_rule({"rule": "mean_rank"})

    assert places(cup.overall()) == [(1, "bo", 1), (2, "ada", 1.5)]


def turn_private_results_round(track):
    """As other private labels would."""
    for evaluation in Evaluation.objects.filter(submission__phase__track=track, part="private"):
        evaluation.ranking_value = -1 - evaluation.ranking_value
        evaluation.save()
    standings.rebuild(track.phases.get())
    drain()


def test_nothing_private_shows_until_the_last_track_is_published(cup):
    def responses():
        client = api(cup.users["bo"])
        addresses = (PAGE, f"{CHALLENGE}overall/", f"{CHALLENGE}overall/export/")
        answers = [
            client.get(address, {"part": part} if part else {}) for address in addresses for part in ("", "private")
        ]
        return [(answer.status_code, answer.text.rpartition("<main")[2]) for answer in answers]

    cup.with_teams()
    Award.objects.create(team=cup.challenge.teams.get(name="bo"), title="First prize")
    editing.publish(cup.phase)
    before, secret = responses(), cup.overall(cup.organizer, part="private")
    turn_private_results_round(cup.gate)

    assert places(cup.overall(cup.organizer, part="private")) != places(secret)
    assert responses() == before
    assert [status for status, _ in before] == [200, 403] * 3
    assert not any("First prize" in text for _, text in before)
    assert "It waits for Gate" in api(cup.organizer).get(PAGE, {"part": "private"}).text
    assert overall.final_overall_board(cup.challenge) is None

    editing.publish(cup.gate.phases.get())
    final = cup.overall()
    public_ranks = {row["team"]: row["rank"] for row in cup.overall(part="public")}
    assert places(final) == worked_out_by_hand(cup, "private", {"rule": "mean_rank"})
    assert [row["move"] for row in final] == [public_ranks[row["team"]] - row["rank"] for row in final]
    assert [(row["team"], row["awards"]) for row in final if row["awards"]] == [("bo", ["First prize"])]
    assert ["First prize" in api().get(PAGE, {"part": part}).text for part in ("public", "private")] == [False, True]
    frozen = overall.final_overall_board(cup.challenge)
    assert [(row.rank, row.team.name, row.score) for row in frozen.rows] == places(final)

    assert cup.set_rule(WEIGHTED).status_code == 409
    late = {"slug": "late", "task": "box", "dataset": "cloth"}
    assert api(cup.organizer).post(f"{CHALLENGE}tracks/", late).status_code == 201
    editing.save_phase(Track.objects.get(slug="late"), None, {"slug": "main"})
    editing.save_phase(cup.track, None, {"slug": "practice", "split": "val"})
    assert cup.overall() == final


def test_the_board_follows_a_track_into_its_next_phase(cup):
    cup.add_team("ada", 1, 1)
    drain()
    tomorrow = timezone.now() + timedelta(days=1)
    second = editing.save_phase(cup.track, None, {"slug": "second", "opens_at": tomorrow})
    editing.publish(cup.phase)
    editing.publish(cup.gate.phases.get())
    assert api().get(f"{CHALLENGE}overall/").json()["published"] is False

    editing.update(second, {"opens_at": timezone.now()})

    assert [cell["skipped"] for cell in cup.overall()[0]["tracks"]] == [True, False]
    assert api().get(f"{CHALLENGE}overall/", {"part": "private"}).status_code == 403


@pytest.mark.parametrize("rule", [{"rule": "mean_rank"}, WEIGHTED])
def test_in_a_sealed_challenge_the_other_teams_change_nothing_that_a_team_sees(cup, rule):
    editing.update(cup.add_team("reference", 0.2, 9), {"baseline": True})
    cup.add_team("ada", 1, 0)
    drain()
    cup.set_rule(rule)
    editing.update(cup.challenge, {"visibility": "sealed"})
    alone = cup.overall(cup.users["ada"])
    editing.update(cup.challenge, {"visibility": "public"})
    cup.add_team("bo", 0.7)
    drain()
    editing.update(cup.challenge, {"visibility": "sealed"})

    assert cup.overall(cup.users["ada"]) == alone
    assert {row["team"] for row in alone} == {"ada", "reference"}
    assert {row["rank"] for row in alone} | {cell["rank"] for row in alone for cell in row["tracks"]} == {None}
    assert {row["score"] is None for row in alone} == {rule["rule"] == "mean_rank"}
    assert len(cup.overall(cup.organizer)) == 3


def test_a_stored_page_reads_no_standings_and_a_large_board_waits_for_its_job(cup, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert api().get(PAGE).status_code == 200
        return [query["sql"] for query in captured]

    monkeypatch.setattr(overall, "MOST_TEAMS_COMPARED_ON_READING", 0)
    cup.add_team("first", 0.1, 0)
    drain()
    few = queries()
    cup.add_team("second", 1, 9)
    drain("score")
    assert [row["team"] for row in cup.overall()] == ["first"]
    assert [row["team"] for row in cup.overall(cup.organizer, part="private")] == ["second", "first"]
    drain()

    assert [row["team"] for row in cup.overall()] == ["second", "first"]
    assert len(queries()) == len(few)
    assert [sql for sql in few if Standing._meta.db_table in sql] == []


def test_a_rule_that_could_not_be_followed_is_refused_with_its_cause(cup):
    for rule, cause in (
        ({"tracks": ["cloth", "gate"]}, "required"),
        ({"rule": "median"}, "is not one of"),
        ({"rule": "mean_rank", "tracks": ["cloth", "gaet"]}, "gaet, which is no track"),
        ({"rule": "weighted_mean", "weights": {"cloth": 2}}, "at least two"),
        ({"rule": "mean_rank", "weights": {"gaet": 2}}, "gaet, which is no track"),
        ({"rule": "mean_rank", "tracks": ["cloth", "gate"], "weights": {"gaet": 2}}, "The weights name gaet"),
        (WEIGHTED | {"tracks": ["cloth", "other"]}, "a weight to each track"),
        ({"rule": "weighted_mean", "weights": {"cloth": 0, "gate": 1}}, "0.001"),
    ):
        response = cup.set_rule(rule)
        assert (response.status_code, cause in response.text) == (400, True), response.text
    cup.set_rule(WEIGHTED)
    organizer = api(cup.organizer)

    by_mean_rank = organizer.patch(cup.at, {"options": {"mean_rank_of": ["ap", "best_f1"]}}, format="json")

    assert "no score for the overall weighted mean" in by_mean_rank.text
    assert "counts in the overall board" in organizer.delete(f"{CHALLENGE}tracks/gate/").text


def test_the_rule_is_set_by_the_form_and_travels_in_the_configuration_file(cup):
    organizer = api(cup.organizer)
    typed = {"overall.rule": "weighted_mean", "overall.weights": "cloth = 3\ngate = 1"}
    form = typed | {f"{name}.was": was for name, was in saved_fingerprints(organizer).items()}
    assert organizer.post("/challenges/cloth/edit/", form).status_code == 302
    document = yaml.safe_load(organizer.get(f"{CHALLENGE}configuration/").text)
    assert document["overall"] == WEIGHTED

    copy = organizer.post("/api/v1/challenges/apply/", {"yaml": yaml.dump(document | {"slug": "copy"})})

    assert copy.json()["overall"] == WEIGHTED


def saved_fingerprints(organizer):
    fields = organizer.get("/challenges/cloth/edit/").context["fields"]
    return {field.name: field.was for field in fields if field.name in ("overall.rule", "overall.weights")}
