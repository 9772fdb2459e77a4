"""Django itself, the broker and the limits on load."""

import logging
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import django_stubs_ext
from django.utils.translation.trans_real import language_code_re

from flashsale.settings.environment import comma_separated, env, generated_secret


def _folders(text: str) -> list[Path]:
    return [Path(name).resolve(strict=True) for name in comma_separated(text)]


def _language(code: str) -> str:
    if not language_code_re.match(code):
        raise ValueError
    return code


DEBUG = env.bool("DEBUG", default=False)
SECRET_KEY = env.str("SECRET_KEY", default="") or generated_secret()

# Empty means embedded: the sequencer runs inside `serve`, on an in-memory transport.
BROKER_URL = env.str("BROKER_URL", default="")
# Commands that one worker may have queued and undecided before it answers 503.
BACKLOG_LIMIT = env.positive("BACKLOG_LIMIT", default=500_000)
# Requests that one buyer's tokens may make to one worker in ten seconds.
BUYER_RATE_LIMIT = env.positive("BUYER_RATE_LIMIT", default=120)
BUYER_TOKEN_SECONDS = env.positive("BUYER_TOKEN_SECONDS", default=3600)
# Good for /metrics alone, so that Prometheus needs no API key.
METRICS_TOKEN = env.str("METRICS_TOKEN", default="")

INSTALLED_APPS = [
    "flashsale.rehearsal",
    "flashsale.server",
    "flashsale.storefront",
    "sequencer",
    "orders",
    "orders.notifications",
    "orders.payments",
    "orders.reminders",
    "orders.review",
    "orders.worker",
    "inventory",
    "flashsale.accounts",
    "flashsale.db",
    "unfold",
    "unfold.contrib.filters",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "axes",
    "corsheaders",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

# These only check the host and add headers, so the fast lane can run them once and keep the result.
HEADER_MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
MIDDLEWARE = [
    *HEADER_MIDDLEWARE,
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "flashsale.web.languages.language_middleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "flashsale.accounts.staff.guard.AdminGuard",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "flashsale.urls"

# A wheel carries the templates inside the package; a checkout has them beside it.
_package = Path(str(files("flashsale")))
_templates = _package / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [
            *env.checked("TEMPLATE_DIRS", _folders, "existing folders, with commas"),
            _templates if _templates.is_dir() else _package.parent / "templates",
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

LANGUAGE_CODE = env.checked("LANGUAGE_CODE", _language, "a code such as en or pt-br", "en")
TIME_ZONE = env.checked("TIME_ZONE", ZoneInfo, "a name such as Europe/Berlin", "UTC").key

_level = env.checked(
    "LOG_LEVEL",
    lambda name: logging.getLevelNamesMapping()[name.upper()],
    "DEBUG, INFO, WARNING or ERROR",
    "INFO",
)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    # DEBUG is for our own code alone: libraries would log headers and frames, with credentials.
    "root": {"handlers": ["console"], "level": max(_level, logging.INFO)},
    "loggers": {
        **{name: {"level": _level} for name in ("flashsale", "inventory", "orders", "sequencer")},
        "django": {"handlers": [], "propagate": True},
        "django.request": {"level": "ERROR"},
        "axes": {"level": "WARNING"},
        "stripe": {"level": "WARNING"},
        # It logs every attempt to connect; the transport logs each change of state once.
        "stomp.py": {"level": "CRITICAL"},
    },
}

django_stubs_ext.monkeypatch()  # lets `ModelAdmin[Sale]` and its kin be written at run time
