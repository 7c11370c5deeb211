"""Whether this is the light client or the full install, and what to install for more.

Nothing of ours is on an index, which would answer with a stranger's package. So every line names an address.
"""

import json
import re
import shlex
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

CLIENT = "flawboard-client"
CLIENT_FOLDER = "flawboard_client"  # client/wheel-files/flawboard_client/__init__.py explains it.
IS_LIGHT = Path(__file__).parents[1].name == CLIENT_FOLDER
ONLY_IN_FULL_INSTALL = ("flawboard_site", "flawboard_workers", "django")


class NotInstalled(ModuleNotFoundError):
    """The light client was asked for more than it has. The message says what to install."""


def require_full_install(what: str = "This command") -> None:
    if IS_LIGHT:
        raise needs_full_install(what)


def require_scoring(what: str) -> None:
    """Before the work starts, since a scorer imports some of its libraries only when it comes to them."""
    if not IS_LIGHT:
        return
    from importlib import metadata

    for requirement in metadata.requires(CLIENT) or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        if "scoring" in requirement.partition(";")[2] and not any(metadata.distributions(name=name)):
            raise needs_scoring(what)


def explained(error: ModuleNotFoundError) -> NotInstalled:
    """What the light client must be given, so that the import succeeds."""
    if isinstance(error, NotInstalled):
        return error
    package = (error.name or "").partition(".")[0]
    return needs_full_install("This command") if package in ONLY_IN_FULL_INSTALL else needs_scoring("This command")


def needs_scoring(what: str) -> NotInstalled:
    client, _ = _addresses()
    requirement = shlex.quote(f"{CLIENT}[scoring] @ {client}")
    return NotInstalled(f"{what} needs the client's scoring extra. Install it with:\n    pip install {requirement}")


def needs_full_install(what: str) -> NotInstalled:
    _, repository = _addresses()
    return NotInstalled(
        f"{what} needs the full install of Flawboard, and this is the light client. Install it from its repository:\n"
        f"    pip install {shlex.quote(repository)}"
    )


def _addresses() -> tuple[str, str]:
    """Those of the client and of its repository, as far as the installer's record (PEP 610) tells them."""
    from importlib import metadata

    record = json.loads(metadata.distribution(CLIENT).read_text("direct_url.json") or "{}")
    url = record.get("url", "ADDRESS_ON_THE_SUBMIT_TAB")
    if "vcs_info" in record:
        repository = f"git+{url}@{record['vcs_info']['commit_id']}"
        return f"{repository}#subdirectory=client", repository
    if "dir_info" in record:
        return url, url.removesuffix("/client")
    return url, "git+ADDRESS_OF_THE_REPOSITORY"


def warn_of_mixed_versions() -> None:
    """The client's wheel has the words, since it must say them beside a full install of any age."""
    client = find_spec(CLIENT_FOLDER)
    if client and client.origin:  # An uninstaller may leave the bare folder.
        import_module(CLIENT_FOLDER).warn_of_mixed_versions()
