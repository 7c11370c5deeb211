"""What organizers do from the People page."""

import html
import re

from flawboard_site.teams import services
from tests.platform import editing
from tests.platform.scenes import api, upload

PEOPLE = "/challenges/cloth/people/"
SUBMIT = "/challenges/cloth/tracks/cloth/submissions/new/"


def link_on(page, label):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>\s*{label}\s*</a>', page.text)[1])


def test_an_entry_for_a_team_stays_theirs_when_the_phase_is_switched(scene, ada):
    team = services.ensure_team(scene.challenge, ada)
    editing.save_phase(scene.track, None, {"slug": "warm-up", "title": "Warm-up", "split": "val"})
    boss = api(scene.organizer)
    form = boss.get(f"{SUBMIT}?team={team.pk}&phase=main")
    assert f"{SUBMIT}?team={team.pk}" in boss.get(PEOPLE).text

    address = SUBMIT + link_on(form, "Warm-up")
    hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]+)"', boss.get(address).text))
    boss.post(address, hidden | {"file": upload([])})

    assert list(scene.organizer.submissions.values_list("team__name", "phase__slug")) == [("ada", "warm-up")]


def test_a_form_for_a_team_that_is_gone_does_not_become_the_organizers_own(scene, ada, bo):
    gone = services.ensure_team(scene.challenge, bo).pk
    team = services.join(services.ensure_team(scene.challenge, ada), bo, whole_team=False)
    page = api(scene.organizer).get(f"{SUBMIT}?team={gone}")
    assert (page.status_code, "may have joined another" in page.text) == (404, True)
    assert api(ada).get(f"{SUBMIT}?team={team.pk}").status_code == 403


def test_readmit_opens_a_form_that_readmits(scene, ada):
    entry = scene.enter(ada)
    boss = api(scene.organizer)
    for page, title in ((PEOPLE, "Readmit a team"), (entry.get_absolute_url(), "Readmit an entry")):
        boss.post(link_on(boss.get(page), "Exclude"), {"reason": "Two accounts"})
        assert scene.ranking() == []
        address = link_on(boss.get(page), "Readmit")
        form = boss.get(address).text
        assert (title in form, 'name="reason"' in form) == (True, False)
        boss.post(address)
        assert scene.ranking() == [(1, "ada")]
