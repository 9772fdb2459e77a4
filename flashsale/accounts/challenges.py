"""What a new identity costs: a challenge before a sign-in code, and before becoming a guest."""

import hmac
import secrets
import time
from collections import Counter
from datetime import timedelta
from typing import Any

from django.conf import settings

from flashsale.accounts import proof_of_work, turnstile
from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.models import SpentProof
from flashsale.accounts.networks import network_of
from flashsale.accounts.sessions import WRITE_REST_SECONDS
from flashsale.db import clock
from flashsale.db.bulk import insert_unless_there
from flashsale.web.batching import Batcher

GOOD_FOR = timedelta(minutes=30)
# A network's work grows by the base amount for each so many challenges, up to a factor that a
# pupil behind a school's one address can still wait for.
CHALLENGES_A_STEP = 20
MAX_FACTOR = 16
WINDOW_SECONDS = 600
MAX_COUNTED_NETWORKS = 200_000  # some 30 MB


class Demand:
    """How many challenges each network has lately asked this worker for."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._window_ends = 0.0

    def factor_for(self, network: str) -> int:
        if time.monotonic() >= self._window_ends or len(self._counts) >= MAX_COUNTED_NETWORKS:
            self._window_ends = time.monotonic() + WINDOW_SECONDS
            # Halved and not dropped, so that the busy ones stay known.
            halves = ((each, count // 2) for each, count in self._counts.items())
            self._counts = Counter({each: half for each, half in halves if half})
        self._counts[network] += 1
        return min(1 + (self._counts[network] - 1) // CHALLENGES_A_STEP, MAX_FACTOR)


demand = Demand()


def new_challenge(client_address: str) -> dict[str, Any] | None:
    """For the visitor's script. None if the shop sets none."""
    if settings.CHALLENGE == "off":
        return None
    if settings.CHALLENGE == "turnstile":
        return {"turnstile": settings.TURNSTILE_SITE_KEY}
    most = settings.CHALLENGE_WORK * demand.factor_for(network_of(client_address))
    return _challenge_for(secrets.randbelow(most + 1), most)


def mint_proof() -> str:
    """With no search, for a rehearsal's crowd. It takes the shop's SECRET_KEY."""
    return proof_of_work.write_proof(_challenge_for(0, 0), 0)


async def spend(proof: str, client_address: str, on: str) -> bool:
    """Whether the proof is good. It is so only for the first thing that it is spent `on`."""
    if settings.CHALLENGE == "off":
        return True
    if not proof:
        return False
    if settings.CHALLENGE == "turnstile":
        return await turnstile.is_valid(proof, client_address, on)
    solution = proof_of_work.read_proof(proof)
    if solution is None or not _is_ours_and_fresh(solution):
        return False
    row = SpentProof(
        id=solution.signature, spent_on=keyed_digest("spent", on), expires_at=clock.now() + GOOD_FOR
    )
    return await spendings.submit(row)


def _challenge_for(number: int, most: int) -> dict[str, Any]:
    expires = int(clock.timestamp() + GOOD_FOR.total_seconds())
    salt = f"{secrets.token_hex(12)}?expires={expires}&"
    digest = proof_of_work.digest_of(salt, number)
    return {
        "algorithm": proof_of_work.ALGORITHM,
        "challenge": digest,
        "maxnumber": most,
        "salt": salt,
        "signature": keyed_digest("challenge", salt, digest),
    }


def _is_ours_and_fresh(solution: proof_of_work.Solution) -> bool:
    signature = keyed_digest("challenge", solution.salt, solution.challenge)
    if not hmac.compare_digest(solution.signature.encode(), signature.encode()):
        return False
    return int(solution.salt.rpartition("=")[2].rstrip("&")) > clock.timestamp()


def _spend(rows: list[SpentProof]) -> list[bool]:
    insert_unless_there(SpentProof, sorted(rows, key=lambda row: row.id))
    stored = SpentProof.objects.filter(id__among=[row.id for row in rows])
    first_use = dict(stored.values_list("id", "spent_on"))
    return [first_use.get(row.id) == row.spent_on for row in rows]


spendings = Batcher(_spend, WRITE_REST_SECONDS)
