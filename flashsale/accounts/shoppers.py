"""Shoppers' accounts: one for each mailbox, and never one that can enter the admin."""

import hashlib
from collections.abc import Iterable

from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.encoding import punycode

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.db import clock


def mailbox_of(address: str) -> str:
    """The address without what makes no other mailbox: letter case and a +tag."""
    name, _, domain = address.lower().rpartition("@")
    try:
        mailbox = f"{name.partition('+')[0]}@{punycode(domain)}"
    except UnicodeError:
        mailbox = ""
    # Quotes would be one more way to spell the same name.
    if '"' in mailbox or len(mailbox) > 254:
        raise ValidationError(validate_email.message)
    validate_email(mailbox)
    return mailbox


def account_of(mailbox: str) -> User:
    """Found by a name of its own, so a member of staff with the same address is someone else."""
    username = "shopper-" + hashlib.sha256(mailbox.encode()).hexdigest()[:32]
    defaults = {"email": mailbox, "password": make_password(None)}
    return User.objects.get_or_create(username=username, defaults=defaults)[0]


def account_emails(buyers: Iterable[str]) -> dict[str, str]:
    """By buyer, for those among them who signed in."""
    prefix = buyer_id(BuyerKind.ACCOUNT, "")
    names = (buyer.removeprefix(prefix) for buyer in buyers if buyer.startswith(prefix))
    users = User.objects.filter(pk__in=[name for name in names if name.isdecimal()])
    return {f"{prefix}{pk}": email for pk, email in users.values_list("pk", "email")}


def prune_sessions() -> bool:
    """Deletes some ended sessions, few enough not to hold up SQLite. Says if there may be more."""
    ended = Session.objects.filter(expire_date__lt=clock.now()).values_list("pk", flat=True)
    keys = list(ended[:500])
    return bool(keys and Session.objects.filter(pk__in=keys).delete())


def is_shopper(user: User) -> bool:
    return user.is_active and not (user.is_staff or user.is_superuser)


class ShopperBackend(BaseBackend):
    """Holds the sessions that a code began. They end if the account is ever made staff."""

    def get_user(self, user_id: int) -> User | None:
        user = User.objects.filter(pk=user_id).first()
        return user if user and is_shopper(user) else None
