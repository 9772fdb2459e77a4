"""Shoppers' accounts: one for each mailbox."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from flashsale.accounts.buyers import BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.mailboxes import mailbox_key, mailbox_of, person_of
from flashsale.accounts.models import Guest, Shopper, SignIn, SignInCode
from flashsale.accounts.revocations import revoke
from flashsale.db.bulk import delete_rows, insert_unless_there


class Newcomer(NamedTuple):
    """What an account is made with."""

    language: str
    network: str = ""


def accounts_for(newcomers: Mapping[str, Newcomer]) -> dict[str, Shopper]:
    """By mailbox, for these mailboxes. One that has none yet gets one."""
    found = existing_accounts(newcomers)
    # In one order on every worker, or two that insert the same mailboxes could deadlock.
    while missing := sorted(newcomers.keys() - found, key=person_of):
        new = [
            Shopper(
                mailbox_key=mailbox_key(person_of(each)), email=each, **newcomers[each]._asdict()
            )
            for each in missing
        ]
        # A conflict is another worker's row for the mailbox, or an id that must be drawn again.
        insert_unless_there(Shopper, new)
        found |= existing_accounts(missing)
    return found


def existing_accounts(mailboxes: Iterable[str]) -> dict[str, Shopper]:
    """By mailbox. Where several spellings got accounts before they were one, each keeps its own."""
    keys = {each: (mailbox_key(each), mailbox_key(person_of(each))) for each in mailboxes}
    wanted = {key for pair in keys.values() for key in pair}
    rows = Shopper.objects.filter(mailbox_key__among=list(wanted)) if wanted else ()
    stored = {shopper.mailbox_key: shopper for shopper in rows}
    return {
        mailbox: shopper
        for mailbox, (as_spelled, of_person) in keys.items()
        if (shopper := stored.get(as_spelled) or stored.get(of_person))
    }


def with_address(address: str) -> QuerySet[Shopper]:
    """The account that a code for it opens, if any. Raises ValidationError if it is no address."""
    found = existing_accounts([mailbox_of(address)])
    return Shopper.objects.filter(pk__in=[shopper.pk for shopper in found.values()])


def account_emails(buyers: Iterable[str]) -> dict[str, str]:
    """By buyer, for those among them who signed in."""
    return _by_buyer(buyers, "email")


def account_languages(buyers: Iterable[str]) -> dict[str, str]:
    """Likewise, the language that each last used."""
    return _by_buyer(buyers, "language")


def deactivate(buyers: Iterable[str]) -> None:
    """Signs these accounts out everywhere, ends their tokens, and closes them to codes."""
    if not (ids := shopper_ids(buyers)):
        return
    # Committed first: no token is issued from here on, so none can escape the list below.
    Shopper.objects.filter(id__among=ids).update(is_active=False)
    with transaction.atomic():
        sign_ins = SignIn.objects.filter(shopper__id__among=ids)
        ended = [*sign_ins.values_list("shopper", "id"), *((pk, "") for pk in ids)]
        sign_ins.delete()
        revoke([(buyer_id(BuyerKind.ACCOUNT, pk), sign_in) for pk, sign_in in ended])


@transaction.atomic
def remove_shoppers(buyers: Iterable[str]) -> int:
    """Deletes accounts with all that names their address. `deactivate` ends their tokens."""
    names = list(buyers)
    ids = shopper_ids(names)
    addresses = list(Shopper.objects.filter(id__among=ids).values_list("email", flat=True))
    SignInCode.objects.filter(person__among=[person_of(each) for each in addresses]).delete()
    delete_rows(Guest, names)
    SignIn.objects.filter(shopper__id__among=ids).delete()
    return delete_rows(Shopper, ids)


def _by_buyer(buyers: Iterable[str], field: str) -> dict[str, str]:
    ids = shopper_ids(buyers)
    rows = Shopper.objects.filter(id__among=ids).values_list("id", field) if ids else ()
    return {buyer_id(BuyerKind.ACCOUNT, pk): value for pk, value in rows}
