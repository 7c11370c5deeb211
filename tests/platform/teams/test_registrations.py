"""Joining a challenge: rules, invitations and approval."""

from flawboard_site.teams import services
from tests.platform import editing
from tests.platform.challenges.test_exposure import digest_on, statuses
from tests.platform.scenes import UserFactory, api, upload


def test_rules_invitation_and_approval_stand_between_a_stranger_and_a_submission(scene, ada):
    editing.update(scene.challenge, {"visibility": "invitation", "needs_approval": True, "rules": "Be fair."})
    client, boss, link = api(ada), api(scene.organizer), f"/api/v1/invitations/{scene.challenge.invitation}/"

    def attempt():
        return client.post(f"{scene.at}submissions/", {"file": upload([])}).status_code

    assert (attempt(), client.post(link).json()["error"]["code"]) == (404, "not_registered")
    registration = client.post(link, {"accept_rules": True}).json()
    assert (registration["status"], attempt()) == ("pending", 404)
    boss.post(f"/api/v1/challenges/cloth/registrations/{registration['id']}/", {"status": "approved"})
    boss.post("/api/v1/challenges/cloth/renew-invitation/")
    assert (attempt(), api(UserFactory()).post(link, {"accept_rules": True}).status_code) == (201, 404)
    boss.post(
        f"/api/v1/challenges/cloth/teams/{services.ensure_team(scene.challenge, ada).pk}/exclude/",
        {"reason": "Two accounts"},
    )
    assert attempt() == 403
    log = boss.get("/api/v1/challenges/cloth/events/").json()["results"]
    assert [event["action"] for event in log[:3]] == [
        "Exclude a team",
        "Make a new invitation link",
        "Approve or decline a registration",
    ]


def test_changed_rules_are_accepted_again_as_they_were_read(scene, ada):
    client, form = api(ada), "/challenges/cloth/join/"

    def may_submit():
        return client.post(f"{scene.at}submissions/", {"file": upload([])}).status_code == 201

    assert may_submit()
    editing.update(scene.challenge, {"rules": "Be fair."})
    assert (may_submit(), statuses(client)) == (False, {"not_registered"})
    assert "Accept the changed rules" in client.get("/challenges/cloth/").text
    assert client.post(f"/api/v1{form}").status_code == 403
    read = digest_on(client.get(form))

    editing.update(scene.challenge, {"rules": "Publish your code."})
    again = client.post(form, {"accept_rules": "on", "digest": read})

    assert (again.status_code, "Publish your code." in again.text, " checked" in again.text) == (409, True, False)
    assert not may_submit()
    client.post(form, {"accept_rules": "on", "digest": digest_on(again)})
    assert (may_submit(), ada.registrations.get().rules) == (True, "Publish your code.")
    assert ada.submissions.values("team").distinct().count() == 1


def test_someone_who_will_not_accept_changed_rules_can_still_leave_their_team(scene, ada):
    code = api(UserFactory()).put("/api/v1/challenges/cloth/team/", {"name": "Weavers"}).json()["invitation"]
    api(ada).post(f"/api/v1/challenges/cloth/team/join/{code}/")
    editing.update(scene.challenge, {"rules": "Publish your code."})
    assert api(ada).post("/api/v1/challenges/cloth/team/leave/").json()["members"] == ["ada"]
