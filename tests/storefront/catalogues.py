"""The translations of all that a shopper reads. It needs no gettext installed.

`python -m tests.storefront.catalogues` adds new strings to each .po file, drops those that are
gone, compiles the .mo files, and lists what is still to be translated.
"""

import re
import sys
from io import BytesIO

from babel.messages import Catalog
from babel.messages.extract import extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

from tests.support.services import ROOT

LOCALES = ["de", "es", "fr", "zh_Hans"]
TEMPLATES_FOR_STAFF = {"admin", "allauth", "mfa", "unfold"}
MODULES_FOR_SHOPPERS = [
    "flashsale/accounts/signin/*.py",
    "flashsale/storefront/**/*.py",
    "orders/payments/paying.py",
]
HEADER = "# What shoppers read. The translations are model-made."

_PLACEHOLDER = re.compile(r"\{\w+\}|%\(\w+\)[sd]|%%|</?\w+>")


def po_file(locale):
    return ROOT / f"flashsale/storefront/locale/{locale}/LC_MESSAGES/django.po"


def sources():
    """Each as Python code."""
    for path in sorted((ROOT / "templates").rglob("*.*")):
        if path.relative_to(ROOT / "templates").parts[0] not in TEMPLATES_FOR_STAFF:
            yield re.sub(r"(?m)^[ \t]+", "", templatize(path.read_text("utf-8")))
    for pattern in MODULES_FOR_SHOPPERS:
        paths = sorted(ROOT.glob(pattern))
        assert paths, f"{pattern} is gone"
        yield from (path.read_text("utf-8") for path in paths)


def strings():
    keywords = {
        "_": None,
        "gettext": None,
        "gettext_lazy": None,
        "gettext_noop": None,
        "ngettext": (1, 2),
    }
    keywords["pgettext"] = ((1, "c"), 2)
    found = Catalog()
    for source in sources():
        for _, text, _, context in extract("python", BytesIO(source.encode()), keywords):
            found.add(text, context=context)
    return found


def read(locale):
    with po_file(locale).open("rb") as file:
        return read_po(file, locale)


def faults(catalogue, wanted):
    """The strings that are not translated, or whose translation has other placeholders."""
    return [
        message.id
        for message in wanted
        if message.id and not _is_sound(catalogue.get(message.id, message.context))
    ]


def _is_sound(message):
    if message is None or message.fuzzy:
        return False
    original = message.id[-1] if message.pluralizable else message.id
    forms = message.string if message.pluralizable else [message.string]
    expected = set(_PLACEHOLDER.findall(original))
    return all(form and set(_PLACEHOLDER.findall(form)) == expected for form in forms)


def compiled(catalogue):
    write_mo(file := BytesIO(), catalogue)
    return file.getvalue()


def main():
    wanted, is_complete = strings(), True
    for locale in LOCALES:
        catalogue = read(locale)
        catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
        catalogue.header_comment = HEADER
        with po_file(locale).open("wb") as file:
            write_po(file, catalogue, width=None, ignore_obsolete=True)
        po_file(locale).with_suffix(".mo").write_bytes(compiled(read(locale)))
        for text in faults(catalogue, wanted):
            print(f"{locale}: {text}")
            is_complete = False
    sys.exit(not is_complete)


if __name__ == "__main__":
    main()
