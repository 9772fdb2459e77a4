"""Who a rehearsal's buyers are: their accounts, invitations and blocks, all deleted at the end."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from flashsale.accounts.blocks import block_buyers
from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.models import Block
from flashsale.accounts.sessions import sign_in_many
from flashsale.accounts.shoppers import remove_shoppers
from flashsale.db.pacing import turns
from inventory.invitations import by_code, by_email, by_shops_id, delete_invitations, invite
from inventory.models import Sale

ACCOUNTS_AT_ONCE = 1000
ONE_INVITED_IN = 2
ONE_BLOCKED_IN = 100


class Cast:
    """Buyers are known by their number."""

    def __init__(self, copy: Sale, count: int) -> None:
        self._copy = copy
        self._count = count
        self._accounts: list[tuple[str, str]] = []  # buyer and cookie
        self._code = secrets.token_hex(16)
        self.kind = _kind_of_buyer(copy)

    def shops_name(self, number: int) -> str:
        return f"{self._copy.slug}-{number}"

    def cookie(self, number: int) -> str:
        return self._accounts[number][1] if self._accounts else ""

    def code(self, number: int) -> str:
        """A guest has no name to be invited by."""
        uses_one = self._copy.has_invitations and self.kind is BuyerKind.GUEST
        return self._code if uses_one and number % ONE_INVITED_IN == 0 else ""

    def create(self) -> None:
        if self.kind is BuyerKind.ACCOUNT:
            for numbers in self._in_pieces(self._count):
                self._accounts += sign_in_many([self._mailbox(number) for number in numbers])
        if self._copy.has_invitations:
            self._invite(range(0, self._count, ONE_INVITED_IN))
        if self.kind is not BuyerKind.GUEST:
            blocked = range(ONE_BLOCKED_IN - 1, self._count, ONE_BLOCKED_IN)
            block_buyers([self._buyer(number) for number in blocked], by=self._copy.slug)

    def delete(self) -> None:
        Block.objects.filter(by=self._copy.slug).delete()
        delete_invitations(self._copy.invitations.all())
        buyers = [buyer for buyer, _cookie in self._accounts]
        if self.kind is BuyerKind.GUEST:
            buyers = list(self._copy.orders.values_list("buyer", flat=True))
        for numbers in self._in_pieces(len(buyers)):
            remove_shoppers([buyers[number] for number in numbers])

    def _invite(self, numbers: range) -> None:
        if self.kind is BuyerKind.ACCOUNT:
            invitees = [by_email(self._mailbox(number)) for number in numbers]
        elif self.kind is BuyerKind.SHOP:
            invitees = [by_shops_id(self.shops_name(number)) for number in numbers]
        else:
            invitees = [by_code(self._code, len(numbers))]
        invite(self._copy.pk, invitees)

    def _buyer(self, number: int) -> str:
        if self.kind is BuyerKind.ACCOUNT:
            return self._accounts[number][0]
        return buyer_id(BuyerKind.SHOP, self.shops_name(number))

    def _mailbox(self, number: int) -> str:
        return f"{number}@{self._copy.slug}.invalid"

    def _in_pieces(self, count: int) -> Iterator[range]:
        for start, _turn in zip(range(0, count, ACCOUNTS_AT_ONCE), turns(), strict=False):
            yield range(start, min(start + ACCOUNTS_AT_ONCE, count))


@contextmanager
def made_up_buyers(copy: Sale, count: int) -> Iterator[Cast]:
    cast = Cast(copy, count)
    try:
        cast.create()
        yield cast
    finally:
        cast.delete()


def _kind_of_buyer(sale: Sale) -> BuyerKind:
    if sale.access == Sale.Access.API:
        return BuyerKind.SHOP
    # Guests cannot enter a draw, and no made-up one passes Turnstile.
    if sale.access == Sale.Access.GUESTS and not sale.draw and settings.CHALLENGE != "turnstile":
        return BuyerKind.GUEST
    return BuyerKind.ACCOUNT
