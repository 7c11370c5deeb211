"""What a client and a site tell each other about their versions, and when the two fit."""

import re

SITE_HEADER = "Flawboard-Version"
CLIENT_PRODUCT = "flawboard/"  # The client's User-Agent is this and its version.
VERSION = re.compile(r"\d{1,4}\.\d{1,4}[0-9a-z.]{0,20}", re.ASCII)


def fit(first: str, second: str) -> bool:
    """Releases that differ only in their third number have the same API."""
    return first.split(".")[:2] == second.split(".")[:2]


def misfit_warning(client: str, site: str) -> str:
    return f"This client is Flawboard {client} and the site runs {site}, so commands may fail and scores may differ."


def wheel_path(version: str) -> str:
    """Where a site of that version serves its client. pip reads the name and the version from the file's name."""
    return f"client/flawboard_client-{version}-py3-none-any.whl"
