"""Holds what the clients were told against what the database has, once a sale has come to rest."""

import hmac
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from flashsale.rehearsal.crowd import History

WON = {"held", "confirmed"}
CALLED_OFF = {"cancelled", "refund_due", "refunded"}
# Where an order can get to from each status, in any number of changes, apart from staying.
CAN_BECOME = {
    "entered": {"waiting", "refused", "expired"} | WON | CALLED_OFF,
    "waiting": {"refused", "expired"} | WON | CALLED_OFF,
    "held": {"confirmed", "expired"} | CALLED_OFF,
    "expired": {"confirmed"} | CALLED_OFF,
    "confirmed": CALLED_OFF,
    "cancelled": {"refund_due", "refunded"},
    "refund_due": {"refunded"},
    "refunded": {"refund_due"},
    "refused": set(),
}


@dataclass
class Offer:
    """A sale of one product, as its merchant knows it."""

    slug: str
    supplied: dict[str, int]  # by SKU
    limit: int
    gets_units_back: bool = True  # or more of them
    drawn_at: float | None = None  # the opening, if it has a draw


class Violation(NamedTuple):
    kind: str
    detail: str


def history_of(slug, history):
    accepted = [acceptance for acceptance in history.accepted if acceptance.wish.sale == slug]
    ids = {acceptance.order_id for acceptance in accepted}
    return History(
        accepted,
        [sighting for sighting in history.seen if sighting.id in ids],
        [amended for amended in history.amended if amended.order_id in ids],
    )


def check(offer, history, stored):
    rules = (
        each_accepted_order_is_decided,
        each_key_is_one_order_decided_once,
        no_result_is_contradicted,
        each_amendment_is_decided,
        each_payment_counts_once,
        nothing_is_oversold,
        no_unit_is_stranded,
        nobody_jumps_the_line,
        the_draw_follows_the_seed,
    )
    return [
        Violation(kind, f"{offer.slug}: {detail}")
        for rule in rules
        for kind, detail in rule(offer, history, stored)
    ]


def each_accepted_order_is_decided(offer, history, stored):
    for acceptance in history.accepted:
        wish, order = acceptance.wish, stored.orders.get(acceptance.order_id)
        if order is None or order.state.status in ("pending", "entered"):
            yield "lost", f"{acceptance} is stored as {order}"
        elif (order.buyer, order.sku, order.quantity) != (wish.buyer, wish.sku, wish.quantity):
            yield "altered", f"{wish} is stored as {order}"


def each_key_is_one_order_decided_once(offer, history, stored):
    id_by_key = {}
    for acceptance in history.accepted:
        first = id_by_key.setdefault(
            (acceptance.wish.buyer, acceptance.wish.key), acceptance.order_id
        )
        if first != acceptance.order_id:
            yield "duplicated", f"{acceptance} was also answered with {first}"
    for order_id in stored.orders.keys() - {each.order_id for each in history.accepted}:
        yield "duplicated", f"nobody was told of {stored.orders[order_id]}"
    # Each decision takes the next position, so a second one for an order would leave a gap.
    positions = sorted(filter(None, (order.state.position for order in stored.orders.values())))
    if positions != list(range(1, len(positions) + 1)):
        yield "duplicated", f"the positions of {len(positions)} orders are not 1, 2, 3 and so on"


def no_result_is_contradicted(offer, history, stored):
    by_order = defaultdict(list)
    for sighting in history.seen:
        by_order[sighting.id].append(sighting)
    for order_id, sightings in by_order.items():
        sightings.sort(key=lambda sighting: sighting.version)
        if order := stored.orders.get(order_id):
            sightings.append(order.state)
        for earlier, later in pairwise(sightings):
            if earlier != later and not _can_follow(earlier, later):
                yield "contradicted", f"{earlier} was followed by {later}"


def _can_follow(earlier, later):
    if earlier.version == later.version:
        return _outcome(earlier) == _outcome(later)
    if later.status == earlier.status:
        possible = later.reason == earlier.reason
    else:
        possible = later.status in CAN_BECOME[earlier.status]
    return (
        possible
        and earlier.version < later.version
        and earlier.position in (None, later.position)
        and _payments(earlier).keys() <= _payments(later).keys()
    )


def _outcome(state):
    return state.status, state.reason, state.position, _payments(state)


def _payments(state):
    return {payment.reference: payment.status for payment in state.payments}


def each_amendment_is_decided(offer, history, stored):
    asked = Counter((amended.order_id, amended.action.value) for amended in history.amended)
    for order_id, action in asked - stored.amendments:
        yield "lost", f"a {action} of {order_id} was accepted and is not stored"
    for amended in history.amended:
        order = stored.orders.get(amended.order_id)
        was_cancelled = order and amended.action == "cancel" and amended.done
        if was_cancelled and order.state.status not in CALLED_OFF:
            yield "contradicted", f"{amended} left {order}"


def each_payment_counts_once(offer, history, stored):
    for amended in history.amended:
        if amended.action == "confirm" and (order := stored.orders.get(amended.order_id)):
            status = _payments(order.state).get(amended.payment_reference)
            turned_into_a_sale = amended.done is False and status == "kept"
            taken_back = amended.done and status != "kept" and order.state.status not in CALLED_OFF
            if status is None or turned_into_a_sale or taken_back:
                yield "payment", f"{amended} left {order}"
    for order in stored.orders.values():
        kept = sum(payment.status == "kept" for payment in order.state.payments)
        if kept > (order.state.status == "confirmed"):
            yield "payment", f"money is kept that bought nothing: {order}"


def _units(stored, statuses, by="sku"):
    units = Counter()
    for order in stored.orders.values():
        if order.state.status in statuses:
            units[getattr(order, by)] += order.quantity
    return units


def nothing_is_oversold(offer, history, stored):
    for sku, units in _units(stored, WON).items():
        if units > offer.supplied[sku]:
            yield "oversold", f"{units} of {sku} are won, of {offer.supplied[sku]}"
    for buyer, units in _units(stored, WON | {"waiting"}, by="buyer").items():
        if units > offer.limit:
            yield "over limit", f"{buyer} has {units}"


def no_unit_is_stranded(offer, history, stored):
    sold = _units(stored, {"confirmed"})
    # At rest every hold has been paid or has ended.
    for sku, supplied in offer.supplied.items():
        if stored.counts[sku] != (due := (supplied - sold[sku], 0, sold[sku])):
            yield (
                "stranded",
                f"available, held and sold of {sku} are {stored.counts[sku]}, not {due}",
            )
    for order in stored.orders.values():
        state = order.state
        wanted = state.status == "waiting" or (
            state.reason == "sold_out" and not offer.gets_units_back
        )
        if state.status == "held" or (wanted and order.quantity <= stored.counts[order.sku][0]):
            yield "stranded", f"{order} with counts {stored.counts[order.sku]}"


def nobody_jumps_the_line(offer, history, stored):
    smallest_ahead = {}
    for order in _in_turn(stored):
        ahead = smallest_ahead.get(order.sku, float("inf"))
        if order.state.status == "waiting":
            smallest_ahead[order.sku] = min(ahead, order.quantity)
        elif order.state.status in ("held", "confirmed", "expired") and order.quantity >= ahead:
            yield "unfair", f"{order} won while an earlier order for {ahead} waits"


def the_draw_follows_the_seed(offer, history, stored):
    if offer.drawn_at is None:
        return
    for acceptance in history.accepted:
        order = stored.orders.get(acceptance.order_id)
        in_time = order and acceptance.at < offer.drawn_at
        if in_time and not order.was_entered and order.state.reason != "over_limit":
            yield "unfair", f"{order} was accepted before the opening and is not in the draw"

    def turn(order):
        return (0, lot(stored.draw_seed, order.buyer)) if order.was_entered else (1, "")

    # A second entry is refused at once, ahead of the draw.
    contenders = [order for order in _in_turn(stored) if order.state.reason != "over_limit"]
    for earlier, later in pairwise(contenders):
        if turn(earlier) > turn(later):
            yield "unfair", f"{earlier} was decided ahead of {later}"


def lot(seed, buyer):
    return hmac.digest(seed.encode(), f"shop:{buyer}".encode(), "sha256")


def _in_turn(stored):
    numbered = [order for order in stored.orders.values() if order.state.position]
    return sorted(numbered, key=lambda order: order.state.position)
