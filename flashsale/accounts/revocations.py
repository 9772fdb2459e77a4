"""Ending tokens before their time."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction

from flashsale.accounts.models import Revocation
from flashsale.accounts.revoked import Entry
from flashsale.accounts.tokens import Claims
from flashsale.db import clock
from flashsale.db.bulk import insert_rows

# For tokens that were issued before BUYER_TOKEN_SECONDS was lowered.
MARGIN = timedelta(days=1)


def revoke(sign_ins: Collection[tuple[str, str]]) -> None:
    """Takes pairs of a buyer and a sign-in's id, or "". Commit soon: others wait until then."""
    until = clock.now() + timedelta(seconds=settings.BUYER_TOKEN_SECONDS) + MARGIN
    rows = [(buyer, sign_in, until) for buyer, sign_in in sign_ins]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Workers ask for ids above the last that they saw, so ids must commit in order.
            cursor.execute(f"LOCK TABLE {Revocation._meta.db_table} IN EXCLUSIVE MODE")
        insert_rows(Revocation, ("buyer", "sign_in", "expires_at"), rows)


def revocations_after(last_id: int) -> list[Entry]:
    later = Revocation.objects.filter(id__gt=last_id).order_by("id")
    rows = later.values_list("id", "buyer", "sign_in", "expires_at")
    return [Entry(pk, buyer, sign_in, until.timestamp()) for pk, buyer, sign_in, until in rows]


def is_revoked_by_query(claims: Claims) -> bool:
    found = Revocation.objects.filter(buyer=claims.buyer)
    return (found.filter(sign_in=claims.sign_in) if claims.sign_in else found).exists()
