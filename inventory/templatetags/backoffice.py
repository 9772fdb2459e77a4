from datetime import datetime
from decimal import Decimal
from typing import Any

from django import template
from django.urls import reverse
from django.utils import formats
from django.utils.translation import gettext as _

from flashsale.db import clock
from flashsale.web.links import badge, url_of
from inventory.models import Invitation, Product, Sale, StockChange, Variant
from inventory.money import format_money

register = template.Library()


@register.filter
def money(amount: Decimal | None, sale: Sale) -> str:
    return "-" if amount is None else format_money(amount, sale.currency)


@register.filter
def sale_time(moment: datetime | None, sale: Sale) -> str:
    """The time on the clocks of the sale's own zone."""
    if moment is None:
        return "-"
    local = moment.astimezone(sale.time_zone)
    return formats.date_format(local, "j M Y, H:i:s T" if local.second else "j M Y, H:i T")


@register.filter
def sale_state(sale: Sale) -> str:
    now = clock.now()
    if sale.archived:
        return badge(_("Archived"))
    if not sale.published:
        return badge(_("Draft"))
    if sale.paused:
        return badge(_("Paused"), "warning")
    if sale.closes_at and sale.closes_at <= now:
        return badge(_("Closed"))
    if sale.early_opens_at and sale.early_opens_at <= now < sale.opens_at and not sale.draw:
        return badge(_("Early access"), "success")
    return badge(_("Scheduled"), "info") if now < sale.opens_at else badge(_("Open"), "success")


@register.simple_tag(takes_context=True)
def sale_tabs(context: template.RequestContext, sale: Sale) -> list[dict[str, Any]]:
    orders = reverse("admin:orders_order_changelist", query={"sale": sale.pk})
    review = reverse("admin:review_group_changelist", query={"sale": sale.pk})
    tabs = [
        (_("Dashboard"), "inventory.view_sale", url_of(sale, "dashboard")),
        (_("Products"), "inventory.view_product", url_of(Product, "changelist", sale=sale.pk)),
        (_("Stock"), "inventory.view_variant", url_of(Variant, "changelist", sale=sale.pk)),
        (_("Load a file"), "inventory.add_stockchange", url_of(sale, "load_stock")),
        (
            _("Ledger"),
            "inventory.view_stockchange",
            url_of(StockChange, "changelist", sale=sale.pk),
        ),
        (
            _("Invitations"),
            "inventory.view_invitation",
            url_of(Invitation, "changelist", sale=sale.pk),
        ),
        (_("Orders"), "orders.view_order", orders),
        (_("Review"), "orders.view_order", review),
        (_("Settings"), "inventory.view_sale", url_of(sale)),
    ]
    request = context.request
    return [
        {"title": title, "url": url, "active": request.path.startswith(url.partition("?")[0])}
        for title, permission, url in tabs
        if request.user.has_perm(permission)
        or request.user.has_perm(permission.replace(".view_", ".change_"))
    ]
