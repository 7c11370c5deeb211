"""The gate before every API action. A confined token gets through only where a rule here lets it.

Behind the gate, its viewer sees no other challenge, owns no dataset, and organizes only with full access.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from flawboard_site.accounts.models import Access, Token, User
from flawboard_site.challenges.scopes import ChallengeScope
from flawboard_site.datasets.scopes import DatasetScope
from flawboard_site.teams.scopes import InvitationScope
from flawboard_site.web.actions import Action
from flawboard_site.web.errors import Forbidden, Missing
from flawboard_site.web.scopes import Scope, anyone

# The actions that each access adds, beside reading inside a challenge or a dataset. Not `list_uploads`: whoever knows
# an upload's id can submit it, and then download it.
READING = {"get_me", "list_challenges", "list_datasets"}
SUBMITTING = READING | {
    *("join_challenge", "get_invitation", "accept_invitation", "accept_terms"),
    *("begin_upload", "send_chunk", "get_upload", "abandon_upload"),
    *("submit", "describe_submission", "cancel_submission", "choose_final", "attach_model", "deliver"),
}
MANAGING = SUBMITTING | {"get_team_invitation", "join_team", "apply_configuration", "preview_configuration"}
LISTED: dict[str, set[str]] = {Access.READ: READING, Access.SUBMIT: SUBMITTING, Access.FULL: MANAGING}

GIVES_TEAM_LINK = {"get_team"}  # With it, any other account could join the team and act for it.
WHOLE_FOR_ORGANIZERS = {"export_submissions"}  # One team's part of it would pass for the whole.
MAKES_TOKENS = {"add_token", "approve_login"}
CURE = "Use the site's pages, or get a wider token on your account page or with `flawboard login URL --access {}`."


class BeyondToken(Forbidden):
    code = "beyond_token"


@contextmanager
def within_token(scope: Scope, action: Action[object]) -> Iterator[None]:
    """An organizer whose token makes them a participant is refused as one, and must be told why."""
    user = scope.request.user
    token = user.acting_token if isinstance(user, User) else None
    if token:
        _require_permitted(token, scope, action)
    try:
        yield
    except (Forbidden, Missing) as error:
        if type(error) in (Forbidden, Missing) and token and token.confines and _is_privileged(token.user):
            hint = f"That may be because this token is limited to {_limits_of(token)}. {CURE.format(Access.FULL)}"
            raise type(error)(f"{error} {hint}") from error
        raise


def _is_privileged(user: User) -> bool:
    return user.is_superuser or user.organized.exists() or user.datasets.exists()


def _require_permitted(token: Token, scope: Scope, action: Action[object]) -> None:
    if action.name in MAKES_TOKENS and (token.confines or token.expires_at):
        raise BeyondToken("A token with limits cannot make another. Use your account page, or `flawboard login`.")
    if not token.confines:
        return
    if not _permits(token, scope, action):
        cure = CURE.format(Access.SUBMIT if action.name in SUBMITTING else Access.FULL)
        raise BeyondToken(f"This token is limited to {_limits_of(token)}, which rules out “{action.title}”. {cure}")
    if token.challenge and _challenge_at(scope) not in (None, token.challenge.slug):
        raise BeyondToken(
            f"This token is limited to the challenge {token.challenge.slug}. "
            "Get one for another on your account page, or with `flawboard login`."
        )


def _permits(token: Token, scope: Scope, action: Action[object]) -> bool:
    if action.name in LISTED[token.access]:
        return True
    if token.access == Access.FULL and isinstance(scope, ChallengeScope):
        return True
    if action.method != "GET" or action.name in GIVES_TEAM_LINK:
        return False
    if action.name in WHOLE_FOR_ORGANIZERS and _would_organize(token.user, scope):
        return False
    same_for_all = type(scope) is Scope and action.allow is anyone
    return same_for_all or isinstance(scope, ChallengeScope | DatasetScope)


def _would_organize(user: User, scope: Scope) -> bool:
    return user.is_superuser or user.organized.filter(slug=_challenge_at(scope)).exists()


def _challenge_at(scope: Scope) -> str | None:
    """A slug in the URL is not looked up, so the refusal does not tell whether that challenge exists."""
    if "challenge" in scope.kwargs:
        return str(scope.kwargs["challenge"])
    return scope.challenge.slug if isinstance(scope, ChallengeScope | InvitationScope) else None


def _limits_of(token: Token) -> str:
    if token.access == Access.FULL:
        return "one challenge"
    return "reading" if token.access == Access.READ else "reading and submitting"
