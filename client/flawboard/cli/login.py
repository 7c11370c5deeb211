"""Logging in: by approval in a browser, or with a token that exists already."""

import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, app, given, option, site
from flawboard.errors import ApiError
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.connection import Connection, Json

PIPE_SECONDS = 0.5  # So long a piped token is waited for before a code is shown. It is still taken later.
SLOW_DOWN_SECONDS = 5
ACCESS_IN_WORDS = {"read": "read", "submit": "read and submit", "full": "do all that you may"}


@app.command()
def login(
    url: Annotated[str, typer.Argument(help="The site's address.")],
    challenge: Annotated[str | None, option("Ask for a token for this challenge alone.", metavar="SLUG")] = None,
    access: Annotated[str | None, option("read, submit (the default), or full, which organizers need.")] = None,
    days: Annotated[int | None, option("The token's lifetime; by default 90.")] = None,
    token: Annotated[str | None, option("Save this token instead. One can also be piped in.")] = None,
    paste: Annotated[bool, option("Ask for a token to save, without showing it.", "--paste")] = False,
    as_json: AsJson = False,
) -> None:
    """Log in, by approving a short code in a browser on any machine. The other commands then use this site."""
    from flawboard import credentials

    limits = given(challenge=challenge and challenge.partition("/")[0], access=access, days=days)
    if token is not None or paste:
        _require_no_limits(limits)
    if paste:
        token = typer.prompt("API token (make one on your account page)", hide_input=True, err=True)
    if token is None:
        token = _approved_or_piped_token(url, limits)
    if not token.strip():
        raise Refused("The token is empty. Make one on your account page, or leave out --token.")
    client = site(url, token)
    me = client.call("GET", "me/")
    file = credentials.save(client.url, token.strip())
    answer = {"url": client.url, "username": me["username"], "token": me.get("token"), "file": str(file)}
    sentence = f"Logged in as {me['username']}. The token is kept in {file}."
    output.result(answer, as_json, sentence + _limits_in_words(answer["token"]))
    if credentials.resolve(None, None) != (client.url, token.strip()):
        output.note("FLAWBOARD_URL or FLAWBOARD_TOKEN is set, and overrides this login until you unset it.")


def _require_no_limits(limits: Json) -> None:
    if limits:
        raise Refused("A token keeps the limits that it was made with. Leave out --challenge, --access and --days.")


def _limits_in_words(token: Json | None) -> str:
    if token is None:  # Older sites have no limits.
        return ""
    where = f"in {token['challenge']}" if token["challenge"] else "in every challenge"
    until = token["expires_at"][:10] if token["expires_at"] else "it is revoked"
    return f"\nIt may {ACCESS_IN_WORDS[token['access']]} {where}, until {until}."


class PipedToken:
    """A line of standard input. It is read in the background, since it may never come and never end."""

    def __init__(self) -> None:
        self.text = ""
        self._arrived = threading.Event()
        threading.Thread(target=self._read, daemon=True).start()
        self.wait(0 if os.isatty(0) else PIPE_SECONDS)

    def _read(self) -> None:
        # Unbuffered, because Python cannot end while a thread holds the lock of sys.stdin's buffer.
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as pipe:
            self.text = pipe.readline(1000).decode("utf-8-sig", errors="replace").strip()
        if self.text:
            self._arrived.set()

    def wait(self, seconds: float) -> bool:
        return self._arrived.wait(seconds)


def _approved_or_piped_token(url: str, limits: Json) -> str:
    piped = PipedToken()
    if not piped.text and (approved := _approved_token(site(url), limits, piped)):
        return approved
    _require_no_limits(limits)
    return piped.text


def _approved_token(connection: Connection, limits: Json, piped: PipedToken) -> str | None:
    """None if a piped token comes first."""
    connection.drop_token()  # A saved one that has expired would be refused.
    instructions = _begin(connection, limits)
    address = brief(instructions["verification_uri"], 300)
    output.note(f"Open {address} in a browser, on any machine, and enter the code\n")
    output.note(f"    {brief(instructions['user_code'], 20)}\n")
    output.note("Waiting for your approval. To save an API token instead, use --paste.")
    if instructions["verification_uri_complete"].startswith(f"{connection.url}/"):
        _open_browser(instructions["verification_uri_complete"])
    interval = instructions["interval"]
    while not piped.wait(interval):  # The site ends it, once the code has expired.
        try:
            return str(connection.call("POST", "device/token/", device_code=instructions["device_code"])["token"])
        except ApiError as error:
            if error.code == "slow_down":
                interval += SLOW_DOWN_SECONDS
            elif error.code != "authorization_pending":
                raise
    return None


def _begin(connection: Connection, limits: Json) -> Json:
    import socket

    try:
        instructions: Json = connection.call("POST", "device/", name=f"Login on {socket.gethostname()}"[:100], **limits)
    except ApiError as error:
        if error.code == "not_found":
            raise Refused("This site is too old to approve a login. Make a token there, and use --paste.") from None
        raise
    return instructions


def _open_browser(address: str) -> None:
    """Only on a desktop. Elsewhere it could be a text browser, which would take the terminal over."""
    import webbrowser

    has_desktop = sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    if has_desktop and sys.stderr.isatty() and "SSH_CONNECTION" not in os.environ:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()  # It may wait for the browser.
