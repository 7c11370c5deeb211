"""Accounts that share an address. The addresses here are only words in a request's headers."""

import hashlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from flawboard_site.challenges.models import Challenge
from flawboard_site.integrity.models import Sighting
from flawboard_site.operations import personal_data, sweep
from flawboard_site.teams import services as teams
from tests.platform.scenes import UserFactory, api, upload

HOME, OFFICE, PROXY = "203.0.113.7", "198.51.100.9", "192.0.2.1"


@pytest.fixture
def challenge(db):
    challenge = Challenge.objects.create(slug="cloth", visibility="public")
    challenge.organizers.add(UserFactory())
    return challenge


def join(challenge, name, peer, forwarded=None, **account):
    user = UserFactory(username=name, **account)
    headers = {"X-Forwarded-For": forwarded} if forwarded else {}
    answer = api(user).post(f"/api/v1/challenges/{challenge.slug}/join/", REMOTE_ADDR=peer, headers=headers)
    assert answer.status_code == 200
    teams.ensure_team(challenge, user)
    return user


def sharing(challenge):
    leads = api(challenge.organizers.get()).get("/api/v1/challenges/cloth/integrity/").json()["leads"]
    return [(lead["level"], "".join(account["username"] for account in lead["accounts"])) for lead in leads]


def test_teams_at_one_address_are_listed_but_not_teammates_and_a_crowd_comes_last(challenge):
    for name in "abcd":
        join(challenge, name, OFFICE)
    first, second = (join(challenge, name, peer) for name, peer in (("e", HOME), ("f", f"::ffff:{HOME}")))
    for name, peer in {
        "g": "2001:db8::1",
        "h": "2001:db8::2:5",
        "i": "2001:db8:0:1::1",
        "j": "::1",
        "k": "::1",
    }.items():
        join(challenge, name, peer)
    assert sharing(challenge) == [("medium", "ef"), ("medium", "gh"), ("low", "abcd")]
    teams.join(first.registrations.get().team, second, whole_team=False)
    assert sharing(challenge) == [("medium", "gh"), ("low", "abcd")]


@pytest.mark.parametrize(("proxies", "expected"), [(0, ["abc"]), (1, ["ab"]), (2, ["ac"]), (3, [])])
def test_only_what_the_trusted_proxies_say_is_believed(challenge, settings, proxies, expected):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for name, forwarded in {"a": f"{OFFICE}, {HOME}", "b": f"nonsense, {HOME}", "c": f"{OFFICE}, 203.0.113.8"}.items():
        join(challenge, name, PROXY, forwarded)
    assert [names for _, names in sharing(challenge)] == expected


def test_only_keyed_hashes_are_stored_and_they_link_nothing_across_challenges_or_sites(challenge, settings):
    other = Challenge.objects.create(slug="other", visibility="public")
    join(challenge, "a", HOME)
    join(other, "b", HOME)
    settings.SECRET_KEY = "another site's key, which is long enough"
    join(challenge, "c", HOME)
    stored = str([list(model._base_manager.values()) for model in apps.get_models()])
    assert [form for form in (HOME, hashlib.sha256(HOME.encode()).hexdigest()) if form in stored] == []
    assert len(set(Sighting.objects.values_list("digest", flat=True))) == 3


def test_a_hash_is_kept_for_the_stated_time_and_is_exported_and_erased_with_its_account(challenge, settings):
    settings.ADDRESS_DAYS = 30
    users = [join(challenge, name, HOME) for name in "abc"]
    assert "for 30 days" in api(challenge.organizers.get()).get("/challenges/cloth/integrity/").text
    assert "for 30 days" in api(users[0]).get(reverse("account")).text
    for user, days in zip(users, (31, 29, 29), strict=True):
        Sighting.objects.filter(registration__user=user).update(seen_at=timezone.now() - timedelta(days=days))
    assert sharing(challenge) == [("medium", "bc")]
    sweep.tidy()
    assert [len(personal_data.personal_data(user)["network_addresses"]) for user in users] == [0, 1, 1]
    personal_data.delete_account(users[1])
    assert Sighting.objects.count() == 1
    settings.ADDRESS_DAYS = 0
    sweep.tidy()
    join(challenge, "d", HOME)
    assert Sighting.objects.count() == 0


def test_submitting_is_noted_too_whether_by_the_api_or_by_the_form(scene):
    first, second = join(scene.challenge, "a", HOME), join(scene.challenge, "b", OFFICE)
    api(first).post(f"{scene.at}submissions/", {"file": upload([])}, REMOTE_ADDR=PROXY)
    api(second).post("/challenges/cloth/tracks/cloth/submissions/new/", {"file": upload([])}, REMOTE_ADDR=PROXY)
    assert sharing(scene.challenge) == [("medium", "ab")]


def test_one_mailbox_is_listed_without_showing_it(challenge):
    for name, email in {"a": "weaver@example.org", "b": "Weaver+2@example.org", "c": "", "d": ""}.items():
        join(challenge, name, "127.0.0.1", email=email)
    assert sharing(challenge) == [("medium", "ab")]
    assert "example.org" not in api(challenge.organizers.get()).get("/challenges/cloth/integrity/").text
