"""Where buyers came from. Only a keyed hash is kept, which tells equal from unequal."""

from collections.abc import Collection
from ipaddress import IPv6Address, ip_address

from flashsale.accounts.buyers import BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.models import Guest, Shopper


def network_of(client_address: str) -> str:
    """The hash of an IPv4 address, or of the /64 that one customer's IPv6 addresses share."""
    try:
        address = ip_address(client_address)
    except ValueError:
        return keyed_digest("network", client_address)
    if isinstance(address, IPv6Address):
        return keyed_digest("network", str(address.ipv4_mapped or address.packed[:8].hex()))
    return keyed_digest("network", client_address)


def networks_of(buyers: Collection[str]) -> dict[str, str]:
    """By buyer, for the accounts and guests of whom it is known where they began."""
    known = Shopper.objects.filter(id__among=shopper_ids(buyers)).exclude(network="")
    accounts = {
        buyer_id(BuyerKind.ACCOUNT, pk): network
        for pk, network in known.values_list("id", "network")
    }
    guests = Guest.objects.filter(buyer__among=[each for each in buyers if each not in accounts])
    return accounts | dict(guests.values_list("buyer", "network"))
