"""The database."""

import warnings
from typing import Any

from flashsale.settings.environment import DATA_DIR, env


def _database(url: str) -> dict[str, Any]:
    if not url:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(DATA_DIR / "flashsale.sqlite3")}
    # Its warnings quote the URL, password and all.
    with warnings.catch_warnings(action="ignore"):
        database: dict[str, Any] = env.db_url_config(url)
    if not database["ENGINE"].endswith(("postgresql", "sqlite3")):
        raise ValueError
    # With an @ in it, the name is the rest of a password that was not escaped.
    if database["NAME"] in ("", ":memory:") or ("@" in database["NAME"] and database["HOST"]):
        raise ValueError
    return database


_connection = env.checked(
    "DATABASE_URL",
    _database,
    "postgresql://user:password@host:port/name, with the password percent-encoded, or "
    "sqlite:////path/to/file",
)
if "sqlite" in _connection["ENGINE"]:
    _options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;",
    }
else:
    _connection["ENGINE"] = "flashsale.db.postgresql"
    _options = {
        # With several hosts, one that has vanished must not keep us long from the next.
        "connect_timeout": 2 if "," in _connection["HOST"] else 5,
        # These notice such a host within 6 s, however long the query in hand may take.
        "keepalives_idle": 2,
        "keepalives_interval": 1,
        "tcp_user_timeout": 5000,
    }
DATABASES = {
    "default": {
        **_connection,
        "OPTIONS": _options | _connection.get("OPTIONS", {}),
        # Queries run only on bounded pools of long-lived threads, so connections can be kept.
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
