"""A view of each kind, which tells all that it saw of its request."""

import asyncio

import msgspec
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from flashsale.web.fast import Reply, lanes
from flashsale.web.problems import not_found

LARGE_BYTES = 100_000
PICTURES = {name: name.encode() * LARGE_BYTES for name in "abc"}


def at_once(request, **arguments):
    seen = {
        "scope": [request.scope[name] for name in ("method", "scheme", "path", "query_string")],
        "headers": sorted(request.headers.items()),
        "body": request.body,
        "client": request.client_address,
        "cookies": request.cookies,
        "query": request.query,
        "arguments": arguments,
    }
    return Reply(200, msgspec.json.encode(seen))


async def in_a_task(request):
    await asyncio.sleep(0)
    return at_once(request)


def by_future(request):
    future = asyncio.get_running_loop().create_future()
    future.get_loop().call_soon(future.set_result, at_once(request))
    return future


def refusing(request):
    raise not_found("thing")


async def failing(request):
    raise ZeroDivisionError


@csrf_exempt
def full(request):
    body = request.read()
    seen = [request.method, request.scheme, request.META["REMOTE_ADDR"], body.decode("latin-1")]
    return JsonResponse({"seen": seen, "headers": dict(request.headers)})


def file(request):
    parts = [bytes(LARGE_BYTES // 100)] * 100
    return StreamingHttpResponse(parts, headers={"Content-Length": LARGE_BYTES})


def both(view, full=None):
    return lanes(full, GET=view, POST=view)


urlpatterns = [
    path("at-once", both(at_once)),
    path("api/task", both(in_a_task)),
    path("future", both(by_future)),
    re_path(r"^named/(?P<name>[^/]+)$", both(at_once)),
    path("refusing", both(refusing)),
    path("failing", both(failing)),
    path("unchanged", both(lambda request: Reply(304, b""))),
    path("declining", both(lambda request: None, full)),
    path("never", both(lambda request: asyncio.get_running_loop().create_future())),
    path("pictures/<name>", both(lambda request, name: Reply(200, PICTURES[name]))),
    path("full", full),
    path("file", file),
    path("admin/upload", full),
]

handler400 = handler404 = lambda request, exception: HttpResponse(status=400)
