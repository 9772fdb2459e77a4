"""Finding orders among millions, with only the few indexes that placing them can afford."""

from contextlib import suppress
from heapq import nlargest
from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest
from unfold.views import ChangeList

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.shoppers import with_address
from inventory.admin.parts import chosen_sale
from inventory.models import Sale
from orders.ids import LENGTH, TAG_DIGITS
from orders.messages import Status
from orders.models import Order, Payment, is_of_buyer
from orders.payments.models import Checkout

MAX_MATCHES = 10_000  # of one payment reference, or of one payer's address


def matching(term: str) -> Q:
    """Orders with this id (or its beginning), buyer, e-mail address or payment reference."""
    buyers = {term, *(buyer_id(kind, term) for kind in BuyerKind)}
    ids = list(Payment.objects.filter(reference=term).values_list("order_id")[:MAX_MATCHES])
    with suppress(ValidationError):  # it is no e-mail address
        buyers.update(shopper.buyer for shopper in with_address(term))
        ids += Checkout.objects.filter(email=term.lower()).values_list("order_id")[:MAX_MATCHES]

    found = Q(id__among=[order_id for (order_id,) in ids])
    for buyer in buyers:
        found |= is_of_buyer(buyer)
    digits = term.lower()
    if TAG_DIGITS <= len(digits) <= LENGTH and not digits.strip("0123456789abcdef"):
        found |= Q(id__range=(digits.ljust(LENGTH, "0"), digits.ljust(LENGTH, "f")))
    return found


def latest_changes(sale: Sale | None, status: str | None, before: int, count: int) -> list[int]:
    """Asks for one sale and one status at a time, since only such pairs are indexed."""
    changes = Order.objects.filter(change__lt=before).order_by("-change")
    numbers = changes.values_list("change", flat=True)
    if sale:
        pairs = [(sale.pk, one) for one in ([status] if status else [s.value for s in Status])]
    elif status:
        newest = Subquery(numbers.filter(sale=OuterRef("pk"), status=status)[:1])
        having = (row for row in Sale.objects.values_list(newest, "pk") if row[0])
        pairs = [(sale_id, status) for _, sale_id in nlargest(count, having)]
    else:
        return list(numbers[:count])
    return nlargest(
        count,
        (n for sale_id, one in pairs for n in numbers.filter(sale=sale_id, status=one)[:count]),
    )


class OrderList(ChangeList):  # type: ignore[misc]
    """The latest changes first. It never counts, and pages by `?before=` and not by an offset."""

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        given: dict[str, Any] = super().get_filters_params(params)
        given.pop("before", None)
        return given

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        return str(super().get_query_string({"before": None, **(new_params or {})}, remove))

    def get_results(self, request: HttpRequest) -> None:
        try:
            before = int(request.GET.get("before", 2**63 - 1))
        except ValueError as error:
            raise IncorrectLookupParameters from error
        changes = self._changes(request, before, self.list_per_page + 1)
        page = changes[: self.list_per_page]
        self.older = page != changes and self.get_query_string({"before": page[-1]})
        self.newest = "before" in request.GET and self.get_query_string()

        orders = Order.objects.filter(change__in=page).order_by("-change")
        self.result_list = self.model_admin.for_display(orders)
        self.result_count = self.full_result_count = len(self.result_list)
        self.paginator = self.model_admin.get_paginator(request, page, self.list_per_page)
        self.show_admin_actions = True
        self.show_full_result_count = self.can_show_all = self.multi_page = False

    def _changes(self, request: HttpRequest, before: int, count: int) -> list[int]:
        sale, status = chosen_sale(request), request.GET.get("status")
        if request.GET.get("sale") and not sale:
            return []
        if not (term := self.query.strip()):
            return latest_changes(sale, status, before, count)
        # Filtered and sorted here, or the database might prefer the index of a whole sale.
        found = Order.objects.filter(matching(term)).values_list("change", "sale", "status")
        wanted = (
            change
            for change, sale_id, its_status in found
            if change < before
            and (not sale or sale_id == sale.pk)
            and status in (None, "", its_status)
        )
        return nlargest(count, wanted)
