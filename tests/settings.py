"""In-process tests run on SQLite in a scratch folder, whatever the environment or `.env` says."""

import atexit
import os
import shutil
import tempfile

_scratch = tempfile.mkdtemp(prefix="flashsale-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ.update(DATA_DIR=_scratch, BROKER_URL="", DATABASE_URL=f"sqlite:///{_scratch}/db.sqlite3")
os.environ["CHALLENGE"] = "off"  # solving one takes a second

from flashsale.settings import *  # noqa: E402, F403
from flashsale.settings import DATABASES  # noqa: E402

# A file, so that a sequencer on another thread shares it.
DATABASES["default"]["TEST"] = {"NAME": f"{_scratch}/test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
