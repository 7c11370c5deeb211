"""Who is asking. Each subject's `access` module says what they may see, and every look-up starts there."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Concatenate, cast

from django.contrib.auth.models import AnonymousUser

from flawboard_site.accounts.models import Access, User
from flawboard_site.web.errors import LoginNeeded


class Viewer:
    def __init__(self, user: User | AnonymousUser, previewing: bool = False) -> None:
        self.user = user if isinstance(user, User) else None
        self.previewing = previewing  # An organizer who wants to see what a participant does.
        self.is_admin = bool(self.user and self.user.is_admin)
        token = self.user.acting_token if self.user else None
        self.only_challenge_id = token.challenge_id if token else None  # To this viewer, no other challenge exists.
        self.only_takes_part = token is not None and token.access != Access.FULL  # They organize nothing.
        self.answers: dict[Hashable, object] = {}

    def require_user(self) -> User:
        if self.user is None:
            raise LoginNeeded("Log in first, or send an API token.")
        return self.user


def once_per_viewer[**Arguments, Answer](
    selector: Callable[Concatenate[Viewer, Arguments], Answer],
) -> Callable[Concatenate[Viewer, Arguments], Answer]:
    """A viewer lasts for one request, in which a page may ask the same thing for each of its rows."""

    @wraps(selector)
    def remembering(viewer: Viewer, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        key = (selector, args, tuple(kwargs.items()))
        if key not in viewer.answers:
            viewer.answers[key] = selector(viewer, *args, **kwargs)
        return cast(Answer, viewer.answers[key])

    return remembering
