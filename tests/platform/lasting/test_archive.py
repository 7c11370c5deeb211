"""The static site: complete, without a dead link, and without a secret."""

import re

from flawboard_site.submissions.models import Evaluation
from flawboard_site.teams import services as teams
from tests.archives import dead_links
from tests.platform import editing
from tests.platform.cup import CUP
from tests.platform.lasting.steps import entered, keep_open, refusal
from tests.platform.scenes import UserFactory, api, host, unzipped

ARCHIVE = "/api/v1/challenges/cloth/archive/"
LINKS = """
[Board](tracks/cloth/?phase=main) [Manage](/challenges/cloth/manage/) [Other](/challenges/other/) [Gone](/nowhere/)
[Private](/challenges/cloth/tracks/cloth/?phase=permanent&part=private) [Paper](https://example.org/paper)
[Up](/static/../../secret-key) [Odd](//[x) ![Tracker](https://example.org/pixel.png) 1 < 2 &amp; <script>x</script>
![Hidden](/api/v1/datasets/cloth/versions/1/splits/test/images/1/thumbnail/)
"""


def test_the_archive_holds_every_public_page_and_nothing_else(ended, tmp_path):
    keep_open(ended, daily_quota=5)
    newcomer = UserFactory(username="cy")
    bettered = entered(ended, newcomer, quality=0.5, seed=7)
    best = entered(ended, newcomer, quality=0.8, seed=8)
    teams.name_team(ended.challenge, newcomer, "Weavers")
    teams.exclude(ended.second.team, "Labelled by hand", actor=ended.organizer)
    host(ended.folder, "other")
    editing.update(ended.challenge, {"description": f"{LINKS} [Padded](/entries/00{best.pk}/)", "rules": "Be fair."})
    ended.challenge.pages.create(slug="faq", title="FAQ", body="Ask us.")

    files = unzipped(ended.as_organizer.get(ARCHIVE))
    track = "challenges/cloth/tracks/cloth"
    entries = (ended.earlier, ended.first, ended.second, bettered, best)
    assert set(files) >= {
        *("index.html", "static/flawboard/site.css", "datasets/cloth/index.html"),
        *(f"challenges/cloth/{page}index.html" for page in ("", "rules/", "pages/faq/")),
        *(f"{track}/{name}.html" for name in ("index", "phase-main", "part-public.phase-main")),
        *(f"{track}/phases/main/frozen/{edition}/{name}" for edition in (1, 2) for name in ("index.html", "badge.svg")),
        *(f"entries/{entry.pk}/index.html" for entry in entries),
        f"entries/{ended.first.pk}/badge-2.svg",
        f"api/v1/{track}/leaderboard/export/phase-main.csv",
    }
    assert [name for name in files if re.search(r"other|entries/0|manage|splits/test|submissions|\.js$", name)] == []
    assert dead_links(files) == []
    assert dead_links({name: files[name] for name in files if "rules" not in name}), "The check must be able to fail."

    front = files["index.html"].decode()
    assert f'<a href="{track}/phase-main.html"' in front
    assert '<a href="https://example.org/paper"' in front
    assert ">Manage</span>" in front
    assert "1 &lt; 2 &amp;" in front
    text = "".join(content.decode() for name, content in files.items() if not name.endswith((".jpg", ".css")))
    assert not re.search(r"<(script|form|button|input)|hx-|pixel\.png|Log in|csrf", text)

    def digits(evaluations):
        return {f"{evaluation.ranking_value:.4f}" for evaluation in evaluations}

    private = Evaluation.objects.filter(part="private")
    secrets = [
        *digits(private.filter(submission__in=(bettered, best, ended.second))),
        *(image["file_name"][:-4] for image in ended.documents["test"]["images"]),
        *(ended.track.version.digest[:16], ended.challenge.invitation, best.team.invitation),
        *(ended.organizer.username, newcomer.email, ">bo<", "Labelled by hand"),
    ]
    assert [secret for secret in secrets if secret in text] == []
    assert all(score in text for score in digits(private.filter(submission=ended.first)))

    editing.update(ended.challenge, {"visibility": "invitation"})
    assert refusal(ended.as_organizer.get(ARCHIVE))[1].endswith("cloth is not public.")


def test_links_in_a_question_add_no_files(cup, ada):
    def names():
        return set(unzipped(api(cup.organizer).get(f"{CUP}archive/")))

    thread = cup.ask(ada)
    before = names()
    links = [f"?page={'x' * 300}", "../?page=2", "../?page=3", "../?page=a.html/b", "https://example.org/?page=2"]
    cup.reply(ada, thread, " ".join(f"[Link]({link})" for link in links))
    assert names() == before
    page = unzipped(api(cup.organizer).get(f"{CUP}archive/"))[f"challenges/cup/{thread}index.html"].decode()
    assert (page.count(">Link</a>"), 'href="https://example.org/?page=2"' in page) == (5, True)
