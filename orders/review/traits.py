"""What can give away that several buyers are one person."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from flashsale.accounts.mailboxes import readable
from flashsale.accounts.networks import networks_of
from flashsale.accounts.shoppers import account_emails
from orders.messages import Status
from orders.models import Order, OrderQuerySet, claim_key
from orders.payments.models import Checkout
from orders.review.models import Group

Kind = Group.Kind
IN_THE_RUNNING = [Status.ENTERED, Status.WAITING, Status.HELD, Status.CONFIRMED]


class Entrant(NamedTuple):
    sale_id: int
    buyer: str


class Trait(NamedTuple):
    kind: str
    value: str  # equal for all who share it
    label: str


def orders_in_the_running(entrants: Collection[Entrant]) -> list[tuple[Entrant, str, Status]]:
    """Each with its id and status. The status is checked here, to keep the query on its index."""
    orders: OrderQuerySet = Order.objects.claiming([claim_key(*each) for each in entrants])
    rows = orders.values_list("sale", "buyer", "id", "status")
    return [
        (Entrant(sale_id, buyer), order_id, Status(status))
        for sale_id, buyer, order_id, status in rows
        if status in IN_THE_RUNNING
    ]


def traits_of(entrants: Collection[Entrant]) -> Iterator[tuple[Entrant, Trait]]:
    """Of those who are still in the running. One may come several times."""
    entrant_of = {order_id: entrant for entrant, order_id, _ in orders_in_the_running(entrants)}
    running = set(entrant_of.values())
    buyers = {entrant.buyer for entrant in running}
    emails, networks = account_emails(buyers), networks_of(buyers)
    for entrant in running:
        if email := emails.get(entrant.buyer):
            yield entrant, _domain(email)
        if network := networks.get(entrant.buyer):
            yield entrant, Trait(Kind.NETWORK.value, network, network[:8])
    paid = Checkout.objects.paid().filter(order__id__among=list(entrant_of))
    for checkout in paid.defer("url"):
        entrant = entrant_of[checkout.order_id]
        if checkout.email and entrant.buyer not in emails:
            yield entrant, _domain(checkout.email)
        if checkout.line1:
            yield entrant, _postal_address(checkout)
        if card := checkout.card_fingerprint:
            yield entrant, Trait(Kind.CARD.value, card, card)


def _domain(email: str) -> Trait:
    domain = readable(email).rpartition("@")[2]
    return Trait(Kind.DOMAIN.value, domain, domain)


def _postal_address(checkout: Checkout) -> Trait:
    """Without the second line, where a made-up flat's number would tell one address from itself."""
    parts = (checkout.country, checkout.postal_code or checkout.city, checkout.line1)
    shown = (checkout.line1, checkout.postal_code, checkout.city, checkout.country)
    label = ", ".join(filter(None, shown))
    return Trait(Kind.ADDRESS.value, " ".join(map(_letters_and_digits, parts)), label)


def _letters_and_digits(text: str) -> str:
    """In lower case, and with no accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())
