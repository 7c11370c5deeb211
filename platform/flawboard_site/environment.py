"""FLAWBOARD_ variables as typed values. An empty one is unset, and a wrong one is refused by its name."""

import math
import os
from collections.abc import Sequence
from urllib.parse import urlsplit

from flawboard_eval.io.switches import SWITCHES
from flawboard_eval.refusals import Refused, some


def wrong(name: str, wanted: str) -> Refused:
    """It leaves the value out, which may hold a password."""
    return Refused(f"FLAWBOARD_{name} must be {wanted}.")


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"FLAWBOARD_{name}", "").strip() or default


def required(name: str, reason: str) -> str:
    if not text(name):
        raise wrong(name, f"set, since {reason}")
    return text(name)


def choice(name: str, default: str, choices: Sequence[str]) -> str:
    if (value := text(name, default).upper()) not in choices:
        raise wrong(name, f"one of {some(choices)}")
    return value


def switch(name: str, default: bool) -> bool:
    if (value := SWITCHES.get(text(name, str(default)).lower())) is None:
        raise wrong(name, "true or false")
    return value


def number(name: str, default: float, least: float = 1) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not least <= value <= 1e9:
        raise wrong(name, f"a number from {least:g} to 1000000000, without a unit")
    return value


def count(name: str, default: int, least: int = 0) -> int:
    return int(number(name, default, least))


def megabytes(name: str, default: int, least: float = 0.001) -> int:
    return int(number(f"{name}_MB", default, least) * 2**20)


def url(name: str, example: str, schemes: Sequence[str]) -> str:
    """With its scheme in lower case."""
    if not (value := text(name)):
        return ""
    try:
        parts = urlsplit(value)
        sound = parts.scheme in schemes and "://" in value and parts.port != 0 and "@" not in parts.path
    except ValueError:
        sound = False
    if not sound:
        raise wrong(name, f"an address such as {example}. In a password, write / as %2F, # as %23 and ? as %3F")
    return parts.scheme + value[len(parts.scheme) :]
