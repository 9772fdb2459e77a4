"""Invitations from text that a merchant has pasted or uploaded."""

import codecs
import re
from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from inventory.invitations import CODE, EMAIL, Invitee, by_code, by_email, by_shops_id

MAX_INVITEES = 1_000_000
MAX_ERRORS = 10
HEADINGS = {"id", "buyer", "customer", "code"}
_BETWEEN_CELLS = re.compile(r"[,;\t]")
_BETWEEN_ADDRESSES = re.compile(r'[\s,;<>"]+')


def text_of_file(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    if b"\0" in content:
        raise ValidationError(_("This is no text. Save it as CSV."))
    # Other columns may be in any code page. A damaged invitee is refused further on.
    return content.decode("utf-8-sig", "replace")


def read_invitees(text: str, kind: str, max_buyers: int) -> list[Invitee]:
    """All of them, or a ValidationError that names the first rows that are wrong."""
    if text.count("\n") > 2 * MAX_INVITEES:
        raise _too_many()
    invitees: list[Invitee] = []
    errors = []
    for number, row in enumerate(map(str.strip, text.splitlines()), 1):
        if not row or (number == 1 and _is_heading(row, kind)):
            continue
        try:
            for invitee in _invitees_in(row, kind, max_buyers):
                if len(invitees) == MAX_INVITEES:
                    raise _too_many()
                invitees.append(invitee)
        except ValidationError as error:
            details = {"number": number, "row": row[:80], "reason": error.messages[0]}
            errors.append(_("Row %(number)d, “%(row)s”: %(reason)s") % details)
            if len(errors) == MAX_ERRORS or len(invitees) == MAX_INVITEES:
                break
    if errors:
        raise ValidationError(errors)
    return invitees


def _is_heading(row: str, kind: str) -> bool:
    if kind == EMAIL:
        return "@" not in row and "mail" in row.lower()
    return _BETWEEN_CELLS.split(row)[0].strip('" ').lower() in HEADINGS


def _invitees_in(row: str, kind: str, max_buyers: int) -> Iterator[Invitee]:
    if kind == EMAIL:
        # So that a newsletter's export does as it is, with all its other columns.
        addresses = [word for word in _BETWEEN_ADDRESSES.split(row) if word.find("@") > 0]
        yield from map(by_email, addresses or [row])
    elif kind == CODE:
        code, *rest = (cell.strip('" ') for cell in _BETWEEN_CELLS.split(row, maxsplit=1))
        yield by_code(code, _number(rest[0]) if any(rest) else max_buyers)
    elif "\N{REPLACEMENT CHARACTER}" in row:
        raise ValidationError(_("Save the file as “CSV UTF-8”."))
    else:
        yield by_shops_id(row.strip('"'))


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ValidationError(_("After a code comes only its number of buyers."))
    return int(text)


def _too_many() -> ValidationError:
    return ValidationError(_("A list may have at most 1,000,000 invitations."))
