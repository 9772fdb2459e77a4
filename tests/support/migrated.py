"""A migrated database with an API key, made once for each set of migrations and then copied."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from tests.support.dumps import dump, restore
from tests.support.services import ROOT

KEPT_IN = Path(os.environ.get("MIGRATED_DATABASES", ROOT / ".pytest_cache/migrated"))
# All that decides what `migrate` and `api_key create` store.
SOURCES = (
    "requirements.txt",
    "flashsale/settings/*.py",
    "flashsale/accounts/models*.py",
    *(
        f"{package}/**/migrations/*.py"
        for package in ("flashsale", "inventory", "orders", "sequencer")
    ),
)


def copy_or_migrate(vendor: str, connect: Callable[[], Any], migrate: Callable[[], str]) -> str:
    """Fills an empty database, and returns the key that `migrate` made."""
    kept = KEPT_IN / f"{vendor}-{_digest_of_sources()}.json"
    if kept.exists():
        key, sql = json.loads(kept.read_text())
        restore(connect(), sql)
        return str(key)
    key = migrate()
    KEPT_IN.mkdir(parents=True, exist_ok=True)
    # Renamed into place, since other test processes may be looking for it.
    with NamedTemporaryFile("w", dir=KEPT_IN, delete=False) as draft:
        json.dump([key, dump(connect())], draft)
    Path(draft.name).replace(kept)
    return key


@cache
def _digest_of_sources() -> str:
    paths = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
