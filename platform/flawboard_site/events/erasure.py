"""Events keep texts as they were. Someone who deletes their account must not live on in them."""

import json
import re
from collections.abc import Iterable

from allauth.account.models import EmailAddress

from flawboard_site.accounts.models import User
from flawboard_site.events.models import Event

PLACEHOLDER = "(deleted user)"
# These hold the site's own words, or parts of its URLs. A user called "test" or "public" is not meant there.
IMPERSONAL = frozenset(
    {"challenge", "track", "phase", "dataset", "version", "split", "slug", "task", "metric", "status", "visibility"}
)
# Nor is one called "12" or "yes" in a quota, a deadline or a switch. Only these fields can hold such a name alone.
NAMING = frozenset({"organizers", "team", "former_team", "team_name", "name"})
FIGURE = re.compile(r"yes|no|[\d.:+T-]+")
# The characters of usernames and addresses.
WORD = re.compile(r"[\w.@+-]")
WORD_EDGE = ".@+-"
ADDRESS = re.compile(r"[^@]+@[^@]+\.[^@]+")


class Mentions:
    """Finds names or addresses in a text, in any letter case, where they are not a part of another."""

    def __init__(self, names: Iterable[str]) -> None:
        # Release 0.1.0 logged some values as JSON, with its escapes.
        spellings = {spelling for name in names if name for spelling in (name, json.dumps(name)[1:-1])}
        longest_first = sorted(spellings, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)", re.IGNORECASE)

    def are_in(self, text: str) -> bool:
        return any(map(_is_mention, self.pattern.finditer(text)))

    def erased_from(self, text: str) -> str:
        return self.pattern.sub(lambda found: PLACEHOLDER if _is_mention(found) else found[0], text)


def _is_mention(found: re.Match[str]) -> bool:
    """So "ada" is meant in "ada_v2.json", but not in "Canada", nor in the name of another user "ada.b"."""
    text, name = found.string, found[0]
    start, end = found.span()
    follows_escape = text.endswith(("\\n", "\\r", "\\t"), 0, start)
    if _are_alike(name[-1], text[end : end + 1]):
        return False
    if _are_alike(name[0], text[start - 1 : start]) and not follows_escape:
        return False
    word = _word_around(text, start, end)
    if word == name.strip(WORD_EDGE):
        return True
    return not ADDRESS.fullmatch(word) and not User.objects.filter(username__iexact=word).exists()


def _are_alike(first: str, second: str) -> bool:
    """Whether two characters run together. Scripts without letter case also do without spaces between words."""
    both = (first, second)
    return all(map(str.isdigit, both)) or all(character.lower() != character.upper() for character in both)


def _word_around(text: str, start: int, end: int) -> str:
    while start > 0 and WORD.match(text[start - 1]):
        start -= 1
    while end < len(text) and WORD.match(text[end]):
        end += 1
    return text[start:end].strip(WORD_EDGE)


def erase_person(user: User) -> None:
    """From every log. A name is theirs only since their sign-up, so a new account cannot rewrite earlier lines."""
    addresses = [user.email, *EmailAddress.objects.filter(user=user).values_list("email", flat=True)]
    full_name = user.get_full_name() if user.first_name and user.last_name else ""
    before_signup = Mentions(addresses)
    since_signup = Mentions([*addresses, user.username, full_name])
    changed = []
    for event in Event.objects.only("details", "changes", "created_at").iterator():
        mentions = since_signup if event.created_at >= user.date_joined else before_signup
        if _erase_from(event, mentions):
            changed.append(event)
    Event.objects.bulk_update(changed, ["details", "changes"], batch_size=100)


def _erase_from(event: Event, mentions: Mentions) -> bool:
    """Whether there was anything to erase. It saves nothing."""

    def erased(field: str, text: str) -> str:
        is_figure = field not in NAMING and FIGURE.fullmatch(text)
        return text if is_figure or field in IMPERSONAL else mentions.erased_from(text)

    details = {name: erased(name, text) for name, text in event.details.items()}
    changes = [
        change | {side: erased(change["field"], change[side]) for side in ("old", "new")} for change in event.changes
    ]
    is_changed = (details, changes) != (event.details, event.changes)
    event.details = details
    event.changes = changes
    return is_changed
