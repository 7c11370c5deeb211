import csv
import io
import random
from datetime import timedelta

import pytest
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from flawboard_site.challenges.models import SwitchTarget
from flawboard_site.challenges.services import publishing
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards.services import standings
from flawboard_site.submissions import services, switches
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import Denied
from tests.datasets import write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, drain


def test_each_teams_best_entry_ranks_and_the_earlier_wins_a_tie(scene, ada, bo):
    weak = UserFactory(username="weak")
    for user, quality in ((weak, 0.0), (ada, 0.4), (bo, 1), (ada, 1), (ada, 0.2)):
        scene.enter(user, scene.predictions(quality))
    rows = scene.board(ada)
    defective = scene.phase.split.images.filter(part="public", defective=True).count()
    assert [(row["rank"], row["team"], row["tied_with_leader"], row["rank_range"], row["mine"]) for row in rows] == [
        (1, "bo", True, [1, 2], False),
        (2, "ada", True, [1, 2], True),
        (3, "weak", False, [3, 3], False),
    ]
    assert (rows[0]["score"], rows[0]["interval"], list(rows[0]["metrics"])) == (
        1,
        [round(0.025 ** (1 / defective), 4), 1],
        ["vision", "ap", "ap50", "ar100", "border_recall"],
    )
    assert rows[2]["interval"][0] < rows[2]["score"] == round(rows[2]["score"], 4) < rows[2]["interval"][1]


def test_after_any_run_of_changes_the_board_equals_one_rebuilt_from_the_evaluations(scene):
    rng, users, entries = random.Random(0), UserFactory.create_batch(6), []
    for step in range(45):
        user, choice = rng.choice(users), rng.random()
        try:
            if choice < 0.55 or not entries:
                entries.append(scene.enter(user, scene.predictions(rng.choice([0.2, 0.5, 0.8]), seed=step % 4)).pk)
            elif choice < 0.7:
                services.exclude(
                    Submission.objects.get(pk=rng.choice(entries)), rng.choice(["", "Cheating"]), actor=None
                )
            elif choice < 0.85:
                services.choose_final(Submission.objects.get(pk=rng.choice(entries)), True, actor=None)
            elif choice < 0.92:
                teams.exclude(teams.ensure_team(scene.challenge, user), rng.choice(["", "Cheating"]), actor=None)
            else:
                teams.join(teams.ensure_team(scene.challenge, rng.choice(users)), user, True)
        except Denied:
            continue
        kept = set(scene.phase.standings.values_list("part", "rank", "team", "evaluation"))
        standings.rebuild(scene.phase)
        assert kept == set(scene.phase.standings.values_list("part", "rank", "team", "evaluation"))
    assert len(kept) >= 4


def test_the_private_board_takes_chosen_entries_or_else_the_best_public_ones(scene, ada, bo):
    scene.set(final_entries=1)
    scene.enter(ada, scene.predictions(only="public"))
    modest = scene.enter(ada, scene.predictions(only="private"))
    scene.enter(bo, scene.predictions(0.5))
    assert scene.ranking(scene.organizer, part="private") == [(1, "bo"), (2, "ada")]
    assert api(ada).post(f"/api/v1/submissions/{modest.pk}/final/").status_code == 200
    assert scene.ranking(scene.organizer, part="private") == [(1, "ada"), (2, "bo")]
    assert api(ada).post(f"/api/v1/submissions/{modest.pk - 1}/final/").status_code == 409
    services.choose_final(modest, False, actor=None)
    editing.publish(scene.phase)
    assert [(row["team"], row["public_rank"], row["move"]) for row in scene.board()] == [("bo", 2, 1), ("ada", 1, -1)]
    assert api(ada).get(f"/api/v1/submissions/{modest.pk}/").json()["results"]["private"]["score"] == 1
    assert api(ada).post(f"/api/v1/submissions/{modest.pk}/final/").json()["error"]["code"] == "phase_closed"


def test_publication_at_the_deadline_waits_for_entries_that_came_in_on_time(scene, ada):
    scene.enter(ada, score=False)
    scene.set(publish_at_close=True, closes_at=timezone.now() - timedelta(hours=1))
    publishing.publish_those_due()
    assert scene.phase.published_at is None
    drain()
    publishing.publish_those_due()
    assert scene.phase.published_at is not None
    assert scene.ranking(part="private") == [(1, "ada")]


def test_the_ladder_shows_only_figures_that_beat_the_best_by_the_margin(scene, ada):
    first = scene.enter(ada, scene.predictions(0.8))
    score = scene.board()[0]["score"]
    scene.set(ladder_margin=1 - score + 0.01)
    slightly_better = scene.enter(ada)
    seen = api(ada).get(f"/api/v1/submissions/{slightly_better.pk}/").json()
    assert (seen["withheld"], seen["score"], seen["results"], scene.board()[0]["submission"]) == (
        True,
        None,
        {},
        first.pk,
    )
    assert api(ada).get(f"/api/v1/submissions/{first.pk}/compare/", {"other": slightly_better.pk}).status_code == 400
    assert len(api(ada).get(f"{scene.at}insights/").json()["records"]) == 1
    scene.set(ladder_margin=0.01)
    assert not scene.enter(ada).withheld
    assert scene.board()[0]["score"] == 1


def test_a_withheld_entry_stands_in_for_an_excluded_one(scene, ada):
    scene.set(ladder_margin=1)
    first, better, best = (scene.enter(ada, scene.predictions(quality)) for quality in (0.2, 0.8, 1))
    services.exclude(first, "Copied", actor=None)
    best.refresh_from_db()
    assert (scene.board()[0]["submission"], best.withheld) == (better.pk, True)


def test_no_entry_looks_chosen_without_counting(scene, ada, bo):
    def chosen():
        return set(Submission.objects.filter(final=True, excluded_for=""))

    good, weak = (
        services.choose_final(scene.enter(ada, scene.predictions(quality)), True, actor=None) for quality in (1, 0.2)
    )
    editing.save_phase(scene.track, scene.phase, {"final_entries": 1})
    assert chosen() == {good}
    services.exclude(good, "Copied", actor=None)
    services.choose_final(weak, True, actor=None)
    services.exclude(good, "", actor=None)
    assert chosen() == {weak}
    theirs = services.choose_final(scene.enter(bo), True, actor=None)
    teams.join(teams.ensure_team(scene.challenge, ada), bo, False)
    assert chosen() == {theirs}


def test_a_published_board_is_not_reordered_by_another_metric(scene, ada):
    scene.enter(ada)
    boss = api(scene.organizer)
    boss.patch(scene.at, {"metric": "ap"})
    assert "being rescored" in boss.post(f"{scene.at}phases/main/publish/").json()["error"]["message"]
    drain()
    assert boss.post(f"{scene.at}phases/main/publish/").status_code == 200
    assert [boss.patch(scene.at, {"metric": key}).status_code for key in ("ap50", "ap")] == [409, 200]
    assert boss.patch(f"{scene.at}phases/main/", {"closes_at": "2099-01-01T00:00Z"}).status_code == 409


def test_a_lower_is_better_metric_ranks_upward_and_an_undefined_score_never_ranks(scene, ada, bo):
    editing.set_up_track(scene.track, scene.track.version, {"metric": "overkill_at_escape"})
    scene.enter(ada, []), scene.enter(bo)
    assert [(row["team"], row["score"]) for row in scene.board()] == [("bo", 0), ("ada", 1)]
    switches.request(scene.track, SwitchTarget(scene.track.version_id, "ap_large", {}))  # As 0.1.0 allowed.
    drain()
    switches.confirm(scene.track, actor=None)
    drain()
    assert scene.board() == []
    assert (
        "a trivial file could win it"
        in api(scene.organizer).patch(scene.at, {"metric": "recall"}).json()["error"]["message"]
    )


def test_search_sort_pages_and_past_dates_keep_the_true_ranks(scene, ada, bo):
    scene.enter(bo, scene.predictions(0.3), about={"method": "Small net"})
    Submission.objects.update(received_at=timezone.now() - timedelta(days=3))
    scene.enter(ada, [prediction | {"score": 0.1} for prediction in scene.predictions()])
    assert scene.ranking(q="SMALL") == scene.ranking(page=2, page_size=1) == [(2, "bo")]
    assert scene.ranking(sort="ap") == [(1, "ada"), (2, "bo")]
    assert scene.ranking(as_of=(timezone.now() - timedelta(days=1)).isoformat()) == [(1, "bo")]
    assert api(bo).get(f"{scene.at}leaderboard/", {"page_size": 1}).json()["mine"]["rank"] == 2
    assert api().get(f"{scene.at}leaderboard/", {"sort": "ap75"}).status_code == 400
    editing.set_up_track(scene.track, scene.track.version, {"columns": ["recall"]})
    assert scene.ranking(sort="recall") == [(2, "bo"), (1, "ada")]


def test_a_board_for_each_subset(db, tmp_path, ada, bo):
    documents = {name: write_coco(tmp_path / name, {"test": 64}, seed) for seed, name in enumerate(("Cable", "Wood"))}
    scene, files = Scene(tmp_path, documents=documents), {}
    for name in documents:
        scene.documents = documents[name]
        files[name] = scene.predictions()
    scene.enter(ada, files["Cable"]), scene.enter(bo, files["Wood"])
    assert [(row["team"], row["score"]) for row in scene.board()] == [("ada", 0.5), ("bo", 0.5)]
    assert [(row["rank"], row["team"], row["score"]) for row in scene.board(subset="Wood")] == [
        (1, "bo", 1),
        (2, "ada", 0),
    ]
    assert [row["move"] for row in scene.board(scene.organizer, part="private", subset="Wood")] == [0, 0]


def test_a_past_private_board_moves_against_the_public_board_of_that_date(scene, ada, bo):
    scene.enter(ada, scene.predictions(only="public")[:1])
    scene.enter(bo, scene.predictions(only="private"))
    Submission.objects.update(received_at=timezone.now() - timedelta(days=3))
    scene.enter(bo)
    rows = scene.board(scene.organizer, part="private", as_of=(timezone.now() - timedelta(days=1)).isoformat())
    assert [(row["team"], row["public_rank"], row["move"]) for row in rows] == [("bo", 2, 1), ("ada", 1, -1)]


def test_a_burst_of_submissions_causes_one_recomputation_of_the_rank_ranges(scene):
    for seed, user in enumerate(UserFactory.create_batch(5)):
        scene.enter(user, scene.predictions(0.6, seed), score=False)
    Job.objects.update(due_at=timezone.now())
    drain()
    assert Job.objects.filter(kind="rank").count() == 1
    assert all(row["rank_range"][0] <= row["rank"] <= row["rank_range"][1] for row in scene.board())


@pytest.mark.parametrize(
    "address",
    [
        "/api/v1/challenges/cloth/tracks/cloth/leaderboard/",
        "/challenges/cloth/tracks/cloth/",
        "/challenges/cloth/tracks/cloth/submissions/",
        "/api/v1/challenges/cloth/tracks/cloth/submissions/",
        "/challenges/cloth/people/",
        "/api/v1/challenges/cloth/teams/",
    ],
)
def test_one_row_and_many_take_the_same_queries(scene, address):
    counts, client = [], api(scene.organizer)
    for more in (1, 5):
        for user in UserFactory.create_batch(more):
            scene.enter(user)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_names_stay_text_in_pages_exports_and_mail(scene, ada, settings, django_capture_on_commit_callbacks):
    settings.MAIL_IS_SET_UP = True
    teams.name_team(scene.challenge, ada, "=1+1")
    editing.update(
        scene.challenge,
        {"description": "<script>alert(1)</script>\n\n[x](javascript:alert(1)) **bold**", "title": "a\nBcc: b"},
    )
    with django_capture_on_commit_callbacks(execute=True):
        entry = scene.enter(ada, about={"method": "<b>x</b> 50%_|", "parameters": 3, "settings": {"items": "<b>x</b>"}})
    scene.enter(ada, about={"method": "<b>x</b> 50%_|", "settings": {"items": "$x^$"}})
    for page in ("", "submissions/", "insights/"):
        html = api(ada).get(f"/challenges/cloth/tracks/cloth/{page}").text
        assert "<b>x</b>" not in html
        assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>x</b>" not in api(ada).get(entry.get_absolute_url()).text
    overview = api().get("/challenges/cloth/").text
    assert ("<script>alert" in overview, 'href="javascript' in overview, "<strong>bold</strong>" in overview) == (
        False,
        False,
        True,
    )
    board, markdown, latex = (
        api().get(f"{scene.at}leaderboard/export/", {"format": format}).text for format in ("csv", "md", "tex")
    )
    assert list(csv.reader(io.StringIO(board)))[1][:4] == ["1", "'=1+1", "<b>x</b> 50%_|", "1.0"]
    assert r"| 1 | =1+1 | \<b\>x\</b\> 50%\_\| | 1.0000 |" in markdown
    assert r"1 & =1+1 & \textless{}b\textgreater{}x\textless{}/b\textgreater{} 50\%\_\textbar{} & 1.0000" in latex
    assert ",'=1+1," in api(ada).get(f"{scene.at}submissions/export/").text
    letter, _ = mail.outbox  # One for each entry.
    assert (letter.content_subtype, letter.to, letter.body.splitlines()[:2]) == (
        "plain",
        [ada.email],
        ["=1+1: <b>x</b> 50%_| is scored.", "VISION score: 1.0000"],
    )
    assert api(ada).patch(f"/api/v1/submissions/{entry.pk}/", {"code_url": "javascript:alert(1)"}).status_code == 400


def test_sweeps_and_the_transfer_matrix(scene, ada, tmp_path):
    other = Scene(tmp_path / "other", name="felt", documents=write_coco(tmp_path / "other", seed=5))
    other.challenge = scene.challenge
    other.track = editing.set_up_track(
        scene.track.__class__(challenge=scene.challenge), other.track.version, {"slug": "felt", "task": "box"}
    )
    editing.save_phase(other.track, None, {"slug": "main"})
    for size, quality in (("1024", 1), ("256", 0.2)):
        scene.enter(ada, scene.predictions(quality), about={"method": "Net", "settings": {"size": size, "batch": "8"}})
    scene.enter(ada, [], about={"method": "Net", "settings": {"size": "64", "batch": "2"}})
    (sweep,) = api().get(f"{scene.at}insights/").json()["sweeps"]
    assert (sweep["setting"], [point["value"] for point in sweep["lines"][0]["points"]]) == ("size", ["256", "1024"])
    for source, target in ((scene, scene), (scene, other), (other, other)):
        target.enter(
            ada, None if source is target else [], about={"method": "Net", "trained_on": source.dataset.slug.upper()}
        )
    (matrix,) = api().get("/api/v1/challenges/cloth/transfer/").json()["matrices"]
    assert [[(cell["score"], cell["drop"]) for cell in row["cells"]] for row in matrix["rows"]] == [
        [(1, None), (0, 1)],
        [(None, None), (1, None)],
    ]
    assert (
        "| ada | Net | VISION score | cloth | 1.0000 |  | 0.0000 | 1.0000 |"
        in api().get("/api/v1/challenges/cloth/transfer/export/?format=md").text
    )
