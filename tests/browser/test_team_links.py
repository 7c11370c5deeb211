"""A newcomer's way from a team's link into the team, and what its members do with the link."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PASSWORD, follow, send, sign_up
from tests.sites import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("teams")) as site:
        site.boss = site.client(site.add_user("boss", "--organizer"))
        site.spawn("web", "--port", site.port, "--processes", 1)
        site.wait_until_healthy("?web")
        yield site


def start_team(site, visit, slug, **settings):
    """The page of a team's founder, in a new challenge that takes on those settings once the team stands."""
    site.boss.call("POST", "challenges/", slug=slug, title="Cloth cup", visibility="public")
    founder = sign_up(visit(site, permissions=["clipboard-read"]), f"ada-{slug}")
    founder.goto(f"/challenges/{slug}/team/")
    follow(founder, "Start a team")
    send(founder, "Save", name="Weavers")
    expect(founder.locator("#invitation")).to_be_visible()
    site.boss.call("PATCH", f"challenges/{slug}/", **settings)
    return founder


def copy_link(page):
    page.wait_for_load_state()
    send(page, "Copy the link")
    expect(page.get_by_text("Copied.")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def sign_up_by_link(page, link, name, within):
    page.goto(link)
    follow(page, "Sign up", page.locator(within))
    send(page, "Sign Up", username=name, password1=PASSWORD, password2=PASSWORD)
    expect(page.get_by_role("heading", level=1)).to_have_text("Join a team: Weavers")
    return page


def test_a_newcomer_signs_up_accepts_and_joins_and_can_be_removed_again(site, visit):
    ada = start_team(site, visit, "open", rules="Be **fair**.")
    bo = sign_up_by_link(visit(site), copy_link(ada), "bo", within="main")
    expect(bo.locator(".prose")).to_contain_text("Be fair.")
    send(bo, "Join the team", accept_rules=True)
    expect(bo.locator("main .card")).to_contain_text("ada-open")
    expect(bo.get_by_role("link", name="Remove")).to_have_count(0)

    ada.reload()
    follow(ada, "Remove bo")
    send(ada, "Remove")
    expect(ada.get_by_role("heading", level=2)).to_have_text("Weavers")
    bo.reload()
    expect(bo.get_by_role("heading", level=2)).to_have_text("bo")

    old_link = copy_link(ada)
    follow(ada, "Make a new link")
    send(ada, "Make a new link")
    expect(ada.locator("#invitation")).not_to_have_text(old_link)
    assert bo.request.get(old_link).status == 404
    bo.goto(copy_link(ada))
    send(bo, "Join the team")
    expect(bo.get_by_role("heading", level=2)).to_have_text("Weavers")


def test_a_newcomer_to_a_challenge_by_invitation_joins_the_team_once_approved(site, visit):
    ada = start_team(site, visit, "closed", rules="Be fair.", visibility="invitation", needs_approval=True)
    cy = sign_up_by_link(visit(site), copy_link(ada), "cy", within="header")
    send(cy, "Join the team", accept_rules=True)
    expect(cy.get_by_role("heading", level=1)).to_have_text("Waiting for an organizer")

    boss = visit(site, "boss")
    expect(boss.get_by_role("link", name="boss", exact=True)).to_be_visible()
    boss.goto("/challenges/closed/people/?show=registrations")
    expect(boss.locator("tbody tr").first).to_contain_text("Weavers once approved")
    send(boss, "Approve")
    expect(boss.get_by_role("button", name="Approve")).to_have_count(0)

    cy.reload()
    expect(cy.get_by_role("heading", level=2)).to_have_text("Weavers")
    expect(cy.locator("main .card")).to_contain_text("ada-closed")
