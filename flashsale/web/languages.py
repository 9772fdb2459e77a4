"""Which of the shop's languages a visitor reads."""

from collections.abc import Callable
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

from flashsale.web.fast import FastRequest

PARAMETER = "lang"
# For merchants and programs, who get the shop's own language.
UNTRANSLATED_PATHS = ("/admin/", "/api/")
MAX_HEADER_BYTES = 200  # of Accept-Language; the rest is ignored


def language_of(request: FastRequest) -> str:
    """One of `LANGUAGES`: by `?lang=`, or the footer's switch, or the browser's wish."""
    return named_in_address(request) or switched_to(request) or wished_by_browser(request)


def named_in_address(request: FastRequest) -> str | None:
    return offered(request.query.get(PARAMETER)) if request.scope["query_string"] else None


def switched_to(request: FastRequest) -> str | None:
    return offered(request.cookies.get(settings.LANGUAGE_COOKIE_NAME))


def wished_by_browser(request: FastRequest) -> str:
    return _best_for(request.headers.get(b"accept-language", b"")[:MAX_HEADER_BYTES])


def offered(code: str | None) -> str | None:
    """The code, if it is one of `LANGUAGES`."""
    return code if code in dict(settings.LANGUAGES) else None


@lru_cache(maxsize=1024)
def _best_for(accept_language: bytes) -> str:
    codes = [code for code, _ in settings.LANGUAGES]
    for wish, weight in parse_accept_lang_header(accept_language.decode("latin-1")):
        related = [code for code in codes if code.split("-")[0] == wish.split("-")[0]]
        if related and weight:
            return wish if wish in related else related[0]
    return settings.LANGUAGE_CODE.lower()


def language_middleware(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Makes the same choice on the full lane."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(UNTRANSLATED_PATHS):
            return get_response(request)
        wishes = request.headers.get("Accept-Language", "").encode()[:MAX_HEADER_BYTES]
        language = (
            offered(request.GET.get(PARAMETER))
            or offered(request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME))
            or _best_for(wishes)
        )
        with translation.override(language):
            response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response

    return middleware
