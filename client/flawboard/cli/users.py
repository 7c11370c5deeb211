"""Commands that look after users, on the server."""

from typing import Annotated

from flawboard.cli.app import group, option
from flawboard_site.operations.startup import open_site

users = group("user", "Look after users, on the server.")


@users.command()
def add(
    name: str,
    organizer: Annotated[bool, option("They may create datasets and challenges.", "--organizer")] = False,
    admin: Annotated[bool, option("They may see and do everything.", "--admin")] = False,
) -> None:
    """Add a user, with a generated password. The last line printed is an API token."""
    open_site()
    from flawboard_site.accounts import services, tokens

    password = services.new_password()
    user = services.add_user(name, password=password, organizer=organizer, admin=admin)
    print(f"Added {name}, with the password {password} and the API token")
    print(tokens.issue(user, "Made with the account")[1])


@users.command()
def reset(name: str) -> None:
    """Give a user a new password, turn their second factor off, and enable them. This needs no mail."""
    open_site()
    from flawboard_site.accounts import selectors, services

    print(f"The new password of {name} is\n{services.reset(selectors.user_named(name))}")


@users.command()
def disable(name: str) -> None:
    """Shut a user out, and revoke their sessions and tokens. `user reset` lets them in again."""
    open_site()
    from flawboard_site.accounts import selectors, services

    services.disable(selectors.user_named(name))
    print(f"{name} is shut out.")
