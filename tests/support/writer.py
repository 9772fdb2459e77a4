"""The real sequencer in the test's own thread, stepped by hand on a clock that the test moves."""

import itertools
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from inventory.changes import request_change
from inventory.invitations import by_shops_id, invite
from inventory.lines import Line
from inventory.models import Sale, Stock
from orders.documents import documents_by_id
from orders.ids import order_id
from orders.messages import Amend, PlaceOrder, encode, encode_frame
from orders.models import Amendment
from orders.transport.memory import MemoryTransport
from sequencer.leadership import Lease
from sequencer.loop import Sequencer


def invite_buyers(sale, *names):
    invite(sale.pk, [by_shops_id(name.removeprefix("shop:")) for name in names])


class Writer:
    def __init__(self):
        self.now = timezone.now()
        self.transport = MemoryTransport()
        self.inbox = self.transport.consume()
        self._numbers = itertools.count(1)
        self.restart()

    def restart(self):
        self.inbox.close()
        self.sequencer = Sequencer(Lease(), self.transport, self.inbox, lambda: self.now)

    def settle(self):
        """Steps until there is nothing to do."""
        while self.sequencer.step(idle_seconds=0):
            pass

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)
        self.settle()

    def send(self, *commands):
        self.transport.send(encode_frame([encode(command) for command in commands]))

    def create_sale(self, stock, **terms):
        """An open sale whose SKUs are the sizes of one product."""
        defaults = {"slug": f"sale-{next(self._numbers)}", "name": "Runner", "published": True}
        sale = Sale.objects.create(**defaults | {"opens_at": self.now} | terms)
        self.restock(
            sale,
            *(
                Line(sku, total, product="Runner", label=sku, price=Decimal("19.90"))
                for sku, total in stock.items()
            ),
        )
        return sale

    def restock(self, sale, *lines):
        change = request_change(sale, lines, by="tests")
        self.settle()
        change.refresh_from_db()
        return change

    def placing(
        self, sale, sku, buyer, quantity=1, *, key=None, waitlist=False, at=None, max_price=None
    ):
        buyer = buyer if ":" in buyer else f"shop:{buyer}"
        new_id = order_id(sale.slug, buyer, str(key or next(self._numbers)).encode())
        variant = sale.variants.get(sku=sku)
        return PlaceOrder(new_id, variant.pk, buyer, quantity, waitlist, at or self.now, max_price)

    def place(self, *arguments, **options):
        """The order's document, once the sequencer has done all that it can."""
        command = self.placing(*arguments, **options)
        self.send(command)
        self.settle()
        return self.read(command)

    def amending(self, order, action, **details):
        return Amend(f"{next(self._numbers):032x}", order.id, action, self.now, "tests", **details)

    def amend(self, order, action, **details):
        """Whether it was done."""
        command = self.amending(order, action, **details)
        self.send(command)
        self.settle()
        return Amendment.objects.get(pk=command.id).done

    def read(self, order):
        return documents_by_id([order.id]).get(order.id)

    def counts(self, sale, sku):
        """Available, held, sold."""
        stock = Stock.objects.filter(variant__sale=sale, variant__sku=sku)
        return stock.values_list("available", "held", "sold").get()
