"""The commands for the end of a challenge."""

import json

from flawboard_site.accounts import tokens
from tests.datasets import save
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory


def test_an_organizer_reads_the_leads_and_fetches_what_a_team_has_delivered(empty_site):
    site = empty_site
    scene = Scene(site.folder / "cloth")
    users = [UserFactory(username=name) for name in ("ada", "bo")]
    first, second = (scene.enter(user, scene.predictions(0.6), score=False) for user in users)
    boss = tokens.issue(scene.organizer, "test").secret
    ada = tokens.issue(users[0], "test", access="submit").secret
    asked = {"teams": [first.team_id], "items": ["report", "code"], "due_at": "2099-01-01T00:00Z"}
    site.client(boss).call("POST", "challenges/cloth/materials/", **asked)

    leads = site.run("challenge", "integrity", "cloth", token=boss).stdout
    assert f"The same file: ada, bo #{first.pk} #{second.pk}" in leads

    report = save(site.folder / "our paper.pdf", b"A report.")
    assert "only for these: report, code" in site.run("deliver", "cloth", "model", report, token=ada, status=1).stderr
    assert "Still to deliver: code." in site.run("deliver", "cloth", "report", report, token=ada).stdout
    empty = save(site.folder / "code.zip", b"")
    assert "code.zip is empty." in site.run("deliver", "cloth", "code", empty, token=ada, status=1).stderr
    table = site.run("challenge", "materials", "cloth", "--output", "got", token=boss).stdout
    team_id, name, _, *states = table.splitlines()[1].split()
    assert (team_id, name, states) == (str(first.team_id), "ada", ["delivered", "awaited", "–"])
    assert (site.folder / f"got/team-{first.team_id}/report.pdf").read_bytes() == b"A report."
    assert json.loads(site.run("challenge", "materials", "cloth", "--json", token=boss).stdout)[0]["team"] == "ada"

    editing.publish(scene.phase)
    site.client(boss).keep_open("cloth")
    assert "“permanent”. --phase shows the others: main." in site.run("leaderboard", "cloth", token=boss).stderr
