import json
import zipfile

from flawboard import Client
from flawboard_site.accounts import tokens
from tests.client.in_process import URL, run
from tests.platform.leaderboards.cup import Cup
from tests.platform.scenes import drain


def test_the_overall_board_and_the_results_pack_from_the_command_line(empty_site, tmp_path):
    cup = Cup(tmp_path / "cloth")
    token = tokens.issue(cup.organizer, "script")[1]
    env = {"FLAWBOARD_URL": URL, "FLAWBOARD_TOKEN": token}
    run("challenge", "results-pack", "cloth", tmp_path / "pack.zip", env=env)
    assert "results.tex" in zipfile.ZipFile(tmp_path / "pack.zip").namelist()
    assert "Nobody" in run("leaderboard", "cloth", "--overall", env=env).stdout
    cup.add_team("ada", 1, 20)
    cup.add_team("bo", 0.2)
    drain()

    rows = json.loads(run("leaderboard", "cloth", "--overall", "--json", env=env).stdout)
    printed = run("leaderboard", "cloth", "--overall", "--part", "private", env=env).stdout.splitlines()

    assert rows == Client(URL, token).overall("cloth")
    assert printed[0].split() == ["Rank", "Range", "Team", "Overall", "cloth", "gate"]
    assert printed[1].split() == ["1", "1", "ada", "1.0000", "1", "(1.0000)", "1", "(0.0000)"]
    assert printed[2].endswith("2 (skipped)")
    assert "one track's board" in run("leaderboard", "cloth", "--overall", "--phase", "main", env=env, status=1).stderr
    assert rows == cup.overall()
