"""The stable page of a challenge's overall result."""

from flawboard_site.challenges.models import Track
from flawboard_site.events.models import Event
from flawboard_site.lasting.models import FrozenOverallRow
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions import services
from tests.platform import editing
from tests.platform.lasting.steps import OPEN, entered
from tests.platform.scenes import api, drain, received

PAGE = "/challenges/cloth/overall/frozen/{}/"


def edition(number, user=None):
    return api(user).get("/api/v1" + PAGE.format(number))


def rows_of(number):
    return [(row["rank"], row["team"], row["score"], row["validity"]) for row in edition(number).json()["results"]]


def test_it_freezes_with_the_last_track_and_what_happens_later_adds_editions(scene, ada, bo):
    values = {"slug": "more", "task": "box", "options": {"mean_rank_of": ["ap", "ap50"]}}
    more = editing.set_up_track(Track(challenge=scene.challenge), scene.track.version, values)
    phase = editing.save_phase(more, None, {"slug": "main"})
    organizer = api(scene.organizer)
    organizer.patch("/api/v1/challenges/cloth/", {"overall": {"rule": "mean_rank"}}, format="json")
    first = scene.enter(ada, scene.predictions(0.9))
    scene.enter(bo, scene.predictions(0.3))
    only = services.submit(phase=phase, team=first.team, author=ada, upload=received(scene.predictions(0.8)))
    organizer.post("/api/v1/challenges/cloth/awards/", {"team": first.team_id, "title": "Cup"})
    awarded = ada.notifications.filter(title="Your team has an award: Cup")
    editing.publish(scene.phase)
    drain()
    assert (edition(1, scene.organizer).status_code, awarded.count()) == (404, 0)
    assert "Shown once" in organizer.get("/challenges/cloth/winners/").text
    editing.publish(phase)
    drain()
    assert awarded.get().path == "/challenges/cloth/overall/"
    assert "Shown once" not in organizer.get("/challenges/cloth/winners/").text
    assert Event.objects.filter(kind="board.frozen").latest("id").details == {"board": "overall", "edition": "1"}
    assert "<strong>2.00</strong>" in api().get(PAGE.format(1)).text

    live = api().get("/api/v1/challenges/cloth/overall/").json()["results"]
    assert rows_of(1) == [(row["rank"], row["team"], row["score"], "stands") for row in live]
    assert rows_of(1) == [(1, "ada", 1.0, "stands"), (2, "bo", 2.0, "stands")]
    assert f'href="{PAGE.format(1)}"' in api().get("/challenges/cloth/overall/").text
    assert "@misc{cloth-overall-1," in api().get(PAGE.format(1)).text
    of_more = api().get("/api/v1/challenges/cloth/tracks/more/phases/main/frozen/1/").json()
    assert of_more["results"][0]["mean_rank"] == 1
    assert of_more["scored_on"]["metric"].startswith("the mean rank in ")

    assert organizer.post(OPEN).status_code == 201
    organizer.patch(f"{scene.at}phases/permanent/", {"daily_quota": 5})
    entered(scene, bo, quality=1.0)
    organizer.post(f"{scene.at}phases/permanent/close/")
    drain()
    assert edition(1).json()["editions"] == 1

    services.exclude(only, "Late", actor=scene.organizer)
    drain()
    assert rows_of(1) == [(1, "", None, "excluded"), (2, "bo", 2.0, "stands")]
    assert [cell["submission"] for cell in edition(2).json()["results"][0]["cells"]] == [first.pk, None]
    delete_account(ada)
    drain()
    assert (rows_of(2)[0], rows_of(3)[0][:2]) == ((1, "", None, "withdrawn"), (1, "bo"))
    assert "ada" not in FrozenOverallRow.objects.values_list("team_name", flat=True)

    editing.update(scene.challenge, {"visibility": "sealed"})
    addresses = [PAGE.format(1), f"{PAGE.format(1)}badge.svg", f"/api/v1{PAGE.format(1)}"]
    for user, status in ((None, 404), (bo, 404), (scene.organizer, 200)):
        assert [api(user).get(address).status_code for address in addresses] == [status] * 3


def test_a_rule_that_changed_while_another_phase_was_planned_adds_an_edition(ended):
    def set_rule(rule):
        assert (
            ended.as_organizer.patch(
                "/api/v1/challenges/cloth/", {"overall": {"rule": rule}}, format="json"
            ).status_code
            == 200
        )
        drain()

    set_rule("mean_rank")
    editing.save_phase(ended.track, None, {"slug": "later", "opens_at": "2099-01-01T00:00Z"})
    set_rule("weighted_mean")
    ended.as_organizer.delete(f"{ended.at}phases/later/")
    drain()
    assert [edition(number).json()["rule"] for number in (1, 2)] == ["Mean rank", "Weighted mean"]
