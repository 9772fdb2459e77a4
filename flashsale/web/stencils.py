"""Templates that differ between visitors only in a few words, and so are rendered just once."""

import re
import secrets
from collections.abc import Iterable

from django.template.loader import render_to_string

_MARK = secrets.token_hex(8)  # random, so that nobody's text can be taken for a blank


def blank(name: str) -> str:
    """Stands for a value that is filled in later, wherever in the context it is put."""
    return _MARK + name + _MARK


class Stencil:
    """The template may show a blank's value, but must not test or change it."""

    def __init__(self, template: str, blanks: Iterable[str] = (), **context: object) -> None:
        text = render_to_string(template, context | {name: blank(name) for name in blanks})
        self._parts = re.split(f"{_MARK}(.+?){_MARK}", text)  # text, a blank's name, text, ...

    def fill(self, **values: str) -> str:
        """Values go in as they are: escape those for HTML."""
        parts = self._parts.copy()
        parts[1::2] = [values[name] for name in parts[1::2]]
        return "".join(parts)
