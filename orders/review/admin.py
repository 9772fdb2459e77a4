"""A sale's review page, and each group's page with its "block and cancel"."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flashsale.accounts.blocks import block_buyers
from flashsale.accounts.shoppers import account_emails
from flashsale.db.heartbeat import read_heartbeat
from flashsale.web.admin import ModelAdmin
from flashsale.web.links import go_to
from flashsale.web.problems import Problem
from inventory.admin.parts import chosen_sale
from inventory.models import Sale
from orders.messages import Action, Status
from orders.review.grouping import grouped_through
from orders.review.models import IS_SHARED, Group, Member
from orders.review.traits import IN_THE_RUNNING, Entrant, orders_in_the_running
from orders.worker.amendments import amend_in_order, amendment

Kind = Group.Kind

GROUPS_AT_FIRST = 15  # of each kind
GROUPS_OF_ONE_KIND = 500
BUYERS_AT_ONCE = 500  # Django reads at most 1,000 fields of a form
MAY_BLOCK = ("orders.change_order", "accounts.add_block")


@admin.register(Group)
class ReviewAdmin(ModelAdmin):
    menu = ("Selling", "group_search")
    menu_title = gettext_lazy("review")
    menu_position = 4

    def get_urls(self) -> list[URLPattern]:
        review = self.admin_site.admin_view(self.review)
        return [
            path("", review, name="review_group_changelist"),
            self.page(self.change, methods=["GET"]),
            self.page(self.block_and_cancel, *MAY_BLOCK, methods=["POST"]),
        ]

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return any(map(request.user.has_perm, ("orders.view_order", "orders.change_order")))

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.filter(kind__in=_kinds_for(request))

    def review(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        title, sale = _("Review"), chosen_sale(request)
        if sale is None:
            sales = Sale.objects.filter(published_at__isnull=False).order_by("archived", "-pk")
            return self.render(request, "admin/review/sales.html", title=title, sales=sales)
        kinds, most = _kinds_for(request), GROUPS_AT_FIRST
        if (chosen := request.GET.get("kind")) in kinds:
            kinds, most = [Kind(chosen)], GROUPS_OF_ONE_KIND
        return self.render(
            request,
            "admin/review/groups.html",
            title=title,
            sale=sale,
            tables=[_largest(sale, kind, most) for kind in kinds],
            changes_behind=max(0, read_heartbeat().last_change - grouped_through()),
        )

    def change(self, request: HttpRequest, group: Group) -> HttpResponse:
        buyers = list(group.members.order_by("id").values_list("buyer", flat=True)[:BUYERS_AT_ONCE])
        statuses: dict[str, Counter[Status]] = defaultdict(Counter)
        for entrant, _order_id, status in orders_in_the_running(_entrants(group, buyers)):
            statuses[entrant.buyer][status] += 1
        emails = account_emails(buyers)
        members = [
            {"buyer": buyer, "name": emails.get(buyer, buyer), "orders": statuses[buyer].items()}
            for buyer in buyers
            if buyer in statuses
        ]
        return self.render(
            request,
            "admin/review/group.html",
            title=_("Review"),
            sale=group.sale,
            group=group,
            members=members,
            has_more=group.size > BUYERS_AT_ONCE,
            may_block=request.user.has_perms(MAY_BLOCK),
        )

    def block_and_cancel(self, request: HttpRequest, group: Group) -> HttpResponse:
        """Only those whom the merchant saw and left ticked, whoever has joined since."""
        ticked = [buyer for buyer in request.POST.getlist("buyer") if "\x00" not in buyer]
        # By buyer alone, or the database might read all of a large group.
        found = Member.objects.filter(buyer__among=ticked)
        buyers = [buyer for buyer, pk in found.values_list("buyer", "group") if pk == group.pk]
        if not buyers:
            messages.error(request, _("Tick at least one buyer."))
            return go_to(group)
        by = request.user.get_username()
        block_buyers(buyers, by=by, note=f"Review of {group.sale.slug}: {group}")
        self.log_change(request, group.sale, f"Blocked {len(buyers)} buyers of: {group}")
        if _cancel_orders(_entrants(group, buyers), by):
            text = _("Buyers blocked: %(count)d. Their orders in this sale are cancelled.")
            messages.success(request, text % {"count": len(buyers)})
        else:
            text = _("They are blocked, but not all orders are cancelled yet. Look, and repeat.")
            messages.warning(request, text)
        return go_to(Group, "changelist", sale=group.sale_id)


def _kinds_for(request: HttpRequest) -> list[Group.Kind]:
    may_see_payers = request.user.has_perm("payments.view_checkout")
    return list(Kind) if may_see_payers else [Kind.DOMAIN, Kind.NETWORK]


def _largest(sale: Sale, kind: Group.Kind, most: int) -> dict[str, Any]:
    shared = Group.objects.filter(IS_SHARED, sale=sale, kind=kind)
    groups = list(shared.order_by("-size", "id")[: most + 1])
    has_more = len(groups) > most and most < GROUPS_OF_ONE_KIND
    return {"kind": kind, "groups": groups[:most], "has_more": has_more}


def _entrants(group: Group, buyers: list[str]) -> list[Entrant]:
    return [Entrant(group.sale_id, buyer) for buyer in buyers]


def _cancel_orders(entrants: list[Entrant], by: str) -> bool:
    """Returns whether none is left. A second round takes those that changed during the first."""
    for _round in range(2):
        # Entries and waiting places first, or a winner's units could go to one of them.
        orders = sorted(orders_in_the_running(entrants), key=lambda o: IN_THE_RUNNING.index(o[2]))
        commands = [
            amendment(order_id, Action.CANCEL, by=by, if_status=status)
            for _entrant, order_id, status in orders
        ]
        try:
            if not commands or amend_in_order(commands) is None:
                break
        except Problem:
            break
    return not orders_in_the_running(entrants)
