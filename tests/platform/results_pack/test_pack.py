import csv
import io
import json
import shutil
import subprocess

import pytest

from flawboard_eval import SCORER_VERSION
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.leaderboards.queries import BoardQuery
from flawboard_site.leaderboards.selectors.boards import board_of
from flawboard_site.results_pack import document
from flawboard_site.results_pack.selectors import overall_result, track_result
from flawboard_site.results_pack.tables import track_table
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.leaderboards.cup import CHALLENGE, Cup
from tests.platform.scenes import api, drain, unzipped

HOSTILE = {
    "ada": r"\input{/no/such/file} & 100% $x^2_i$ #1 ~",
    "bo": r"[3cm]}\end{tabular}\\ ^^5cbye <|>",
    "cy": "织物检测 Ткань 🧵 Wałęsa Müller",
    "di": "=1+1 " + "W" * 150,
}


@pytest.fixture
def cup(db, tmp_path):
    return Cup(tmp_path / "cloth")


def pack_of(cup):
    response = api(cup.organizer).get(f"{CHALLENGE}results-pack/")
    assert response.status_code == 200, response.content
    return unzipped(response)


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def rename_teams(cup):
    for name, hostile in HOSTILE.items():
        cup.challenge.teams.filter(name=name).update(name=hostile)


def test_the_pack_holds_the_final_boards_their_figures_the_counts_and_the_settings(cup):
    cup.with_teams()
    editing.update(cup.add_team("reference", 0.1), {"baseline": True})
    cup.enter(cup.users["ada"], b"Not JSON.")
    teams.exclude(cup.challenge.teams.get(name="ed"), "Two accounts", actor=None)
    rename_teams(cup)
    editing.publish(cup.phase)

    pack = pack_of(cup)

    main = pack["results.tex"].decode()
    assert main.count("Provisional") == 2  # The gate, and so the overall board.
    figures = {name for name in pack if name.endswith(".pdf")}
    assert figures >= {
        "rank-agreement.pdf",
        *(f"overall/{name}.pdf" for name in ("rank-stability", "significance", "ranks-across-tracks")),
        *(f"tracks/cloth/{name}.pdf" for name in ("scores", "rank-stability", "significance", "by-class", "progress")),
    }
    assert all(name in main and b"/Subtype /Image" not in pack[name] for name in figures)
    organizer = api(cup.organizer)
    for folder, address in (("overall", "overall"), ("tracks/gate", "tracks/gate/leaderboard")):
        assert (
            pack[f"{folder}/board.csv"] == organizer.get(f"{CHALLENGE}{address}/export/", {"part": "private"}).content
        )
    assert rb"1 & 1" in pack["tracks/cloth/board.tex"]
    assert rb"\textbackslash{}input\{/no/such" in pack["tracks/cloth/board.tex"]
    by_class = rows_of(pack["tracks/cloth/by-class.csv"])
    assert [(row["Class"], row[HOSTILE["ada"]]) for row in by_class] == [("hole", "1.0"), ("stain", "1.0")]
    counts = [list(row.values())[1:] for row in rows_of(pack["participation.csv"])]
    assert [" ".join(row) for row in counts] == ["4 4 4 1 0 4 1", "4 4 4 0 1 3 0", "6 5 8 1 1 4 1"]
    boxes, gate = json.loads(pack["provenance.json"])["tracks"]
    assert (boxes["dataset_hash"], boxes["scorer_version"]) == (cup.track.version.digest, SCORER_VERSION)
    assert (boxes["final"], gate["final"], gate["options"]["escape_target"]) == (True, False, 0.01)
    assert boxes["images"] == cup.phase.split.images.filter(part="private").count()

    for result in (track_result(Viewer(cup.organizer), cup.phase), overall_result(cup.challenge)):
        losses = result.stability.ahead.sum(axis=0).tolist()
        assert [row.rank_range[0] - 1 for row in result.board.rows] == losses
        assert any(losses)


def test_a_challenge_without_entries_has_empty_tables_and_no_figures(cup):
    pack = pack_of(cup)

    assert rows_of(pack["overall/board.csv"]) == []
    assert [name for name in pack if name.endswith(".pdf")] == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("rows_on_a_page", [45, 2])
def test_the_latex_compiles_whatever_teams_and_tracks_are_called(cup, tmp_path, monkeypatch, rows_on_a_page):
    monkeypatch.setattr(document, "ROWS_ON_A_PAGE", rows_on_a_page)
    editing.set_up_track(cup.gate, None, {"options": {"mean_rank_of": ["image_auroc", "overkill_at_escape"]}})
    cup.with_teams()
    rename_teams(cup)
    editing.update(cup.challenge, {"title": HOSTILE["ada"] + HOSTILE["cy"]})
    editing.update(cup.gate, {"title": HOSTILE["bo"], "slug": "a_gate"})
    editing.update(cup.track, {"title": "".join(map(chr, range(32, 127)))})
    editing.update(cup.phase, {"title": "".join(map(chr, range(160, 360)))})
    drain()
    for name, content in pack_of(cup).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)

    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "results.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)

    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "results.log").read_text(errors="replace")


def test_a_papers_table_leaves_out_a_metric_that_no_team_has(scene, ada):
    scene.enter(ada)
    board = board_of(Viewer(scene.organizer), scene.phase, BoardQuery())
    last = board.columns[-1]
    board.rows[0].metrics[last.key] = 0.5
    headings = track_table(board).headings
    board.rows[0].metrics[last.key] = None
    assert [*track_table(board).headings, last.label] == headings
