"""Blocks: buyers, mailboxes and mail domains that may not order, in any sale.

A block is resolved to buyers when it is made. No account can come under it later, since a blocked
mailbox or domain cannot sign in.
"""

from collections.abc import Collection

from django.db import connection, transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Replace

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.mailboxes import (
    GMAIL_DOMAINS,
    domain_of,
    domains_above,
    mailbox_key,
    mailbox_of,
    person_of,
)
from flashsale.accounts.models import Block, BlockedBuyer, BlockRevision, Shopper
from flashsale.db import clock
from flashsale.db.bulk import insert_rows

Kind = Block.Kind


def blocks_stamp() -> int:
    """Differs after any change. In plain SQL, since the sequencer asks before every batch."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT number FROM accounts_blockrevision WHERE id = 1")
        (number,) = cursor.fetchone() or (0,)
    return int(number)


def blocked_buyers() -> set[str]:
    named = Block.objects.filter(kind=Kind.BUYER).values_list("value", flat=True)
    return {*named, *BlockedBuyer.objects.values_list("buyer", flat=True)}


def block(*, buyer: str = "", email: str = "", domain: str = "", by: str, note: str = "") -> Block:
    """Takes one of the three. Safe to repeat. A bad address or domain is a ValidationError."""
    if buyer:
        kind, value, accounts = Kind.BUYER, buyer, Shopper.objects.none()
    elif email:
        kind, value = Kind.EMAIL, person_of(mailbox_of(email))
        accounts = _accounts_of_person(value)
    else:
        kind, value = Kind.DOMAIN, domain_of(domain)
        accounts = _accounts_in_domain(value)
    with transaction.atomic():
        details = {"by": by, "note": note}
        made, is_new = Block.objects.get_or_create(kind=kind, value=value, defaults=details)
        if is_new:
            BlockRevision.advance()
    # After the commit, which closes the door to new accounts, and holds up no other writer.
    found = {buyer_id(BuyerKind.ACCOUNT, pk) for pk in accounts.values_list("id", flat=True)}
    if caught := found.difference(made.accounts.values_list("buyer", flat=True)):
        with transaction.atomic():
            insert_rows(BlockedBuyer, ("block_id", "buyer"), [(made.pk, each) for each in caught])
            BlockRevision.advance()
    return made


@transaction.atomic
def block_buyers(buyers: Collection[str], *, by: str, note: str = "") -> None:
    now = clock.now()
    new = (Block(kind=Kind.BUYER, value=each, by=by, note=note, created_at=now) for each in buyers)
    Block.objects.bulk_create(new, batch_size=1000, ignore_conflicts=True)
    BlockRevision.advance()


def blocked_mailboxes(mailboxes: Collection[str]) -> set[str]:
    """Those among them that are blocked as an address, or by their domain."""
    names = {each: {person_of(each), *domains_above(person_of(each))} for each in mailboxes}
    wanted = [name for of_one in names.values() for name in of_one]
    found = Block.objects.filter(value__among=wanted).exclude(kind=Kind.BUYER)
    blocked = set(found.values_list("value", flat=True)) if wanted else set()
    return {mailbox for mailbox, of_one in names.items() if of_one & blocked}


def _accounts_of_person(person: str) -> QuerySet[Shopper]:
    name, _, domain = person.partition("@")
    if domain not in GMAIL_DOMAINS:
        return Shopper.objects.filter(mailbox_key=mailbox_key(person))
    # Older accounts may be several spellings of it.
    spellings = [f"{name}@{each}".replace(".", "") for each in GMAIL_DOMAINS]
    dotless = Shopper.objects.alias(dotless=Replace("email", Value("."), Value("")))
    return dotless.filter(dotless__in=spellings)


def _accounts_in_domain(domain: str) -> QuerySet[Shopper]:
    within = Q(email__endswith=f".{domain}")
    for each in GMAIL_DOMAINS if domain in GMAIL_DOMAINS else [domain]:
        within |= Q(email__endswith=f"@{each}")
    return Shopper.objects.filter(within)
