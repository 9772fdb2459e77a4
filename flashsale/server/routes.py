"""The URLconf's fast views, as a table that is quicker to search than Django's resolver."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from django.urls import URLResolver, get_resolver

from flashsale.web.fast import FastView


class Route(NamedTuple):
    pattern: re.Pattern[str]
    view: FastView
    defaults: dict[str, Any]


@cache
def fast_routes() -> dict[str, list[Route]]:
    """By method. Their arguments are passed as text, so use only `str` and `slug` converters."""
    routes = defaultdict(list)
    for method, route in _walk(get_resolver(), ""):
        routes[method].append(route)
    return {**routes, "HEAD": routes["GET"]}


def _walk(resolver: URLResolver, prefix: str) -> Iterator[tuple[str, Route]]:
    prefix += resolver.pattern.regex.pattern.removeprefix("^")
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from _walk(entry, prefix)
        elif lanes := getattr(entry.callback, "lanes", None):
            pattern = re.compile(prefix + entry.pattern.regex.pattern.removeprefix("^"))
            for method, view in lanes.fast.items():
                yield method, Route(pattern, view, entry.default_args or {})
