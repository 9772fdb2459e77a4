"""The released shop that `make.py` recorded, migrated and run by today's code."""

import json
import re
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from orders.transport.artemis import ArtemisTransport
from tests.notifications.receivers import Receiver
from tests.payments.connected import ConnectedShop
from tests.support.dumps import restore

RELEASED = Path(__file__).with_name("released")
DOWNTIME = timedelta(minutes=10)
MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)([ T])(\d\d:\d\d:\d\d)")


class UpgradedShop(ConnectedShop):
    """Entering it restores and migrates. `record` is `record.json`, whose names are in `make.py`.

    Every time in the database and the record is moved by the same amount, so that the released
    shop was stopped `DOWNTIME` ago on whatever day this runs.
    """

    def __init__(self, directory, database, **settings):
        self.released = RELEASED / database
        record = (self.released / "record.json").read_text()
        stopped_at = datetime.fromisoformat(json.loads(record)["stopped_at"])
        self._shift = datetime.now(UTC) - DOWNTIME - stopped_at
        self.record = json.loads(self._moved_in_time(record))
        settings["SECRET_KEY"] = self.record["secret_key"]
        super().__init__(directory, brokered=database == "postgresql", **settings)

    def prepare_database(self):
        self.receiver = self._cleanup.enter_context(Receiver())
        self.stripe.sessions |= self.record["stripe_sessions"]
        sql = self._moved_in_time((self.released / "database.sql").read_text())
        restore(self.connect(), sql.replace(self.record["receiver_url"], self.receiver.url))
        shutil.copytree(self.released / "uploads", self.directory / "data/uploads")
        self.manage("migrate")
        return self.record["key"]

    def start(self):
        if self.brokered:
            with closing(ArtemisTransport(self.artemis.url)) as broker:
                for frame in self.record["frames"]:
                    broker.send(frame.encode()).result(60)
            self.spawn("deliver", "deliver")
        super().start()
        # Taken before any test changes something.
        self.answers = {path: self._answer(path) for path in self.record["answers"]}
        return self

    def order(self, name):
        """As it reads now."""
        return self.read(self.record["orders"][name]["id"])

    def browser_of(self, shopper):
        """A client with the cookies that the released shop gave this shopper."""
        cookies = self.record["shoppers"][shopper]["cookies"]
        return self._cleanup.enter_context(httpx.Client(base_url=self.url, cookies=cookies))

    def _answer(self, path):
        """With the addresses that the shop and its receiver had then."""
        text = self.api("GET", path).raise_for_status().text.replace(self.url, self.record["url"])
        return json.loads(text.replace(self.receiver.url, self.record["receiver_url"]))

    def _moved_in_time(self, text):
        def moved(match):
            moment = datetime.fromisoformat(match[0]) + self._shift
            return moment.isoformat(match[2], "seconds")

        return MOMENT.sub(moved, text)
