"""The site's settings, each declared once: settings.py reads them, and the manual's table is made from them.

Each is an environment variable. An empty one is unset, and a wrong one is refused by its name.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import environ

from flawboard_eval.io.switches import SWITCHES
from flawboard_eval.refusals import Refused, some


class Expected(ValueError):
    """A parser's refusal. Its text ends the sentence "The setting must be ..."."""


@dataclass(frozen=True)
class Setting[T]:
    name: str
    meaning: str
    parse: Callable[[str], T]
    default: str = ""  # As it would be typed.
    default_in_words: str = ""  # For the manual, where the default is not a fixed value.

    def read(self, default: str | None = None) -> T:
        typed = os.environ.get(self.name, "").strip()
        try:
            return self.parse(typed or default or self.default)
        except Expected as expected:
            # The message leaves the value out, since it may hold a password.
            raise Refused(f"{self.name} must be {expected}.") from None


def _folder(typed: str) -> Path:
    return Path(typed).expanduser().absolute()


def _secret_key(typed: str) -> str:
    if typed and len(typed) < 32:
        raise Expected("32 characters or more. `openssl rand -hex 32` makes one")
    return typed


def _switch(typed: str) -> bool:
    if typed.lower() not in SWITCHES:
        raise Expected("true or false")
    return SWITCHES[typed.lower()]


def _log_level(typed: str) -> str:
    levels = ("DEBUG", "INFO", "WARNING", "ERROR")
    if typed.upper() not in levels:
        raise Expected(f"one of {some(levels)}")
    return typed.upper()


def _addressing_style(typed: str) -> str:
    if typed.lower() not in ("path", "virtual"):
        raise Expected("path or virtual")
    return typed.lower()


def _number(typed: str, least: float = 1) -> float:
    try:
        value = float(typed)
    except ValueError:
        value = math.nan
    if not least <= value <= 1e9:
        raise Expected(f"a number from {least:g} to 1000000000, without a unit")
    return value


def _count(least: int) -> Callable[[str], int]:
    return lambda typed: int(_number(typed, least))


def _days(typed: str) -> int:
    if not typed.isdecimal() or len(typed) > 4:
        raise Expected("a whole number of days, from 0 to 9999")
    return int(typed)


def _megabytes_as_bytes(least: float = 0.001) -> Callable[[str], int]:
    return lambda typed: int(_number(typed, least) * 2**20)


def _url(example: str, schemes: Sequence[str] = ("http", "https")) -> Callable[[str], str]:
    def parse(typed: str) -> str:
        if not typed:
            return ""
        try:
            parts = urlsplit(typed)
            sound = parts.scheme in schemes and "://" in typed and parts.port != 0 and "@" not in parts.path
        except ValueError:
            sound = False
        if not sound:
            raise Expected(f"an address such as {example}. In a password, write / as %2F, # as %23 and ? as %3F")
        return parts.scheme + typed[len(parts.scheme) :]  # With its scheme in lower case.

    return parse


def _public_url(typed: str) -> str:
    url = _url("https://bench.example.org")(typed).rstrip("/").lower()
    if urlsplit(url).netloc != url.partition("://")[2]:
        raise Expected("without a path, since the site needs a host name of its own")
    return url


def _oidc_credential(typed: str) -> str:
    if not typed:
        raise Expected("set, since FLAWBOARD_OIDC_URL is")
    return typed


_POSTGRES = "postgres://USER:PASSWORD@HOST:5432/NAME"
_REDIS = "redis://:PASSWORD@HOST:6379/0"
_SMTP = "smtp+tls://USER:PASSWORD@HOST:587"

DATA = Setting(
    "FLAWBOARD_DATA",
    "The data folder. `flawboard demo` uses `flawboard-demo` unless this is set.",
    _folder,
    "flawboard-data",
)
PUBLIC_URL = Setting("FLAWBOARD_PUBLIC_URL", "The address at which others reach the site, without a path.", _public_url)
PROXIES = Setting(
    "FLAWBOARD_PROXIES",
    "How many proxies stand in front of the site. It is used to find a client's address in `X-Forwarded-For`.",
    _count(least=0),
    default_in_words="1 if the public address is `https`, and otherwise 0",
)
ADDRESS_DAYS = Setting(
    "FLAWBOARD_ADDRESS_DAYS",
    "How long a keyed hash of the network address from which someone joins or submits is kept. With 0, none is.",
    _days,
    "90",
)
SECRET_KEY = Setting(
    "FLAWBOARD_SECRET_KEY",
    "The key that signs sessions and reset links. It needs 32 characters or more, and all machines need the same one.",
    _secret_key,
    default_in_words="generated into `secret-key` in the data folder",
)
SIGNUP = Setting("FLAWBOARD_SIGNUP", "Whether visitors can make accounts.", _switch, "true")
DATABASE_URL = Setting(
    "FLAWBOARD_DATABASE_URL",
    f"A PostgreSQL database, as `{_POSTGRES}`. It needs the `postgres` extra.",
    _url(_POSTGRES, ("postgres", "postgresql")),
    default_in_words="SQLite in the data folder",
)
BROKER_URL = Setting(
    "FLAWBOARD_BROKER_URL",
    f"A Redis server that wakes the workers, as `{_REDIS}`.",
    _url(_REDIS, ("redis", "rediss")),
    default_in_words="a folder in the data folder",
)
S3_BUCKET = Setting("FLAWBOARD_S3_BUCKET", "A bucket to keep the files in. It needs the `s3` extra.", str)
S3_URL = Setting(
    "FLAWBOARD_S3_URL", "The endpoint of the S3 service.", _url("https://s3.example.org"), default_in_words="Amazon's"
)
S3_REGION = Setting(
    "FLAWBOARD_S3_REGION",
    "The bucket's region, which download links are signed for.",
    str,
    default_in_words="`AWS_DEFAULT_REGION`, or else `us-east-1`",
)
S3_ADDRESSING = Setting(
    "FLAWBOARD_S3_ADDRESSING",
    "Where the bucket's name stands in an address: `path` after the endpoint, or `virtual` as part of the host name.",
    _addressing_style,
    default_in_words="`path` with an endpoint of your own, and `virtual` at Amazon",
)
EMAIL_URL = Setting(
    "FLAWBOARD_EMAIL_URL",
    f"The mail server, as `{_SMTP}`. Without one, the site sends no mail.",
    _url(_SMTP, list(environ.Env.EMAIL_SCHEMES)),
)
EMAIL_FROM = Setting("FLAWBOARD_EMAIL_FROM", "The sender of the site's mail.", str, "flawboard@localhost")
OIDC_URL = Setting(
    "FLAWBOARD_OIDC_URL", "An OpenID Connect issuer, for single sign-on.", _url("https://login.example.org")
)
OIDC_CLIENT_ID = Setting("FLAWBOARD_OIDC_CLIENT_ID", "The site's client id. An issuer requires it.", _oidc_credential)
OIDC_SECRET = Setting("FLAWBOARD_OIDC_SECRET", "The site's client secret. An issuer requires it.", _oidc_credential)
OIDC_NAME = Setting("FLAWBOARD_OIDC_NAME", "The provider's name on the login page.", str, "single sign-on")
SUBMISSION_BYTES = Setting(
    "FLAWBOARD_SUBMISSION_MB",
    "The largest submission on any track. Each track has a limit of its own, which follows from its images.",
    _megabytes_as_bytes(),
    "65536",
)
UPLOAD_BUDGET_BYTES = Setting(
    "FLAWBOARD_UPLOAD_BUDGET_MB",
    "How much each user may hold in unsubmitted uploads. It always has room for one file of the largest allowed size.",
    _megabytes_as_bytes(),
    "4096",
)
DATASET_BYTES = Setting("FLAWBOARD_DATASET_MB", "The largest upload by an organizer.", _megabytes_as_bytes(), "131072")
DISK_RESERVE_BYTES = Setting(
    "FLAWBOARD_DISK_RESERVE_MB",
    "An upload is refused if it would leave less free disk than this.",
    _megabytes_as_bytes(least=0),
    "256",
)
SCORING_SECONDS = Setting("FLAWBOARD_SCORING_SECONDS", "The time allowed for scoring one submission.", _number, "1800")
SCORING_BYTES = Setting(
    "FLAWBOARD_SCORING_MB",
    "The memory allowed for scoring one submission, beyond what its process holds already. It works on Linux only.",
    _megabytes_as_bytes(),
    "16384",
)
MODEL_PYTHON = Setting(
    "FLAWBOARD_MODEL_PYTHON",
    "The `bin/python` of the environment that model entries run in. It needs Python 3.12 or later, and numpy.",
    lambda typed: _folder(typed) if typed else None,
    default_in_words="the worker's own",
)
MODEL_GPU = Setting(
    "FLAWBOARD_MODEL_GPU", "Whether model entries get this machine's GPU. `worker --gpu` sets it.", _switch, "false"
)
MODEL_BYTES = Setting("FLAWBOARD_MODEL_MB", "The memory allowed for a model entry.", _megabytes_as_bytes(64), "8192")
MODEL_SCRATCH_BYTES = Setting(
    "FLAWBOARD_MODEL_SCRATCH_MB",
    "The size of a model's scratch folder, which lies in memory and also holds the unpacked entry.",
    _megabytes_as_bytes(1),
    "4096",
)
MODEL_IMAGE_SECONDS = Setting("FLAWBOARD_MODEL_IMAGE_SECONDS", "The time allowed a model for one image.", _number, "60")
MODEL_SECONDS = Setting("FLAWBOARD_MODEL_SECONDS", "The time allowed for one whole run of a model.", _number, "14400")
LEASE_SECONDS = Setting("FLAWBOARD_LEASE_SECONDS", "How long a silent worker keeps its job.", _number, "15")
REQUESTS_PER_MINUTE = Setting(
    "FLAWBOARD_REQUESTS_PER_MINUTE",
    "API requests for each user, or for each address without a token. Without Redis, each web process counts apart.",
    _count(least=1),
    "1200",
)
FREE_RUNS_PER_HOUR = Setting(
    "FLAWBOARD_FREE_RUNS_PER_HOUR", "Checks and practice runs for each user.", _count(least=0), "100"
)
MODEL_TRIES_PER_HOUR = Setting(
    "FLAWBOARD_MODEL_TRIES_PER_HOUR",
    "Models for each user. Each is tried, whatever it is sent for.",
    _count(least=1),
    "30",
)
REFUSALS_PER_HOUR = Setting(
    "FLAWBOARD_REFUSALS_PER_HOUR", "Refused, failed or cancelled entries for each user.", _count(least=1), "100"
)
LOG_LEVEL = Setting(
    "FLAWBOARD_LOG_LEVEL",
    "`DEBUG`, `INFO`, `WARNING` or `ERROR`. `INFO` adds a line for each finished job.",
    _log_level,
    "WARNING",
)
DEBUG = Setting(
    "FLAWBOARD_DEBUG",
    "Whether to show Django's debug pages. They can show hidden data, so use them only in development.",
    _switch,
    "false",
)
