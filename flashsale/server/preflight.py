"""Mistakes that would otherwise show only once shoppers arrive."""

import os
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.utils.crypto import salted_hmac

from flashsale.db.postgresql.base import DatabaseWrapper
from flashsale.db.startup import check_database
from flashsale.web.database import CONNECTION_ERRORS
from orders.transport.connection import parse_brokers

MIN_PUBLIC_SECRET_LENGTH = 50
OTHER_SECRETS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND application_name LIKE 'flashsale web %%' AND application_name <> %s
"""


def prepare_web_node() -> None:
    if settings.BROKER_URL:
        parse_brokers(settings.BROKER_URL)
    if settings.SECURE_SSL_REDIRECT:
        _check_public_site()
    if connection.vendor == "sqlite" and not settings.BROKER_URL:
        check_database(migrated=False)
        call_command("migrate", verbosity=0)  # nobody else looks after this database
    else:
        _check_shared_database()


def _check_shared_database() -> None:
    # libpq names this process's connections so, and its workers'. The name vanishes with the last
    # node that has this secret, so changing the secret takes nothing but a restart of them all.
    name = f"flashsale web {salted_hmac(__name__, 'web node', algorithm='sha256').hexdigest()[:8]}"
    os.environ["PGAPPNAME"] = name
    database = connections[DEFAULT_DB_ALIAS]
    database.close()
    # A pooler's sessions keep the names of nodes that have long gone.
    if check_database() and isinstance(database, DatabaseWrapper) and not database.is_pooled:
        # This connection stays open, so that of two nodes starting together one sees the other.
        with suppress(*CONNECTION_ERRORS), database.cursor() as cursor:
            if cursor.execute(OTHER_SECRETS, [name]).fetchone():
                raise ImproperlyConfigured(
                    "SECRET_KEY must be the same on every web node, and one that is running has "
                    "another."
                )


def _check_public_site() -> None:
    if not settings.TRUSTED_PROXIES:
        raise ImproperlyConfigured(
            "TRUSTED_PROXIES must name the proxy that ends TLS, since SITE_URL is https."
        )
    if settings.DEBUG:
        raise ImproperlyConfigured("DEBUG must be off when SITE_URL is https.")
    if len(settings.SECRET_KEY) < MIN_PUBLIC_SECRET_LENGTH:
        raise ImproperlyConfigured(
            f"SECRET_KEY must be at least {MIN_PUBLIC_SECRET_LENGTH} random characters when "
            "SITE_URL is https."
        )
