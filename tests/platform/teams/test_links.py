"""A team's link, which also admits to the challenge, and removing a member."""

import pytest

from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services
from tests.platform import editing
from tests.platform.audit_log import Line, LogReader
from tests.platform.challenges.test_exposure import digest_on
from tests.platform.scenes import UserFactory, api

CHALLENGE = "/api/v1/challenges/cloth/"


@pytest.fixture
def looms(scene, ada):
    return services.name_team(scene.challenge, ada, "Looms")


def link_of(team):
    team.refresh_from_db()
    return team.get_invitation_url()


def members_of(team):
    return sorted(team.members.values_list("user__username", flat=True))


def approve(scene, user):
    address = f"/challenges/cloth/registrations/{user.registrations.get().pk}/"
    return api(scene.organizer).post(address, {"status": "approved"}, follow=True)


@pytest.mark.parametrize("visibility", ["public", "invitation", "sealed"])
def test_a_newcomer_accepts_the_rules_and_joins_on_the_links_page(scene, looms, bo, visibility):
    editing.update(scene.challenge, {"visibility": visibility, "rules": "Be fair."})
    log = LogReader(scene.organizer)
    browser = api(bo)
    page = browser.get(link_of(looms))
    assert ("Be fair." in page.text, "accept_rules" in page.text, "whole_team" in page.text) == (True, True, False)

    assert browser.post(link_of(looms), {"digest": digest_on(page)}).status_code == 403
    assert not bo.registrations.exists()
    joined = browser.post(link_of(looms), {"digest": digest_on(page), "accept_rules": "on"})

    assert (joined.url, members_of(looms)) == ("/challenges/cloth/team/", ["ada", "bo"])
    assert (bo.registrations.get().rules, scene.challenge.teams.count()) == ("Be fair.", 1)
    assert browser.get(link_of(looms)).url == "/challenges/cloth/team/"
    admitted = [Line("Enter the challenge by a team's link", {"team": "Looms"})]
    assert log.new_lines(bo) == ([] if visibility == "public" else admitted)


def test_a_newcomer_who_needs_approval_joins_the_team_with_it(scene, looms, ada, bo):
    editing.update(scene.challenge, {"visibility": "invitation", "needs_approval": True})
    registration = api(bo).post(f"/api/v1{link_of(looms)}").json()["registration"]
    assert [registration[key] for key in ("status", "team", "awaited_team")] == ["pending", None, "Looms"]
    assert (members_of(looms), api(bo).get(CHALLENGE).status_code) == (["ada"], 404)
    assert "Waiting for an organizer" in api(bo).get(link_of(looms)).text
    assert "waits for an organizer" in api(ada).get("/challenges/cloth/team/").text

    assert "no more members" not in approve(scene, bo).text
    assert (members_of(looms), bo.registrations.get().awaited_team) == (["ada", "bo"], None)


def test_an_approval_holds_when_the_team_has_filled_up_meanwhile(scene, looms, bo):
    editing.update(scene.challenge, {"needs_approval": True, "max_team_size": 2})
    cy = UserFactory(username="cy")
    for newcomer in (bo, cy):
        api(newcomer).post(link_of(looms))
    approve(scene, bo)
    assert "cy is approved, but Looms can take no more members." in approve(scene, cy).text
    assert list(cy.registrations.values_list("status", "team", "awaited_team")) == [("approved", None, None)]
    assert (members_of(looms), scene.challenge.teams.count()) == (["ada", "bo"], 1)


def test_someone_who_waits_follows_their_team_into_a_merge(scene, looms, ada, bo):
    mills = services.name_team(scene.challenge, UserFactory(username="cy"), "Mills")
    editing.update(scene.challenge, {"needs_approval": True})
    api(bo).post(link_of(looms))
    api(ada).post(link_of(mills))
    approve(scene, bo)
    assert members_of(mills) == ["ada", "bo", "cy"]


@pytest.mark.parametrize("needs_approval", [False, True])
def test_a_link_that_cannot_add_a_member_admits_nobody_to_the_challenge(scene, looms, ada, bo, needs_approval):
    editing.update(scene.challenge, {"visibility": "invitation", "needs_approval": needs_approval, "max_team_size": 1})

    def attempt():
        status = api(bo).post(f"/api/v1{link_of(looms)}").status_code
        assert not bo.registrations.exists()
        return status

    assert attempt() == 409
    editing.update(scene.challenge, {"max_team_size": 2})
    services.exclude(looms, "Two accounts", actor=None)
    assert attempt() == 403
    services.exclude(looms, "", actor=None)
    editing.update(scene.challenge, {"visibility": "draft"})
    assert attempt() == 404
    editing.update(scene.challenge, {"visibility": "invitation"})
    services.decide(ada.registrations.get(), "rejected", actor=scene.organizer)
    assert attempt() == 404


def test_a_link_does_not_undo_a_declined_registration(scene, looms, bo):
    services.decide(services.register(scene.challenge, bo, accept_rules=False), "rejected", actor=scene.organizer)
    assert api(bo).post(f"/api/v1{link_of(looms)}").json()["error"]["message"] == "Your registration was declined."
    assert members_of(looms) == ["ada"]


def test_a_new_link_ends_the_old_one_even_for_those_who_wait(scene, looms, ada, bo):
    editing.update(scene.challenge, {"needs_approval": True})
    old_link = link_of(looms)
    api(bo).post(old_link)
    new_code = api(ada).post(f"{CHALLENGE}team/renew-link/").json()["invitation"]
    approve(scene, bo)
    assert (members_of(looms), api(bo).post(old_link).status_code) == (["ada"], 404)
    assert api(bo).post(f"{CHALLENGE}team/join/{new_code}/").json()["members"] == ["ada", "bo"]


def test_a_removed_member_goes_on_alone_with_the_spent_quota_and_without_the_link(scene, looms, ada, bo):
    scene.set(total_quota=3)
    old_link = link_of(looms)
    api(bo).post(old_link)
    entry = scene.enter(bo)
    log = LogReader(scene.organizer)

    assert api(ada).post(f"{CHALLENGE}teams/{looms.pk}/remove-member/", {"username": "bo"}).json()["members"] == ["ada"]

    alone = bo.registrations.get().team
    assert (alone.name, quota_of(alone, scene.phase).left, scene.ranking()) == ("bo", 2, [(1, "Looms")])
    assert [api(bo).get(address).status_code for address in (old_link, entry.get_absolute_url())] == [404, 404]
    names = {"person": "bo", "team": "bo", "former_team": "Looms"}
    assert log.new_lines(ada) == [Line("Remove a member from a team", names)]


def test_a_member_removes_only_those_who_came_later_and_an_organizer_anyone(scene, bo, looms, ada):
    cy = UserFactory(username="cy")
    services.ensure_team(scene.challenge, cy)
    services.join(services.ensure_team(scene.challenge, bo), cy, whole_team=False)
    services.join(looms, cy, whole_team=True)

    def remove(actor, username):
        return api(actor).post(f"{CHALLENGE}teams/{looms.pk}/remove-member/", {"username": username}).status_code

    assert [remove(cy, "ada"), remove(cy, "bo"), remove(bo, "ada"), remove(ada, "nobody")] == [403, 403, 403, 400]
    assert [remove(bo, "cy"), remove(cy, "bo")] == [200, 403]
    assert [remove(scene.organizer, "ada"), remove(scene.organizer, "bo")] == [200, 409]
    assert members_of(looms) == ["bo"]


def test_approving_a_member_who_followed_their_own_teams_link_keeps_the_team(scene, looms, bo):
    services.join(looms, bo, whole_team=False)
    services.decide(bo.registrations.get(), "pending", actor=scene.organizer)
    api(bo).post(link_of(looms))
    approve(scene, bo)
    assert members_of(looms) == ["ada", "bo"]


def test_an_approval_takes_no_teammates_along_to_another_team(scene, looms, ada, bo):
    services.join(looms, bo, whole_team=False)
    mills = services.name_team(scene.challenge, UserFactory(username="cy"), "Mills")
    services.decide(bo.registrations.get(), "pending", actor=scene.organizer)
    api(bo).post(link_of(mills))
    approve(scene, bo)
    assert (members_of(looms), members_of(mills)) == (["ada", "bo"], ["cy"])
