"""Leads where accounts of different teams share a network address or a mailbox."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.template.defaultfilters import pluralize

from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.integrity.addresses import kept_since
from flawboard_site.integrity.leads import CitedAccount, Kind, Lead, Level
from flawboard_site.integrity.models import Sighting

MOST_TEAMS = 3  # More at one address are taken for a campus or a company.


def shared_address_leads(challenge: Challenge) -> Iterator[Lead]:
    participants = challenge.registrations.exclude(user__in=challenge.organizers.all()).exclude(team=None)
    registrations = participants.select_related("user", "team").in_bulk()
    sightings = Sighting.objects.filter(registration__challenge=challenge, seen_at__gte=kept_since())
    networks = [(digest, id) for digest, id in sightings.values_list("digest", "registration") if id in registrations]
    for ids, count in _sharing(networks, registrations).items():
        accounts = _cited(ids, registrations)
        is_crowd = len({account.team for account in accounts}) > MOST_TEAMS
        yield Lead(
            kind=Kind.ADDRESS,
            level=Level.LOW if is_crowd else Level.MEDIUM,
            strength=count / len(ids),
            title="Accounts that share a network address",
            evidence=f"These {len(ids):,} accounts have {count:,} address{pluralize(count, 'es')} in common.",
            explanations="A university, a company or a VPN puts many people behind one address.",
            accounts=accounts,
        )
    mailboxes = [(_mailbox(member.user.email), id) for id, member in registrations.items() if member.user.email]
    for ids in _sharing(mailboxes, registrations):
        yield Lead(
            kind=Kind.ADDRESS,
            level=Level.MEDIUM,
            strength=1,
            title="Accounts that share a mailbox",
            evidence=f"The mail addresses of these {len(ids):,} accounts are the same, apart from any tag after a +.",
            explanations="A group may share a mailbox, and anyone can type an address that is not theirs.",
            accounts=_cited(ids, registrations),
        )


def _mailbox(address: str) -> str:
    name, _, domain = address.casefold().rpartition("@")
    return f"{name.partition('+')[0]}@{domain}"


def _sharing(uses: Iterable[tuple[str, int]], registrations: dict[int, Registration]) -> dict[frozenset[int], int]:
    """Each set of registrations, of more than one team, that has addresses to itself, and how many it has."""
    users_of = defaultdict(set)
    for address, id in uses:
        users_of[address].add(id)
    counts: dict[frozenset[int], int] = defaultdict(int)
    for ids in users_of.values():
        if len({registrations[id].team_id for id in ids}) > 1:
            counts[frozenset(ids)] += 1
    return counts


def _cited(ids: Iterable[int], registrations: dict[int, Registration]) -> list[CitedAccount]:
    members = (registrations[id] for id in sorted(ids))
    return [CitedAccount(member.user.username, member.team, member.created_at) for member in members]
