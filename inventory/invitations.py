"""Who is invited to a sale: by address, by a shop's own id, or by having used a code."""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from hashlib import blake2s
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, IntegerField, QuerySet, Value
from django.db.models.functions import Greatest
from django.utils.translation import gettext as _

from flashsale.accounts.buyers import MAX_NAME_LENGTH, BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.mailboxes import mailbox_of, person_of
from flashsale.accounts.models import Shopper
from flashsale.db.bulk import delete_rows, insert_unless_there, update_rows
from flashsale.db.lookups import CompiledOnce
from flashsale.db.pacing import turns
from inventory.models import Invitation, Sale

EMAIL, BUYER, CODE = (kind.value for kind in Invitation.Kind)
MAX_BUYERS_OF_A_CODE = 10_000_000
WRITTEN_AT_ONCE = 5000
_CODE = re.compile(r"[A-Z0-9]{6,64}")
_BETWEEN_A_CODES_GROUPS = re.compile(r"[\s_-]")

_stored_ids = CompiledOnce(lambda ids: Invitation.objects.filter(id__among=ids).values_list("id"))
_mailboxes = CompiledOnce(
    lambda ids: Shopper.objects.filter(id__among=ids).values_list("id", "email", "mailbox_key")
)


class Invitee(NamedTuple):
    kind: str
    name: str
    max_buyers: int = 0


def by_email(address: str) -> Invitee:
    return Invitee(EMAIL, mailbox_of(address))


def by_shops_id(name: str) -> Invitee:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise ValidationError(_("A buyer's id is 1 to %d printable characters.") % MAX_NAME_LENGTH)
    return Invitee(BUYER, buyer_id(BuyerKind.SHOP, name))


def by_code(code: str, max_buyers: int) -> Invitee:
    if not _CODE.fullmatch(plain_code(code)):
        raise ValidationError(_("A code has 6 to 64 letters and digits, and may have hyphens."))
    if not 1 <= max_buyers <= MAX_BUYERS_OF_A_CODE:
        raise ValidationError(_("A code is for 1 to 10,000,000 buyers."))
    return Invitee(CODE, plain_code(code), max_buyers)


def plain_code(typed: str) -> str:
    return _BETWEEN_A_CODES_GROUPS.sub("", typed).upper()


def invite(sale_id: int, invitees: Sequence[Invitee]) -> int:
    """Says how many are new. It can be repeated. It writes in pieces: use no transaction."""
    # In the order of the index, which keeps writes local and two loads from deadlocking.
    by_id = sorted({_id_of(sale_id, invitee): invitee for invitee in invitees}.items())
    added = 0
    for start, _turn in zip(range(0, len(by_id), WRITTEN_AT_ONCE), turns(), strict=False):
        added += _store(sale_id, dict(by_id[start : start + WRITTEN_AT_ONCE]))
    return added


def invited_among(sale_id: int, buyers: Iterable[str]) -> set[str]:
    """One query by primary key, and one more if there are accounts among them."""
    by_id = _possible_ids(sale_id, set(buyers))
    found = _stored_ids(list(by_id)) if by_id else ()
    return {buyer for (invitation_id,) in found for buyer in by_id[invitation_id]}


class CodeUse(NamedTuple):
    sale_id: int
    buyer: str
    code: str  # as it was typed


class Verdict(Enum):
    INVITED = "invited"
    UNKNOWN = "unknown_code"
    USED_UP = "code_used_up"


@transaction.atomic
def use_codes(uses: list[CodeUse]) -> list[Verdict]:
    """Someone who is invited already uses nothing up, so this can be repeated."""
    code_ids = [_digest(use.sale_id, CODE, plain_code(use.code)) for use in uses]
    locked = Invitation.objects.filter(id__among=code_ids).order_by("pk").select_for_update()
    codes = {code.pk: code for code in locked}
    invited = invited_pairs([(use.sale_id, use.buyer) for use in uses])
    verdicts, admitted = [], []
    for (sale_id, buyer, _typed), code_id in zip(uses, code_ids, strict=True):
        code = codes.get(code_id)
        if (sale_id, buyer) in invited:
            verdicts.append(Verdict.INVITED)
        elif code is None:
            verdicts.append(Verdict.UNKNOWN)
        elif code.buyers >= code.max_buyers:
            verdicts.append(Verdict.USED_UP)
        else:
            code.buyers += 1
            invited.add((sale_id, buyer))
            admitted.append(_row(_digest(sale_id, BUYER, buyer), sale_id, Invitee(BUYER, buyer)))
            verdicts.append(Verdict.INVITED)
    if admitted:
        insert_unless_there(Invitation, Invitation.objects.build(admitted))
        update_rows(Invitation, ("buyers",), [(pk, code.buyers) for pk, code in codes.items()])
    return verdicts


def invited_pairs(asked: Collection[tuple[int, str]]) -> set[tuple[int, str]]:
    """The same as `invited_among`, for buyers each with their sale."""
    return {
        (sale_id, buyer)
        for sale_id in {sale_id for sale_id, _buyer in asked}
        for buyer in invited_among(sale_id, (buyer for of, buyer in asked if of == sale_id))
    }


def erase_invitations(buyer: str, **signal: object) -> None:
    """In every sale. A code that they used stays used."""
    sale_ids = Sale.objects.values_list("pk", flat=True)
    names = _names_of({buyer})
    ids = [_digest(sale_id, kind, name) for sale_id in sale_ids for kind, name, _buyer in names]
    delete_rows(Invitation, ids)


def delete_invitations(invitations: QuerySet[Invitation]) -> int:
    """In pieces: use no transaction."""
    deleted, ids = 0, invitations.order_by().values_list("pk", flat=True)
    for _turn in turns():
        if not (piece := list(ids[:WRITTEN_AT_ONCE])):
            break
        deleted += delete_rows(Invitation, piece)
    return deleted


@transaction.atomic
def _store(sale_id: int, invitees: dict[str, Invitee]) -> int:
    known = {invitation_id for (invitation_id,) in _stored_ids(list(invitees))}
    new = [_row(pk, sale_id, invitee) for pk, invitee in invitees.items() if pk not in known]
    insert_unless_there(Invitation, Invitation.objects.build(new))
    # A code that is given again gets its new number, but keeps those who have used it.
    for max_buyers in {invitees[pk].max_buyers for pk in known} - {0}:
        ids = [pk for pk in known if invitees[pk].max_buyers == max_buyers]
        Invitation.objects.filter(id__among=ids).update(
            max_buyers=Greatest(Value(max_buyers), F("buyers"), output_field=IntegerField())
        )
    return len(new)


def _row(pk: str, sale_id: int, invitee: Invitee) -> dict[str, object]:
    return {
        "id": pk,
        "sale_id": sale_id,
        "kind": invitee.kind,
        "invitee": invitee.name,
        "max_buyers": invitee.max_buyers,
        "buyers": 0,
    }


def _possible_ids(sale_id: int, buyers: set[str]) -> dict[str, list[str]]:
    by_id: dict[str, list[str]] = {}
    for kind, name, buyer in _names_of(buyers):
        by_id.setdefault(_digest(sale_id, kind, name), []).append(buyer)
    return by_id


def _names_of(buyers: set[str]) -> list[tuple[str, str, str]]:
    """Each kind and name under which one of them may be invited, with that buyer."""
    names = [(BUYER, buyer, buyer) for buyer in buyers]
    if ids := shopper_ids(buyers):
        names += [
            (EMAIL, person_of(mailbox), buyer_id(BuyerKind.ACCOUNT, pk))
            for pk, mailbox, is_proved in _mailboxes(ids)
            if is_proved
        ]
    return names


def _id_of(sale_id: int, invitee: Invitee) -> str:
    name = person_of(invitee.name) if invitee.kind == EMAIL else invitee.name
    return _digest(sale_id, invitee.kind, name)


def _digest(sale_id: int, kind: str, name: str) -> str:
    """Stored invitations are found again by this recipe, so it can never change."""
    return blake2s(f"{sale_id}\n{kind}\n{name}".encode(), digest_size=16).hexdigest()
