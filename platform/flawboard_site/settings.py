"""Django's settings, made from those that environment.py declares. The defaults suit one machine, on loopback."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

import environ
from django.utils.csp import CSP

from flawboard_site import TEMPLATE_FOLDER
from flawboard_site import environment as env

DATA = env.DATA.read()
DATA.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds hidden labels.


def _generated_key() -> str:
    path = DATA / "secret-key"
    if not path.exists():
        draft = DATA / f"secret-key.{os.getpid()}"
        draft.touch(0o600)
        draft.write_text(secrets.token_urlsafe(50))
        with suppress(FileExistsError):  # Of two first starts, one wins, and neither reads half a key.
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_text()


SECRET_KEY = env.SECRET_KEY.read() or _generated_key()
DEBUG = env.DEBUG.read()

PUBLIC_URL = env.PUBLIC_URL.read()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
PROBED_PATHS = ("/healthz", "/api/v1/metrics/")  # Monitors ask for these from behind the proxy.
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https://"):  # Then a proxy ends TLS.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}$" for path in PROBED_PATHS]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
# HSTS for subdomains and for browsers' preload lists would bind other sites of the same domain.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
PROXIES = ALLAUTH_TRUSTED_PROXY_COUNT = env.PROXIES.read(default="1" if PUBLIC_URL.startswith("https://") else "0")

ADDRESS_DAYS = env.ADDRESS_DAYS.read()
SIGNUP_OPEN = env.SIGNUP.read()
SUBMISSION_BYTES = env.SUBMISSION_BYTES.read()
UPLOAD_BUDGET_BYTES = env.UPLOAD_BUDGET_BYTES.read()
DATASET_BYTES = env.DATASET_BYTES.read()
DISK_RESERVE_BYTES = env.DISK_RESERVE_BYTES.read()
SCORING_SECONDS = env.SCORING_SECONDS.read()
SCORING_BYTES = env.SCORING_BYTES.read()
LEASE_SECONDS = env.LEASE_SECONDS.read()
REFUSALS_PER_HOUR = env.REFUSALS_PER_HOUR.read()
FREE_RUNS_PER_HOUR = env.FREE_RUNS_PER_HOUR.read()
MODEL_PYTHON = env.MODEL_PYTHON.read()
MODEL_GPU = env.MODEL_GPU.read()
MODEL_BYTES = env.MODEL_BYTES.read()
MODEL_SCRATCH_BYTES = env.MODEL_SCRATCH_BYTES.read()
MODEL_IMAGE_SECONDS = env.MODEL_IMAGE_SECONDS.read()
MODEL_SECONDS = env.MODEL_SECONDS.read()
MODEL_TRIES_PER_HOUR = env.MODEL_TRIES_PER_HOUR.read()

_database = env.DATABASE_URL.read()
DATABASES = {
    "default": environ.Env.db_url_config(_database or "sqlite://:memory:")
    | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
}
if not _database:
    if not (DATA / "flawboard.sqlite3").exists():  # A folder that was there already may be open to others.
        (DATA / "flawboard.sqlite3").touch(0o600)
    DATABASES["default"] |= {
        "NAME": DATA / "flawboard.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": "PRAGMA journal_mode=WAL"},
    }

BROKER_URL = env.BROKER_URL.read()  # Empty: a folder under DATA.
# They hold only counts: of login attempts, which every process must share, and of API requests, which must be quick.
# Django's default of 300 entries would forget a run of failed logins as soon as other visitors came.
_ROOMY, _BACKENDS = {"OPTIONS": {"MAX_ENTRIES": 20_000}}, "django.core.cache.backends"
CACHES: dict[str, Mapping[str, object]] = {
    "default": {"BACKEND": f"{_BACKENDS}.filebased.FileBasedCache", "LOCATION": DATA / "attempts", **_ROOMY},
    "requests": {"BACKEND": f"{_BACKENDS}.locmem.LocMemCache", **_ROOMY},
}
REDIS_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}
if BROKER_URL:  # Several machines. Logins are counted in the database, so they neither need Redis nor go uncounted.
    CACHES = {
        "default": {"BACKEND": f"{_BACKENDS}.db.DatabaseCache", "LOCATION": "flawboard_attempts", **_ROOMY},
        "requests": {"BACKEND": f"{_BACKENDS}.redis.RedisCache", "LOCATION": BROKER_URL, "OPTIONS": REDIS_TIMEOUTS},
    }


def _mailer(url: str, timeout: int) -> dict[str, object]:
    parsed = environ.Env.email_url_config(url)
    options = {}
    if url.startswith("smtp"):
        options = {
            "host": parsed["EMAIL_HOST"] or "localhost",
            "port": parsed["EMAIL_PORT"],
            "username": parsed["EMAIL_HOST_USER"],
            "password": parsed["EMAIL_HOST_PASSWORD"],
            "use_tls": parsed.get("EMAIL_USE_TLS"),
            "use_ssl": parsed.get("EMAIL_USE_SSL"),
            "timeout": timeout,
        }
    elif url.startswith("filemail"):
        options = {"file_path": parsed["EMAIL_FILE_PATH"]}
    return {"BACKEND": parsed["EMAIL_BACKEND"], "OPTIONS": options}


_mail = env.EMAIL_URL.read()
MAIL_IS_SET_UP = bool(_mail)
MAILERS = {
    "default": _mailer(_mail or "dummymail://", timeout=10),  # For accounts. A request waits for it.
    "outbox": _mailer(_mail or "dummymail://", timeout=120),  # A job can wait, and giving up may send a mail twice.
}
if not MAIL_IS_SET_UP:  # Factories are often offline, so a site may do without mail.
    SILENCED_SYSTEM_CHECKS.append("mail.E001")
DEFAULT_FROM_EMAIL = env.EMAIL_FROM.read()

if _oidc_url := env.OIDC_URL.read():
    _provider = {
        "provider_id": "sso",
        "name": env.OIDC_NAME.read(),
        "client_id": env.OIDC_CLIENT_ID.read(),
        "secret": env.OIDC_SECRET.read(),
        "settings": {"server_url": _oidc_url.rstrip("/"), "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
    SOCIALACCOUNT_ADAPTER = "flawboard_site.accounts.single_sign_on.ProviderAdapter"

INSTALLED_APPS = [
    "flawboard_site",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",  # allauth uses it.
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "flawboard_site.operations.probes.by_any_address",
    "flawboard_site.client_wheel.middleware.compare_versions",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "flawboard_site.web.sent_forms.PerformOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "flawboard_site.integrity.addresses.remember_request",
    "flawboard_site.web.middleware.viewer_zone",
    "flawboard_site.web.middleware.private_by_default",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
]
SECURE_CSP = {
    "default-src": [CSP.SELF],  # No script runs but our own files.
    "img-src": [CSP.SELF, "data:"],
    "style-src-attr": [CSP.UNSAFE_INLINE],  # Style attributes carry bar lengths and chart colours.
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}
CSRF_FAILURE_VIEW = "flawboard_site.web.failures.stale_form"
ROOT_URLCONF = "flawboard_site.urls"
# A subject never imports a higher one. Where a higher one must have its say, it is named here.
EVENT_HANDLERS = [
    "flawboard_site.challenges.handlers.HANDLERS",
    "flawboard_site.teams.handlers.HANDLERS",
    "flawboard_site.submissions.handlers.HANDLERS",
    "flawboard_site.integrity.handlers.HANDLERS",
    "flawboard_site.winners.handlers.HANDLERS",
    "flawboard_site.model_entries.handlers.HANDLERS",
    "flawboard_site.leaderboards.handlers.HANDLERS",
    "flawboard_site.baselines.handlers.HANDLERS",
    "flawboard_site.lasting.handlers.HANDLERS",
    "flawboard_site.notifications.handlers.HANDLERS",
]
EVENT_LISTENERS = ["flawboard_site.webhooks.deliveries.queue_for_subscribers"]  # They get every event's row.
API_GATE = "flawboard_site.authorization.limits.within_token"
DATASET_USE = "flawboard_site.challenges.dataset_use.UseInChallenges"
UPLOAD_ALLOWANCE = "flawboard_site.submissions.upload_limits.upload_allowance"
UPLOAD_USES = "flawboard_site.submissions.upload_limits.upload_uses"
QUOTA_OF_VIEWER = "flawboard_site.submissions.quotas.quota_of_viewer"
SUBMISSION_KINDS = {  # By the name that `Track.entries` gives.
    "predictions": "flawboard_site.submissions.kinds.Predictions",
    "model": "flawboard_site.model_entries.kind.ModelEntry",
    "training-set": "flawboard_site.baselines.training_sets.kind.TrainingSet",
}
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "flawboard_site.web.templatetags",
                "flawboard_site.events.templatetags",
                "flawboard_site.datasets.templatetags",
                "flawboard_site.decisions.templatetags",
                "flawboard_site.lasting.templatetags",
                "flawboard_site.discussions.templatetags",
                "flawboard_site.notifications.templatetags",
            ],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # So there is no collectstatic step.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"  # A new token must not reach the database.
USE_I18N = False
TIME_ZONE = "UTC"

FILES = DATA / "files"
SCRATCH = FILE_UPLOAD_TEMP_DIR = DATA / "uploads"  # On the files' own disk, so that keeping one is a rename.
RUNS = DATA / "runs"
for _folder in (FILES, SCRATCH, RUNS):
    _folder.mkdir(0o700, exist_ok=True)
STORAGES: dict[str, Mapping[str, object]] = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
}
# boto3 finds the keys, in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or a role.
if _bucket := env.S3_BUCKET.read():
    _endpoint = env.S3_URL.read()
    if _endpoint:  # Many other services refuse the checksums that boto3 adds for Amazon. We check SHA-256 ourselves.
        os.environ.setdefault("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
        os.environ.setdefault("AWS_RESPONSE_CHECKSUM_VALIDATION", "when_required")
    _options = {
        "bucket_name": _bucket,
        "endpoint_url": _endpoint or None,
        "region_name": env.S3_REGION.read() or None,
        "addressing_style": env.S3_ADDRESSING.read(default="path" if _endpoint else "virtual"),
        "signature_version": "s3v4",
        "max_memory_size": 64 << 20,
    }
    STORAGES["bucket"] = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": _options}
FILE_UPLOAD_HANDLERS = ["flawboard_site.files.store.HashingUploadHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = 1

AUTH_USER_MODEL = "flawboard_site.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "flawboard_site.accounts.adapter.AccountAdapter"
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "optional" if MAIL_IS_SET_UP else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Flawboard] "
# An address that is taken is accepted like any other, since a refusal would tell. Only one account can confirm it.
ACCOUNT_PREVENT_ENUMERATION = "strict"
# A class or a whole factory may share one IP address, so its limits allow a burst. The "key" is a name or a mailbox.
ACCOUNT_RATE_LIMITS = {
    "login": "600/m/ip",
    "login_failed": "5/5m/key,100/m/ip,600/h/ip",  # In this order, attempts on a locked name cost the others nothing.
    "signup": "200/m/ip,1200/h/ip",
    "reset_password": "5/m/key,200/m/ip,1200/h/ip",
    "reset_password_from_key": "200/m/ip,1200/h/ip",
    "confirm_email": None,  # allauth's limit shows on the page, and so tells of a recent sign-up. The next is ours.
    "confirmation_mail": "5/15m/key",
}
ACCOUNT_SESSION_REMEMBER = True
MFA_TOTP_ISSUER = "Flawboard"
MFA_ALLOW_UNVERIFIED_EMAIL = True  # People log in by name, so no account is claimed through its address.

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "flawboard_site.accounts.tokens.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_THROTTLE_CLASSES": ["flawboard_site.web.throttling.Throttle"],
    "DEFAULT_THROTTLE_RATES": {"user": f"{env.REQUESTS_PER_MINUTE.read()}/minute"},
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "flawboard_site.web.failures.api_failure",
    "NUM_PROXIES": PROXIES,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Flawboard",
    "DESCRIPTION": "Send a token as `Authorization: Bearer TOKEN`. Every error is `{error: {code, message, fields}}`.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/flawboard/icon.svg",
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "flawboard_site.operations.logs.JsonLines"}},
    "filters": {"probes": {"()": "flawboard_site.operations.logs.WithoutHealthAnswers"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {
        "handlers": ["stderr"],
        "level": env.LOG_LEVEL.read(),
    },
    "loggers": {
        "django": {"handlers": []},
        "django.request": {"level": "ERROR", "filters": ["probes"]},
        "celery": {"level": "WARNING"},
        "httpx": {"level": "WARNING"},  # It would log a webhook's address, which may hold a key.
    },
}
