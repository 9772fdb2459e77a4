"""Templates that differ between visitors only in a few words, and so are rendered just once."""

import re
import secrets
from collections.abc import Iterable

from django.template.loader import render_to_string


class Stencil:
    """The template may show a blank's value, but must not test or change it."""

    def __init__(self, template: str, blanks: Iterable[str], **context: object) -> None:
        mark = secrets.token_hex(8)
        text = render_to_string(template, context | {name: mark + name + mark for name in blanks})
        self._parts = re.split(f"{mark}(.+?){mark}", text)  # text, a blank's name, text, ...

    def fill(self, **values: str) -> str:
        """Values go in as they are: escape those for HTML."""
        parts = self._parts.copy()
        parts[1::2] = [values[name] for name in parts[1::2]]
        return "".join(parts)
