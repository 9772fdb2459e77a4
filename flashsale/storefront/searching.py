"""Finding variants by what a shopper types."""

import re
import unicodedata

from django.utils.translation import gettext as _

from inventory.catalogue import Item, Listing

SIZE = re.compile(r"\d{1,3}([.,]5|½)?|\d?X{0,3}[SL]|M")
_WORD = re.compile(r"\w+(?:[.,'’]\w+)*")


def search(listing: Listing, query: str) -> list[Item]:
    """The variants in whose product, label or SKU every word occurs, whatever its accents."""
    words = _words_of(query)
    found = [(item, text) for item, text in _texts(listing) if all(w in text for w in words)]
    # "M" occurs in nearly any text. Where it stands as a word of its own, that is what was meant.
    for size in (word for word in words if word.isdecimal() or SIZE.fullmatch(word.upper())):
        found = [(item, text) for item, text in found if size in _WORD.findall(text)] or found
    return [item for item, text in found]


def _words_of(query: str) -> list[str]:
    """Without "size", which the page puts before a label but no label has."""
    words = list(dict.fromkeys(_fold(query).split()))
    fillers = {"size", *_fold(_("Size %(label)s") % {"label": ""}).split()}
    return [word for word in words if word not in fillers] or words


def _texts(listing: Listing) -> list[tuple[Item, str]]:
    if "texts" not in listing.rendered:
        listing.rendered["texts"] = [
            (item, _fold(f"{item.product} {item.label} {item.sku}")) for item in listing.on_show()
        ]
    texts: list[tuple[Item, str]] = listing.rendered["texts"]
    return texts


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
