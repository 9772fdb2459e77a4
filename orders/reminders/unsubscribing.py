"""The link in each reminder that ends all of a shopper's reminders (RFC 8058)."""

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from orders.reminders.models import Reminder


def unsubscribe_url(shopper_id: int) -> str:
    token = _signer().sign(str(shopper_id))
    return settings.SITE_URL + reverse("reminders:unsubscribe", args=[token])


@csrf_exempt  # a mail provider posts here, with no cookie; the token is the proof
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """A GET only asks, since virus scanners follow every link in a mail."""
    try:
        shopper_id = int(_signer().unsign(token))
    except BadSignature:
        raise Http404 from None
    if is_done := request.method == "POST":
        Reminder.objects.filter(shopper_id=shopper_id).delete()
    return render(request, "reminders/unsubscribe.html", {"is_done": is_done})


def _signer() -> Signer:
    return Signer(salt="unsubscribe from reminders", sep=".")
