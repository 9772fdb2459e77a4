"""A buyer's own invitation, on the fast lane: whether they have one, and using a code."""

from typing import Annotated, Any

import msgspec
from drf_spectacular.utils import extend_schema

from flashsale.accounts.buyers import kind_of
from flashsale.accounts.callers import authenticate
from flashsale.accounts.networks import network_of
from flashsale.web.batching import Batcher
from flashsale.web.fast import FastRequest, Reply, parse_json
from flashsale.web.problems import Problem, not_found
from flashsale.web.ratelimit import RateLimit
from flashsale.web.schema import problem
from inventory.catalogue import catalogue
from inventory.invitations import CodeUse, Verdict, invited_pairs, use_codes
from inventory.models import Sale

GUESSING_SECONDS = 600
MISSES_OF_A_BUYER = 10
MISSES_OF_A_NETWORK = 300  # which may be a school, or a mobile network
WRITE_REST_SECONDS = 0.05


class CodeRequest(msgspec.Struct, forbid_unknown_fields=True):
    code: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class OwnInvitation(msgspec.Struct):
    invited: bool


class MissLimit(RateLimit):
    """A try counts from its start, so that many at once gain nothing, until it proves right."""

    def forgive(self, caller: str) -> None:
        if self._counts.get(caller):
            self._counts[caller] -= 1


def _are_invited(asked: list[tuple[int, str]]) -> list[bool]:
    invited = invited_pairs(asked)
    return [pair in invited for pair in asked]


_lookups = Batcher(_are_invited)
_uses = Batcher(use_codes, WRITE_REST_SECONDS)
_buyers_misses = MissLimit(MISSES_OF_A_BUYER, GUESSING_SECONDS)
_networks_misses = MissLimit(MISSES_OF_A_NETWORK, GUESSING_SECONDS)
_decoder = msgspec.json.Decoder(CodeRequest)


async def read_invitation(request: FastRequest, slug: str) -> Reply:
    sale, buyer = await _sale_and_buyer(request, slug)
    return _reply(await _lookups.submit((sale.pk, buyer)))


async def use_code(request: FastRequest, slug: str) -> Reply:
    sale, buyer = await _sale_and_buyer(request, slug)
    if not sale.admits(kind_of(buyer)):
        raise Problem(403, "no_access", "This buyer cannot order in this sale.")
    code, network = parse_json(request.body, _decoder).code, network_of(request.client_address)
    _buyers_misses.count(buyer)
    _networks_misses.count(network)
    verdict = await _uses.submit(CodeUse(sale.pk, buyer, code))
    if verdict is Verdict.UNKNOWN:
        raise Problem(422, verdict.value, "This sale has no such code.")
    _buyers_misses.forgive(buyer)
    _networks_misses.forgive(network)
    if verdict is Verdict.USED_UP:
        raise Problem(409, verdict.value, "This code has been used as often as it can be.")
    return _reply(invited=True)


async def _sale_and_buyer(request: FastRequest, slug: str) -> tuple[Sale, str]:
    caller = await authenticate(request.headers.get(b"authorization"))
    if caller.buyer is None:
        raise Problem(403, "permission_denied", "This takes a buyer token, not an API key.")
    if not caller.may_see(caller.buyer, slug):
        raise Problem(403, "permission_denied", "This token is for another sale.")
    if (listing := await catalogue.find(slug)) is None:
        raise not_found("sale")
    return listing.sale, caller.buyer


def _reply(invited: bool) -> Reply:
    return Reply(200, msgspec.json.encode(OwnInvitation(invited)))


_describe_reading = extend_schema(
    methods=["GET"],
    tags=["invitations"],
    operation_id="read_own_invitation",
    summary="Ask whether this token's buyer is invited",
    responses=OwnInvitation,
)
_describe_using = extend_schema(
    methods=["POST"],
    tags=["invitations"],
    operation_id="use_code",
    summary="Use a code for this token's buyer",
    request=CodeRequest,
    responses={200: OwnInvitation, 409: problem("The code is used up.")},
)


def describe(operation: Any) -> Any:
    """Each of the two applies only to its own method."""
    return _describe_reading(_describe_using(operation))
