"""Commands that look after users, on the server."""

from typing import Annotated

from flawboard.cli import output
from flawboard.cli.app import AsJson, group, open_site, option

users = group("user", "Look after users, on the server.")


@users.command()
def add(
    name: str,
    organizer: Annotated[bool, option("They may create datasets and challenges.", "--organizer")] = False,
    admin: Annotated[bool, option("They may see and do everything.", "--admin")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a user, with a generated password. The last line printed is an API token."""
    open_site()
    from flawboard_site.accounts import services, tokens

    password = services.new_password()
    user = services.add_user(name, password=password, organizer=organizer, admin=admin)
    _, token = tokens.issue(user, "Made with the account")
    in_words = f"Added {name}, with the password {password} and the API token\n{token}"
    output.result({"username": user.username, "password": password, "token": token}, as_json, in_words)


@users.command()
def reset(name: str, as_json: AsJson = False) -> None:
    """Give a user a new password, turn their second factor off, and enable them. This needs no mail."""
    open_site()
    from flawboard_site.accounts import selectors, services

    password = services.reset(selectors.user_named(name))
    output.result({"username": name, "password": password}, as_json, f"The new password of {name} is\n{password}")


@users.command()
def disable(name: str, as_json: AsJson = False) -> None:
    """Shut a user out, and revoke their sessions and tokens. `user reset` lets them in again."""
    open_site()
    from flawboard_site.accounts import selectors, services

    services.disable(selectors.user_named(name))
    output.result({"username": name, "disabled": True}, as_json, f"{name} is shut out.")
