"""What a merchant can do to orders. Each is a request to the sequencer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from unfold.widgets import UnfoldAdminTextInputWidget

from flashsale.accounts.buyers import MAX_NAME_LENGTH
from flashsale.web.problems import Problem
from orders.messages import Action, Amend, Status
from orders.models import Amendment
from orders.worker.amendments import amend_in_order, amendment


@dataclass
class Wording:
    done: StrOrPromise
    not_done: StrOrPromise


WORDINGS = {
    Action.CONFIRM: Wording(
        _("The order is paid."),
        _("The payment is recorded but bought nothing, so it is owed back."),
    ),
    Action.CANCEL: Wording(
        _("Cancelled. Any units are back on sale, and any payment is owed back."),
        _("Not cancelled: it has ended, or has changed since you looked."),
    ),
    Action.REFUNDED: Wording(_("Marked as refunded."), _("Nothing was owed back.")),
}


class PaymentForm(forms.Form):
    # One fixed default, so that a second click is the same payment and not one more.
    reference = forms.RegexField(
        r"\A[^\x00-\x1f\x7f]*\Z",
        label=_("Payment reference"),
        initial="by-hand",
        strip=True,
        max_length=MAX_NAME_LENGTH,
        widget=UnfoldAdminTextInputWidget,
        help_text=_("Such as the number of a bank transfer. You can search for it later."),
    )


def amend_and_report(request: HttpRequest, order_id: str, action: Action, reference: str) -> None:
    by = request.user.get_username()
    _send_and_report(request, [amendment(order_id, action, by=by, payment_reference=reference)])


def cancel_and_report(request: HttpRequest, seen: Mapping[str, Status]) -> None:
    """Cancels each order only if it still has the status in which the merchant saw it."""
    by = request.user.get_username()
    _send_and_report(
        request,
        [amendment(pk, Action.CANCEL, by=by, if_status=status) for pk, status in seen.items()],
    )


def _send_and_report(request: HttpRequest, commands: Sequence[Amend]) -> None:
    action = commands[0].action
    try:
        amend_in_order(commands)
    except Problem:
        messages.error(request, _("The queue did not answer. Look again, and if need be repeat."))
        return
    answers = Amendment.objects.filter(id__among=[command.id for command in commands])
    outcomes = list(answers.values_list("done", flat=True))
    for level, count, text in (
        (messages.SUCCESS, outcomes.count(True), WORDINGS[action].done),
        (messages.ERROR, outcomes.count(False), WORDINGS[action].not_done),
        (messages.WARNING, len(commands) - len(outcomes), _("It is queued, and not done yet.")),
    ):
        if count:
            share = f" ({count}/{len(commands)})" if len(commands) > 1 else ""
            messages.add_message(request, level, f"{text}{share}")
