"""Rules and terms are accepted as they were read. A digest of the text says which wording that was."""

import hashlib

from flawboard_site.web.errors import TextChanged


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def require_unchanged(text: str, digest: str | None, called: str) -> None:
    """Without a digest, the caller accepts the text as it stands."""
    if digest and digest != digest_of(text):
        raise TextChanged(f"The {called} have changed since you read them. Read them again before you accept them.")
