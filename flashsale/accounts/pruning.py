"""Deleting what has run out: sign-ins, codes, revocations and the staff's sessions."""

from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from flashsale.accounts.models import Revocation, SignIn, SignInCode
from flashsale.accounts.signin.asking import longest_memory
from flashsale.db import clock
from flashsale.db.bulk import delete_rows

PIECE = 500  # few enough not to hold up SQLite


def ended() -> list[QuerySet[Any]]:
    now = clock.now()
    return [
        SignIn.objects.filter(expires_at__lt=now),
        SignInCode.objects.filter(created_at__lt=now - longest_memory()),
        Revocation.objects.filter(expires_at__lt=now),
        Session.objects.filter(expire_date__lt=now),
    ]


def prune_sessions() -> bool:
    """Deletes some of each, and says if there may be more."""
    pieces = [(rows.model, list(rows.values_list("pk", flat=True)[:PIECE])) for rows in ended()]
    return sum(delete_rows(model, keys) for model, keys in pieces if keys) > 0
