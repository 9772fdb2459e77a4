"""Each shopper leaves Django's users, and keeps their id and their sign-ins."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User as RealUser
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations
from django.db.migrations.state import StateApps
from django.db.models import Q, QuerySet

from flashsale.accounts.digests import keyed_digest
from flashsale.db import clock
from orders.ids import id_range

PIECE = 500
PREFIX = "shopper-"  # followed by the key of their mailbox
SIGNED_IN_BY_CODE = Q(
    username__regex=f"^{PREFIX}[0-9a-f]{{32}}$", is_staff=False, is_superuser=False
)


def in_pieces(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    remaining = rows.iterator(PIECE)
    while piece := list(islice(remaining, PIECE)):
        yield piece


def copy_accounts(apps: StateApps, schema_editor: object) -> None:
    User, Shopper = apps.get_model("auth", "User"), apps.get_model("accounts", "Shopper")
    orders = apps.get_model("orders", "Order").objects

    def shopper(user: Any, mailbox_key: str | None) -> Any:
        return Shopper(
            id=user.pk,
            mailbox_key=mailbox_key,
            email=user.email,
            language=settings.LANGUAGE_CODE,
            is_active=user.is_active,
            created_at=user.date_joined,
        )

    for users in in_pieces(User.objects.filter(SIGNED_IN_BY_CODE)):
        Shopper.objects.bulk_create(
            shopper(user, user.username.removeprefix(PREFIX)) for user in users
        )
    # Staff could order under their own id. Those orders keep an owner, and an address for mail.
    for user in User.objects.exclude(SIGNED_IN_BY_CODE):
        buyer = f"account:{user.pk}"
        if orders.filter(id__range=id_range(buyer), buyer=buyer).exists():
            shopper(user, None).save()


def copy_sessions(apps: StateApps, schema_editor: object) -> None:
    """The sessions stay until they expire: Django deletes the cookie of one that is gone."""
    User, Shopper = apps.get_model("auth", "User"), apps.get_model("accounts", "Shopper")
    Session, SignIn = apps.get_model("sessions", "Session"), apps.get_model("accounts", "SignIn")
    store = SessionStore()
    for sessions in in_pieces(Session.objects.filter(expire_date__gt=clock.now())):
        contents = [store.decode(session.session_data) for session in sessions]
        ids = [int(content.get("_auth_user_id", 0)) for content in contents]
        users = User.objects.filter(pk__in=Shopper.objects.filter(pk__in=ids, is_active=True))
        proofs = {
            user.pk: RealUser(password=user.password).get_session_auth_hash() for user in users
        }
        SignIn.objects.bulk_create(
            SignIn(
                id=keyed_digest("sign-in", session.pk),
                shopper_id=pk,
                expires_at=session.expire_date,
            )
            for session, content, pk in zip(sessions, contents, ids, strict=True)
            if pk in proofs and content.get("_auth_user_hash") == proofs[pk]
        )


def revoke_tokens_of_the_deactivated(apps: StateApps, schema_editor: object) -> None:
    Shopper, Revocation = (
        apps.get_model("accounts", "Shopper"),
        apps.get_model("accounts", "Revocation"),
    )
    until = clock.now() + timedelta(seconds=settings.BUYER_TOKEN_SECONDS)
    for shoppers in in_pieces(Shopper.objects.filter(is_active=False)):
        Revocation.objects.bulk_create(
            Revocation(buyer=f"account:{shopper.pk}", expires_at=until) for shopper in shoppers
        )


def remove_users(apps: StateApps, schema_editor: object) -> None:
    # One who has been staff stays, or the admin's history would lose what they did.
    users = apps.get_model("auth", "User").objects
    leaving = list(users.filter(SIGNED_IN_BY_CODE, logentry=None).values_list("pk", flat=True))
    history = apps.get_model("admin", "LogEntry").objects.filter(content_type__model="user")
    history.filter(object_repr__startswith=PREFIX).update(object_repr="shopper")
    for start in range(0, len(leaving), PIECE):
        users.filter(pk__in=leaving[start : start + PIECE]).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_shoppers"),
        ("account", "0009_emailaddress_unique_primary_email"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("orders", "0001_initial"),
        ("sessions", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(copy_accounts),
        migrations.RunPython(copy_sessions),
        migrations.RunPython(revoke_tokens_of_the_deactivated),
        migrations.RunPython(remove_users),
    ]
