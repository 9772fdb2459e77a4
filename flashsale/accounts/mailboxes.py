"""E-mail addresses, and which of them are one mailbox."""

import hashlib

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.encoding import punycode
from django.utils.translation import gettext

MAX_LENGTH = 254
GMAIL_DOMAINS = ("gmail.com", "googlemail.com")


def mailbox_of(address: str) -> str:
    """The address without what makes no other mailbox: letter case and a +tag."""
    name, _, domain = address.strip().lower().rpartition("@")
    try:
        mailbox = f"{name.partition('+')[0]}@{punycode(domain[:MAX_LENGTH])}"
    except UnicodeError:
        mailbox = ""
    # Quotes would be one more way to spell the same name.
    if '"' in mailbox or len(mailbox) > MAX_LENGTH or not mailbox.isascii():
        raise ValidationError(validate_email.message)
    validate_email(mailbox)
    return mailbox


def person_of(mailbox: str) -> str:
    """The one spelling of a mailbox whose provider is known to accept several."""
    name, _, domain = mailbox.rpartition("@")
    return f"{name.replace('.', '')}@{GMAIL_DOMAINS[0]}" if domain in GMAIL_DOMAINS else mailbox


def domain_of(text: str) -> str:
    """A mail domain as mailboxes spell it. Raises ValidationError if it is none."""
    name = text.strip().removeprefix("@")
    try:
        return person_of(mailbox_of(f"a@{name}")).removeprefix("a@")
    except ValidationError:
        raise ValidationError(gettext("Enter a domain, such as example.com.")) from None


def domains_above(mailbox: str) -> list[str]:
    """For a@b.c.example: b.c.example, c.example and example."""
    labels = mailbox.rpartition("@")[2].split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def mailbox_key(mailbox: str) -> str:
    """What its account is found by. Stored keys were made so, and it can never change."""
    return hashlib.sha256(mailbox.encode()).hexdigest()[:32]


def readable(address: str) -> str:
    """As its owner writes it: kunde@büch.example, not kunde@xn--bch-hoa.example."""
    if "xn--" not in address:
        return address
    name, _, domain = address.rpartition("@")
    try:
        return f"{name}@{domain.encode().decode('idna')}"
    except UnicodeError:
        return address
