"""Deleting what has run out: sign-ins, codes, revocations and the staff's sessions."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from flashsale.accounts.models import Guest, Revocation, SignIn, SignInCode, SpentProof
from flashsale.accounts.signin.asking import longest_memory
from flashsale.db import clock
from flashsale.db.bulk import delete_rows

PIECE = 500  # few enough not to hold up SQLite


def ended() -> dict[str, QuerySet[Any]]:
    now, guests_last = clock.now(), timedelta(days=settings.SIGN_IN_DAYS)
    return {
        "expired sign-ins": SignIn.objects.filter(expires_at__lt=now),
        "expired codes": SignInCode.objects.filter(created_at__lt=now - longest_memory()),
        "expired revocations": Revocation.objects.filter(expires_at__lt=now),
        "expired proofs": SpentProof.objects.filter(expires_at__lt=now),
        "networks of old guests": Guest.objects.filter(created_at__lt=now - guests_last),
        "expired sessions of staff": Session.objects.filter(expire_date__lt=now),
    }


def prune_sessions() -> bool:
    """Deletes some of each, and says if there may be more."""
    deleted = 0
    for rows in ended().values():
        if keys := list(rows.values_list("pk", flat=True)[:PIECE]):
            deleted += delete_rows(rows.model, keys)
    return deleted > 0
