"""Shoppers' accounts: one for each mailbox."""

from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import QuerySet

from flashsale.accounts.buyers import BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.mailboxes import mailbox_key, mailbox_of
from flashsale.accounts.models import Shopper, SignIn, SignInCode
from flashsale.accounts.revocations import revoke
from flashsale.db.bulk import delete_rows, insert_unless_there


def accounts_for(languages: Mapping[str, str]) -> dict[str, Shopper]:
    """By mailbox, for these mailboxes. One that has none yet gets one, in the language given."""
    # In one order on every worker, or two that insert the same mailboxes could deadlock.
    mailboxes = {mailbox_key(mailbox): mailbox for mailbox in sorted(languages)}
    found: dict[str, Shopper] = {}
    while True:
        for shopper in Shopper.objects.filter(mailbox_key__among=list(mailboxes)):
            found[mailboxes.pop(str(shopper.mailbox_key))] = shopper
        if not mailboxes:
            return found
        # A conflict is another worker's row for the mailbox, or an id that must be drawn again.
        new = [
            Shopper(mailbox_key=key, email=mailbox, language=languages[mailbox])
            for key, mailbox in mailboxes.items()
        ]
        insert_unless_there(Shopper, new)


def with_address(address: str) -> QuerySet[Shopper]:
    """The account that a code for it opens, if any. Raises ValidationError if it is no address."""
    return Shopper.objects.filter(mailbox_key=mailbox_key(mailbox_of(address)))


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
    ids = shopper_ids(buyers)
    addresses = list(Shopper.objects.filter(id__among=ids).values_list("email", flat=True))
    SignInCode.objects.filter(mailbox__among=addresses).delete()
    SignIn.objects.filter(shopper__id__among=ids).delete()
    return delete_rows(Shopper, ids)


def _by_buyer(buyers: Iterable[str], field: str) -> dict[str, str]:
    ids = shopper_ids(buyers)
    rows = Shopper.objects.filter(id__among=ids).values_list("id", field) if ids else ()
    return {buyer_id(BuyerKind.ACCOUNT, pk): value for pk, value in rows}
