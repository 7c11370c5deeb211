"""Which site to talk to, and as whom: the environment first, and then what `flawboard login` saved."""

import json
import os
from pathlib import Path

DEFAULT_URL = "http://127.0.0.1:8000"


def _file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "flawboard", "login.json")


def resolve(url: str | None, token: str | None) -> tuple[str, str | None]:
    """A saved token goes only to the site that it was saved for."""
    saved = json.loads(_file().read_text()) if _file().exists() else {}
    url = (url or os.environ.get("FLAWBOARD_URL") or saved.get("url") or DEFAULT_URL).strip().rstrip("/")
    url = url if "://" in url else f"http://{url}"
    return url, token or os.environ.get("FLAWBOARD_TOKEN") or (saved.get("token") if saved.get("url") == url else None)


def save(url: str, token: str) -> Path:
    _file().parent.mkdir(parents=True, exist_ok=True)
    _file().touch(0o600)
    _file().write_text(json.dumps({"url": url, "token": token}))
    return _file()
