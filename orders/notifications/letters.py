"""The words and the address of a mail to a shopper. The templates are in templates/mail/."""

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import timezone, translation

from flashsale.accounts.buyers import BuyerKind, kind_of
from flashsale.accounts.shoppers import account_emails, account_languages
from flashsale.web.languages import offered
from orders.links import order_url
from orders.messages import Status
from orders.models import Order
from orders.notifications.models import Mail
from orders.payments.models import Checkout

# A mail can wait long for its turn. It is dropped if the order has moved on meanwhile.
STILL_TRUE = {
    Mail.Kind.WON: {Status.HELD, Status.CONFIRMED},
    Mail.Kind.PROMOTED: {Status.HELD, Status.CONFIRMED},
    Mail.Kind.PAID: {Status.CONFIRMED},
    Mail.Kind.REFUNDED: {Status.REFUNDED},
    Mail.Kind.EXPIRED: {Status.EXPIRED},
    Mail.Kind.NOT_DRAWN: {Status.REFUSED, Status.WAITING},
    Mail.Kind.CALLED_OFF: {Status.REFUSED},
}


def compose(mail: Mail) -> EmailMultiAlternatives | None:
    """None if there is nobody to tell, or nothing true left to say."""
    kind = Mail.Kind(mail.kind)
    orders = Order.objects.select_related("sale", "variant__product")
    order = orders.filter(pk=mail.order_id).first()
    if order is None or order.status not in STILL_TRUE[kind]:
        return None
    if kind in (Mail.Kind.WON, Mail.Kind.PROMOTED) and order.payments.exists():
        return None
    if not (address := email_of(order)):
        return None
    context = {
        "order": order,
        "sale": order.sale,
        "checkout": order.checkouts.filter(state=Checkout.State.PAID).first(),
        "url": order_url(order.id, order.buyer),
    }
    with timezone.override(order.sale.time_zone), translation.override(_language_of(order)):
        subject, text, html = (
            render_to_string(f"mail/{kind.name.lower()}.html", {**context, "layout": layout})
            for layout in ("mail/subject.txt", "mail/layout.txt", "mail/layout.html")
        )
    message = EmailMultiAlternatives(" ".join(subject.split()), text.strip(), to=[address])
    message.attach_alternative(html, "text/html")
    return message


def email_of(order: Order) -> str | None:
    if kind_of(order.buyer) == BuyerKind.ACCOUNT:
        return account_emails([order.buyer]).get(order.buyer)
    return order.checkouts.paid().values_list("email", flat=True).first()


def _language_of(order: Order) -> str:
    if kind_of(order.buyer) == BuyerKind.ACCOUNT:
        last_used = account_languages([order.buyer]).get(order.buyer)
    else:
        latest_first = order.checkouts.order_by("-created_at")
        last_used = latest_first.values_list("language", flat=True).first()
    return offered(last_used) or settings.LANGUAGE_CODE
