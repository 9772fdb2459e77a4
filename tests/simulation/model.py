"""The rules once more, naively: no counts, no queues, no batches. Everything is a list to search.

The real sequencer chooses when each thing happens. The model asserts that it may happen then, and
works out by itself what comes of it.
"""

import hmac
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

TICK = timedelta(seconds=1)  # how late a deadline may fire


@dataclass(eq=False)
class Variant:
    sku: str
    product: str
    total: int
    price: Decimal
    archived: bool = False


@dataclass(eq=False)
class Order:
    id: str
    variant: Variant
    buyer: str
    quantity: int
    waitlist: bool
    max_price: Decimal | None
    was_entered: bool = False
    was_invited: bool = False
    lost_the_draw: bool = False
    status: str = "pending"
    reason: str = ""
    position: int | None = None
    price: Decimal | None = None
    expires_at: datetime | None = None
    extendable_until: datetime | None = None
    payments: dict = field(default_factory=dict)


@dataclass(eq=False)
class Change:
    lines: list
    applied: int = 0
    was_ever_impossible: bool = False


class Sale:
    def __init__(self, terms, world):
        self.terms = terms  # has the fields of the real model
        self.world = world
        self.variants = {}  # by primary key
        self.orders = {}  # by id, as they came
        self.pauses = []
        self.changes = {}  # the unfinished ones, by primary key
        self.drawn = False
        self.invited = set()

    # What can be read off the orders

    def having(self, *statuses, variant=None):
        return [
            order
            for order in self.orders.values()
            if order.status in statuses and variant in (None, order.variant)
        ]

    def units(self, variant, *statuses):
        return sum(order.quantity for order in self.having(*statuses, variant=variant))

    def available(self, variant):
        return variant.total - self.units(variant, "held", "confirmed")

    def waiting_list(self, variant):
        return sorted(self.having("waiting", variant=variant), key=lambda order: order.position)

    def first_who_fits(self, variant):
        fitting = (o for o in self.waiting_list(variant) if o.quantity <= self.available(variant))
        return next(fitting, None)

    def is_over_limit(self, order):
        own = [o for o in self.having("confirmed", "held", "waiting") if o.buyer == order.buyer]
        alike = [o for o in own if o.variant.product == order.variant.product]
        return any(
            limit is not None and sum(o.quantity for o in [*orders, order]) > limit
            for limit, orders in (
                (self.terms.limit_per_buyer, alike),
                (self.terms.sale_limit_per_buyer, own),
            )
        )

    def is_blocked(self, order):
        return order.buyer in self.world.blocked

    def rank(self, order):
        digest = hmac.new(self.terms.draw_seed.encode(), order.buyer.encode(), "sha256")
        return not order.was_invited, digest.hexdigest(), order.id

    @property
    def on_show(self):
        return self.terms.published and not self.terms.archived

    @property
    def running(self):
        return self.on_show and not self.terms.paused

    @property
    def awaits_draw(self):
        return bool(self.having("entered")) or (self.terms.draw and not self.drawn)

    @property
    def half_restocked(self):
        return any(change.applied for change in self.changes.values())

    @property
    def owes_a_promotion(self):
        return any(
            self.waiting_list(variant) if variant.archived else self.first_who_fits(variant)
            for variant in self.variants.values()
        )

    @property
    def mid_draw(self):
        entered = self.having("entered")
        return self.drawn and entered and self.running and not self.half_restocked

    # What can happen

    def decide_new(self, command, deferred):
        variant, terms = self.variants[command.variant_id], self.terms
        order = Order(
            command.id,
            variant,
            command.buyer,
            command.quantity,
            command.waitlist,
            command.max_price,
        )
        others_wait = self.having("pending")
        self.orders[order.id] = order
        at = min(command.received_at, self.world.now)
        early, invited = at < terms.opens_at, order.buyer in self.invited
        let_in = invited and terms.early_opens_at and at >= terms.early_opens_at

        if variant.archived or not self.on_show:
            self._settle(order, "refused", "withdrawn")
        elif self.is_blocked(order):
            self._settle(order, "refused", "blocked")
        elif terms.closes_at and at >= terms.closes_at:
            self._settle(order, "refused", "closed")
        elif terms.access == "invited" and not invited:
            self._settle(order, "refused", "not_invited")
        elif early and (order.buyer.startswith("guest:") if terms.draw else not let_in):
            self._settle(order, "refused", "not_open")
        elif any(start <= at and (end is None or at < end) for start, end in self.pauses):
            self._settle(order, "refused", "paused")
        elif early and terms.draw and not self.drawn:
            order.was_invited = bool(invited and terms.early_opens_at)
            self._enter(order)
        elif not deferred:
            assert not others_wait, "it jumped the queue"
            assert not self.awaits_draw, "it went ahead of the draw"
            self._allot(order)

    def decide_in_turn(self, order):
        if order.status == "pending":
            assert order is self.having("pending")[0], "it jumped the queue"
            assert not (self.on_show and self.awaits_draw), "it went ahead of the draw"
        elif not self.terms.archived:
            assert self.mid_draw
            assert order is min(self.having("entered"), key=self.rank), "drawn out of order"
        if order.variant.archived or not self.on_show:
            self._settle(order, "refused", "withdrawn")
        elif self.is_blocked(order):
            self._settle(order, "refused", "blocked")
        else:
            self._allot(order)

    def void_if_blocked(self, order):
        assert self.is_blocked(order)
        if order.status == "entered":
            self._settle(order, "refused", "blocked")
        else:
            assert order.status == "waiting"
            order.status, order.reason = "refused", "blocked"

    def begin_draw(self):
        assert self.world.has_seen_all_before(self.terms.opens_at), "an entry was left out"
        assert self.running
        assert not self.changes, "stock was left out"
        self.drawn = True

    def promote_or_refuse(self, order):
        variant, terms = order.variant, self.terms
        assert order.status == "waiting"
        assert self.running or terms.archived
        assert not self.half_restocked
        if variant.archived or terms.archived:
            order.status, order.reason = "refused", "withdrawn"
        elif first := self.first_who_fits(variant):
            assert order is first, "promoted out of turn"
            hold = terms.hold_seconds
            if self.is_blocked(order):
                order.status, order.reason = "refused", "blocked"
            else:
                self._win(order, hold and max(hold, terms.promoted_hold_seconds))
        else:
            assert self.world.has_seen_all_before(terms.closes_at)
            assert not self.units(variant, "held"), "a hold could still have come free"
            order.status, order.reason = "refused", "sold_out"

    def expire(self, order):
        assert order.status == "held"
        assert self.world.has_seen_all_before(order.expires_at), "a timely payment may be queued"
        assert not self.mid_draw or self.changes
        order.status, order.extendable_until = "expired", None

    def confirm(self, order, command, busy):
        reference = command.payment_reference
        if reference not in order.payments:
            unpaid = order.status == "confirmed" and "kept" not in order.payments.values()
            if order.status == "held" or unpaid or self._can_reinstate(order, busy):
                order.payments[reference] = "kept"
                order.status, order.expires_at, order.extendable_until = "confirmed", None, None
            else:
                order.payments[reference] = "refund_due"
                if order.status == "pending":
                    order.price = order.variant.price
                if order.status in ("pending", "expired", "cancelled", "refunded"):
                    order.status = "refund_due"
        return order.payments[reference] == "kept"

    def cancel(self, order, command, busy):
        if command.if_status and order.status != command.if_status:
            return False
        if order.status in ("cancelled", "refund_due", "refunded"):
            return True
        if order.status in ("pending", "refused", "expired"):
            return False
        if command.by_buyer and "kept" in order.payments.values():
            return False
        for reference, status in order.payments.items():
            order.payments[reference] = "refund_due" if status == "kept" else status
        order.status = "refund_due" if "refund_due" in order.payments.values() else "cancelled"
        order.expires_at = order.extendable_until = None
        return True

    def extend(self, order, command, busy):
        seconds = command.seconds or self.terms.hold_seconds
        if order.status != "held" or not seconds or order.expires_at == order.extendable_until:
            return False
        wanted = order.expires_at + timedelta(seconds=seconds)
        order.expires_at = min(wanted, order.extendable_until)
        return True

    def refunded(self, order, command, busy):
        done = False
        for reference, status in order.payments.items():
            if status != "kept" and command.payment_reference in ("", reference):
                order.payments[reference], done = "refunded", True
        if order.status == "refund_due" and "refund_due" not in order.payments.values():
            order.status = "refunded"
        return done

    def note_change(self, pk, status, lines_applied):
        change, by_sku = self.changes[pk], {v.sku: v for v in self.variants.values()}

        def new_total(line):
            return by_sku[line.sku].total + line.add if line.total is None else line.total

        change.was_ever_impossible |= any(
            new_total(line) < self.units(by_sku[line.sku], "held", "confirmed")
            for line in change.lines
        )
        for line in change.lines[change.applied : lines_applied]:
            assert pk == min(self.changes), "changes went out of order"
            assert change.applied or not self.mid_draw, "stock came in halfway through a draw"
            by_sku[line.sku].total = new_total(line)
            change.applied += 1
        if status == "refused":
            assert change.was_ever_impossible
            assert not change.applied
        if status in ("refused", "applied"):
            del self.changes[pk]

    def check_nothing_is_left_to_do(self):
        terms, overdue = self.terms, self.world.now - TICK
        assert not self.changes
        assert not any(map(self.is_blocked, self.having("entered", "waiting")))
        assert all(order.expires_at > overdue for order in self.having("held"))
        if not self.on_show:
            assert not self.having("pending")
        if terms.archived:
            assert not self.having("entered", "waiting")
        if self.running:
            assert not self.owes_a_promotion
            assert not self.awaits_draw or (terms.opens_at > overdue and not self.drawn)
            assert not self.having("pending") or (terms.opens_at > overdue and not self.drawn)
            if terms.closes_at and terms.closes_at <= overdue:
                assert all(self.units(o.variant, "held") for o in self.having("waiting"))

    def _enter(self, order):
        entered = [o.variant.product for o in self.having("entered") if o.buyer == order.buyer]
        if self._is_too_dear(order):
            self._settle(order, "refused", "price_changed")
        elif order.variant.product in entered or self.is_over_limit(order):
            self._settle(order, "refused", "over_limit")
        else:
            order.status, order.price, order.was_entered = "entered", order.variant.price, True

    def _is_too_dear(self, order):
        return order.max_price is not None and order.variant.price > order.max_price

    def _would_pass_a_luckier_entry(self, order):
        return any(
            other.lost_the_draw
            and other.quantity <= order.quantity
            and other.waitlist >= order.waitlist
            for other in self.having("refused", variant=order.variant)
        )

    def _allot(self, order):
        variant = order.variant
        assert not self.first_who_fits(variant), "it went ahead of the waiting list"
        assert not self.half_restocked
        fits = order.quantity <= self.available(variant)
        can_wait = order.waitlist and len(self.waiting_list(variant)) < self.terms.waitlist_limit
        if order.was_entered and (
            self._would_pass_a_luckier_entry(order) or not (fits or can_wait)
        ):
            order.lost_the_draw = True
            self._settle(order, "refused", "sold_out")
        elif not order.was_entered and self._is_too_dear(order):
            self._settle(order, "refused", "price_changed")
        elif self.is_over_limit(order):
            self._settle(order, "refused", "over_limit")
        elif fits:
            self._settle(order, "confirmed")
            self._win(order, self.terms.hold_seconds)
        elif can_wait:
            self._settle(order, "waiting")
        else:
            self._settle(order, "refused", "sold_out")

    def _settle(self, order, status, reason=""):
        order.position = 1 + sum(o.position is not None for o in self.orders.values())
        prices = [order.price, order.variant.price] if order.was_entered else [order.variant.price]
        order.status, order.reason, order.price = status, reason, min(prices)

    def _win(self, order, hold_seconds):
        order.status = "held" if hold_seconds else "confirmed"
        if hold_seconds:
            order.expires_at = self.world.now + timedelta(seconds=hold_seconds)
            extension = timedelta(seconds=self.terms.max_extension_seconds)
            order.extendable_until = order.expires_at + extension

    def _can_reinstate(self, order, busy):
        variant = order.variant
        return (
            order.status == "expired"
            and order.quantity <= self.available(variant)
            and not (variant.archived or self.terms.archived or self.is_over_limit(order))
            and not (self.waiting_list(variant) or self.having("pending", "entered"))
            and not (self.half_restocked or busy or self.is_blocked(order))
        )
