"""Uploaded pictures."""

from csp.decorators import csp
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.views import static
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe


@require_safe
@cache_control(public=True, max_age=3600)
@csp({"default-src": ["'none'"], "sandbox": True})  # type: ignore[arg-type]
def picture(request: HttpRequest, folder: str, name: str) -> HttpResponseBase:
    """Sandboxed, since an SVG opened by itself could run scripts as the shop."""
    try:
        return static.serve(request, name, document_root=str(settings.MEDIA_ROOT / folder))
    except OSError:  # such as a name too long for the file system
        raise Http404 from None
