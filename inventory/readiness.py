"""What would spoil a sale if it were published as it is."""

from collections.abc import Iterator

from django.conf import settings
from django.core import mail
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from flashsale.db import clock
from flashsale.db.heartbeat import sequencer_is_running
from inventory.models import Sale, Variant

SKUS_NAMED = 5
MAIL_TIMEOUT_SECONDS = 5


def warnings(sale: Sale) -> list[str]:
    return [*_about_stock(sale), *_about_terms(sale), *_about_the_shop(sale)]


def _about_stock(sale: Sale) -> Iterator[str]:
    variants = sale.variants.filter(archived=False)
    if not variants.exists():
        yield _("There is no stock: this sale has nothing to sell.")
    if skus := _named(variants.filter(price=None)):
        yield _("These have no price, so nobody can buy them: %(skus)s.") % {"skus": skus}
    if skus := _named(variants.filter(stock__available=0)):
        yield _("These have no stock, so they will show as sold out: %(skus)s.") % {"skus": skus}
    if sale.stock_changes.filter(finished_at=None).exists():
        yield _("A stock change has not been applied yet.")


def _about_terms(sale: Sale) -> Iterator[str]:
    now = clock.now()
    if sale.closes_at and sale.closes_at <= now:
        yield _("The closing time has passed, so every order will be refused.")
    if sale.paused:
        yield _("The sale is paused, so orders will be refused until you resume it.")
    if sale.draw and not sale.drawn_at and sale.opens_at <= now:
        yield _("The opening time has passed, so nobody will have time to enter the draw.")
    if sale.draw and sale.access == Sale.Access.GUESTS:
        yield _("Guests cannot enter the draw. They can only order what is left after it.")
    if sale.has_invitations and not sale.invitations.exists():
        yield _("Nobody is invited yet.")
    if sale.takes_payment and not sale.checkout_url and not sale.shipping_countries:
        yield _("“Ships to” is empty, so buyers will not be asked for an address.")
    pays_somewhere = sale.takes_payment or sale.checkout_url or sale.access == Sale.Access.API
    if sale.hold_seconds and not pays_somewhere:
        yield _("Winners have no way to pay here. Each win expires unless it is marked paid.")


def _about_the_shop(sale: Sale) -> Iterator[str]:
    if not sequencer_is_running():
        yield _("No sequencer is running, so no order will be decided.")
    if sale.takes_payment and not settings.STRIPE_IS_SET_UP:
        yield _("Stripe is not set up, so winners cannot pay.")
    if sale.access != Sale.Access.API and (fault := _mail_fault()):
        yield _("%(fault)s Shoppers will get no sign-in codes and no news of their orders.") % {
            "fault": fault
        }


def _mail_fault() -> str | None:
    if not settings.MAIL_IS_SET_UP:
        return _("E-mail is not set up (EMAIL_URL).")
    try:
        with mail.get_connection(timeout=MAIL_TIMEOUT_SECONDS):
            return None
    except OSError as error:
        return _("The mail server does not work (%(error)s).") % {"error": error}


def _named(variants: QuerySet[Variant]) -> str:
    skus = ", ".join(variants.order_by("sku").values_list("sku", flat=True)[:SKUS_NAMED])
    if (more := variants.count() - SKUS_NAMED) > 0:
        return _("%(skus)s and %(more)s more") % {"skus": skus, "more": f"{more:,}"}
    return skus
