"""The pages of entries and of frozen boards: what they say, what may add to them, and who sees them."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from flawboard_eval import SCORER_VERSION
from flawboard_site.lasting.models import FrozenRow, RecordedResult, RecordedScoring
from flawboard_site.lasting.services.records import record_older_boards
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions import services
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.lasting.steps import frozen, record_of, rescore_on_other_labels
from tests.platform.scenes import UserFactory, api

BOARD = "/challenges/cloth/tracks/cloth/phases/main/frozen/1/"


def rows_of(board):
    return [(row["rank"], row["team"], row["validity"]) for row in board["results"]]


def shown_by(address, user=None):
    response = api(user).get(address)
    assert response.status_code == 200, address
    return response.text


def test_an_entry_has_a_page_once_it_is_ranked_and_a_private_result_once_that_is_published(scene, ada):
    best = scene.enter(ada, scene.predictions(0.8))
    worse = scene.enter(ada, scene.predictions(0.2))
    assert [api().get(f"/entries/{number}/").status_code for number in (best.pk, worse.pk, 10**30)] == [200, 404, 404]
    assert "that has stood on a board" in api(ada).get(f"/api/v1/entries/{worse.pk}/").json()["error"]["message"]
    assert f'href="/entries/{best.pk}/"' in shown_by("/challenges/cloth/tracks/cloth/")
    assert [result["part"] for result in record_of(best, scene.organizer)["results"]] == ["public"]
    assert api(scene.organizer).get(BOARD).status_code == 404
    editing.publish(scene.phase)
    assert [(result["part"], result["figures"][0]["value"]) for result in record_of(best)["results"]] == [
        (part, scene.board(part=part)[0]["score"]) for part in ("public", "private")
    ]


def test_a_frozen_board_is_the_published_one_and_says_what_it_was_scored_on(ended, settings):
    settings.PUBLIC_URL = "http://bench.example.org"
    board = frozen(ended)
    for row, published in zip(board["results"], ended.board(), strict=True):
        assert {figure["key"]: figure["value"] for figure in row["figures"]} == published["metrics"]
        assert row["figures"][0]["interval"] == published["interval"]
        assert [row[key] for key in ("rank", "rank_range", "team")] == [
            published[key] for key in ("rank", "rank_range", "team")
        ]
    expected = {
        "dataset": "cloth",
        "version": 1,
        "split": "test",
        "open_labels": False,
        "scorer_version": SCORER_VERSION,
    }
    assert board["scored_on"].items() >= expected.items()
    assert board["bibtex"].startswith("@misc{cloth-cloth-main-1,\n  author = {{cloth}},")
    assert f"url = {{http://bench.example.org{BOARD}}}" in board["bibtex"]

    RecordedScoring.objects.all().delete()  # As a release that kept no records left it.
    record_older_boards()
    assert frozen(ended)["results"] == board["results"]


def test_a_rescoring_adds_to_the_pages_and_rewrites_nothing(ended, ada):
    board = frozen(ended)
    records = [record_of(entry) for entry in (ended.first, ended.earlier)]
    teams.name_team(ended.challenge, ada, "Renamed")
    editing.update(ended.challenge, {"title": "Retitled"})
    rescore_on_other_labels(ended)

    first_edition, second_edition = frozen(ended), frozen(ended, 2)
    assert [edition["cause"] for edition in first_edition.pop("editions")] == ["ended", "rescored"]
    assert first_edition.items() <= board.items()
    assert "There is a later edition" in shown_by(BOARD)
    assert second_edition["scored_on"]["version"] == 2
    scores = [row["figures"][0]["value"] for row in second_edition["results"]]
    assert scores == [row["score"] for row in ended.board()] != [row["figures"][0]["value"] for row in board["results"]]

    before, now = records[0]["results"], record_of(ended.first)["results"]
    assert now[:2] == [result | {"is_superseded": True} for result in before]
    assert [(result["part"], result["scored_on"]["version"]) for result in now[2:]] == [("public", 2), ("private", 2)]
    assert "since rescored" in shown_by(f"/entries/{ended.first.pk}/badge-2.svg")
    assert [result["scored_on"]["version"] for result in record_of(ended.earlier)["results"]] == [1, 2]


def test_an_exclusion_adds_an_edition_and_voids_the_entrys_page_until_it_is_readmitted(ended):
    board, record = frozen(ended), record_of(ended.first)
    score = f"{record['results'][1]['figures'][0]['value']:.4f}"
    teams.exclude(ended.first.team, "Labelled by hand", actor=ended.organizer)
    assert rows_of(frozen(ended)) == [(1, "", "excluded"), (2, "bo", "stands")]
    assert rows_of(frozen(ended, 2)) == [(1, "bo", "stands")]
    assert record_of(ended.first) == record | {"validity": "excluded", "team": "", "method": "", "results": []}
    for address in (BOARD, f"/entries/{ended.first.pk}/", f"/entries/{ended.first.pk}/badge-2.svg"):
        text = shown_by(address)
        assert "excluded" in text
        assert not re.search(rf"\bada\b|Tiled net|by hand|{score}", text)

    teams.exclude(ended.first.team, "", actor=ended.organizer)
    assert frozen(ended)["results"] == board["results"] == frozen(ended, 3)["results"]
    services.exclude(ended.first, "Late", actor=ended.organizer)
    assert record_of(ended.first)["validity"] == "excluded"
    assert ended.earlier.pk in [row["submission"] for row in frozen(ended, 4)["results"]]


def test_a_deleted_account_leaves_no_name_and_no_figure(scene, ada, bo):
    heir = UserFactory(username="cy")
    alone = scene.enter(ada, scene.predictions(0.9), about={"method": "Tiled net"})
    shared = scene.enter(bo, scene.predictions(0.4), about={"method": "The net of bo".ljust(200, "!")})
    teams.join(shared.team, heir, False)
    editing.publish(scene.phase)
    teams.name_team(scene.challenge, heir, "Weavers")
    delete_account(ada)
    delete_account(bo)

    assert rows_of(frozen(scene)) == [(1, "", "withdrawn"), (2, "Weavers", "stands")]
    assert record_of(alone)["validity"] == "withdrawn"
    assert "withdrawn" in shown_by(f"/entries/{alone.pk}/badge-1.svg")
    assert list(RecordedResult.objects.filter(submission=alone).values_list("values", flat=True)) == [[], []]
    assert not re.search(r"\b(ada|bo|Tiled)\b", str(list(FrozenRow.objects.values_list("team_name", "method"))))
    assert record_of(shared)["method"] == "The net of (deleted user)".ljust(200, "!")  # PostgreSQL takes no more.


def test_the_pages_follow_the_challenges_visibility(ended, ada, bo):
    addresses = [BOARD, f"{BOARD}badge.svg", f"/entries/{ended.first.pk}/", f"/entries/{ended.first.pk}/badge-1.svg"]

    def statuses(user):
        return [api(user).get(address).status_code for address in addresses]

    editing.update(ended.challenge, {"visibility": "invitation"})
    assert (statuses(None), statuses(UserFactory()), statuses(bo)) == ([404] * 4, [404] * 4, [200] * 4)
    editing.update(ended.challenge, {"visibility": "sealed"})
    assert (statuses(None), statuses(bo), statuses(ada)) == ([404] * 4, [200, 200, 404, 404], [200] * 4)
    own = frozen(ended, user=bo)
    assert (rows_of(own), own["count"], own["results"][0]["rank_range"]) == ([(None, "bo", "stands")], 1, None)
    assert [result["placings"] for result in record_of(ended.second, bo)["results"]] == [[], []]
    teams.exclude(ended.first.team, "Late", actor=ended.organizer)
    assert frozen(ended, user=bo) == own
    assert len(frozen(ended, user=ended.organizer)["editions"]) == 2


def test_a_name_stays_text_in_bibtex_and_in_a_badge(scene, ada):
    editing.update(scene.challenge, {"title": '<b>"Cup"</b> & 布'})
    entry = scene.enter(ada, about={"method": r"\input{x} 100% }"})
    teams.name_team(scene.challenge, ada, "R&D and {co")
    (result,) = record_of(entry)["results"]
    assert r"author = {{R\&D and \textbraceleft{}co}}," in result["bibtex"]
    assert r"{{{}\textbackslash{}input\textbraceleft{}x\textbraceright{} 100\% \textbraceright{}: " in result["bibtex"]
    assert "[}U+5E03]" in result["bibtex"]  # For pdfLaTeX, which has no such letter.
    response = api().get(result["badge"])
    label, message = (text.text for text in ElementTree.fromstring(response.content).findall(".//{*}text"))
    assert (response["Content-Type"], label) == ("image/svg+xml", '<b>"Cup"</b> & 布 · cloth')
    assert message.endswith(f" {result['figures'][0]['value']:.4f} (public)")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_citation_compiles_whatever_its_letters(scene, ada, tmp_path):
    entry = scene.enter(ada, about={"method": "Ω-Net Détecteur"})
    teams.name_team(scene.challenge, ada, "布料 {Köln")
    (tmp_path / "cited.bib").write_text(record_of(entry)["results"][0]["bibtex"])
    body = r"\nocite{*}\bibliographystyle{plain}\bibliography{cited}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}" + body + r"\end{document}")
    pdflatex = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for command in (pdflatex, ["bibtex", "paper"], pdflatex):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert r"-Net D\'{e}tecteur" in " ".join((tmp_path / "paper.bbl").read_text().split())
