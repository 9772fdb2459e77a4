"""A retailer's own site, around the examples in the docs, which it runs as they are written.

Run as a program, with its port and settings as arguments.
"""

import json
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import django
from django.conf import settings
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import path

DOCS = Path(__file__).resolve().parents[2] / "docs"
CHECKOUT = """<h1>{{ order.status }}</h1>
<form method=post><label>Card <input name=card></label><button>Pay</button></form>"""
SALE = """<button hidden>Buy</button><script type=module>
const FLASHSALE_URL = "%s";
%s
const button = document.querySelector("button");
button.onclick = () => buy(new URLSearchParams(location.search).get("sale"), "42", "19.90", "key");
button.hidden = false;
</script>"""

books = {"payments": [], "orders": {}}
storing = threading.Lock()  # versions of one order come side by side
urlpatterns = []


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def authorise(card, total, currency):
    if card == "declined":
        return None
    if card.startswith("slow:"):  # the order is gone by the time that the bank answers
        views["call"]("POST", f"orders/{card.removeprefix('slow:')}/cancel")
    books["payments"].append(f"authorised {total} {currency}")
    return f"payment-{len(books['payments'])}"


def store_if_newer(order):
    with storing:
        known = books["orders"].get(order["id"], order)
        books["orders"][order["id"]] = max(known, order, key=lambda each: each["version"])


def customers(get_response):
    def middleware(request):
        name = request.COOKIES.get("customer")
        request.user = SimpleNamespace(pk=name, is_authenticated=bool(name))
        return get_response(request)

    return middleware


def log_in(request):
    response = HttpResponseRedirect(request.GET["next"])
    response.set_cookie("customer", request.GET["as"])
    return response


def sale_page(request):
    return HttpResponse(SALE % (settings.FLASHSALE_URL, example("payments.md", "js")))


if __name__ == "__main__":
    loader = ("django.template.loaders.locmem.Loader", {"checkout.html": CHECKOUT})
    engine = "django.template.backends.django.DjangoTemplates"
    settings.configure(
        SECRET_KEY="retailer",
        DEBUG=True,  # errors go to its log
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        MIDDLEWARE=[f"{__name__}.customers"],
        TEMPLATES=[{"BACKEND": engine, "OPTIONS": {"loaders": [loader]}}],
        **json.loads(sys.argv[2]),
    )
    django.setup()
    sys.modules["shop"] = SimpleNamespace(
        payments=SimpleNamespace(
            authorise=authorise,
            capture=lambda reference: books["payments"].append("captured"),
            void=lambda reference: books["payments"].append("voided"),
        ),
        orders=SimpleNamespace(store_if_newer=store_if_newer),
    )
    views = {"__name__": "examples"}
    exec(example("payments.md", "python"), views)
    exec(example("webhooks.md", "python"), views)
    urlpatterns += [
        path("log-in", log_in),
        path("sale", sale_page),
        path("books", lambda request: JsonResponse(books)),
        *(
            path(name.replace("_", "-"), views[name])
            for name in ("buyer_token", "checkout", "webhook")
        ),
    ]
    run("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), threading=True)
