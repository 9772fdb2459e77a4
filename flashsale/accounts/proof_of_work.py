"""ALTCHA's proof of work: which number, written after a salt, gives this SHA-256?"""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

ALGORITHM = "SHA-256"


class Solution(msgspec.Struct):
    algorithm: str
    challenge: str
    number: int
    salt: str
    signature: str


def digest_of(salt: str, number: int) -> str:
    return hashlib.sha256(f"{salt}{number}".encode()).hexdigest()


def solve(challenge: Mapping[str, Any]) -> str:
    """What a browser does."""
    numbers = range(challenge["maxnumber"] + 1)
    found = next(n for n in numbers if digest_of(challenge["salt"], n) == challenge["challenge"])
    return write_proof(challenge, found)


def write_proof(challenge: Mapping[str, Any], number: int) -> str:
    solution = msgspec.convert({**challenge, "number": number}, Solution)
    return base64.b64encode(msgspec.json.encode(solution)).decode()


def read_proof(proof: str) -> Solution | None:
    """None unless its number is right. Whose challenge it was is still to be checked."""
    try:
        solution = msgspec.json.decode(base64.b64decode(proof), type=Solution)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    return solution if digest_of(solution.salt, solution.number) == solution.challenge else None
