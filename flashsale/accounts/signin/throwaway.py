"""Domains that give anyone a mailbox for a few minutes."""

from disposable_email_domains import blocklist
from django.conf import settings

from flashsale.accounts.mailboxes import domains_above
from flashsale.accounts.shoppers import existing_accounts
from flashsale.web.batching import Batcher


async def is_refused(mailbox: str) -> bool:
    """An account that is older than its domain's listing keeps the way to its orders."""
    if settings.ALLOW_THROWAWAY_ADDRESSES or blocklist.isdisjoint(domains_above(mailbox)):
        return False
    return not await account_checks.submit(mailbox)


def _have_accounts(mailboxes: list[str]) -> list[bool]:
    found = existing_accounts(mailboxes)
    return [mailbox in found for mailbox in mailboxes]


account_checks = Batcher(_have_accounts)
