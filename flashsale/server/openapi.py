"""The OpenAPI document, and pages for browsing it that need nothing from another host."""

import threading
from functools import cache

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularSwaggerSplitView

_making = threading.Lock()  # the generator keeps its state in the views that it reads


@cache  # anyone may ask for it, and it takes as long to make as a thousand orders
def _document() -> bytes:
    document = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return bytes(OpenApiJsonRenderer().render(document, renderer_context={}))


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    with _making:
        document = _document()
    return HttpResponse(document, content_type="application/json")


urlpatterns = [
    path("schema/", schema, name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
