"""A sequencer's life: stand by, lead, and after any trouble start again from the database."""

import logging
import threading
import time
from contextlib import closing

from django.db import Error as DatabaseError

from flashsale.db.outages import Outage
from orders.transport import Transport
from sequencer.leadership import Deposed, Lease, WriterLock
from sequencer.loop import Sequencer
from sequencer.parking import Replayer

logger = logging.getLogger(__name__)

STANDBY_SECONDS = 0.2


class Service:
    def __init__(self, transport: Transport) -> None:
        self.leading = threading.Event()
        self.standing_by = threading.Event()
        self._transport = transport
        self._stopping = False  # not an Event, whose lock a signal handler could deadlock on
        self._outage = Outage("The database (for the sequencer)")

    def stop(self) -> None:
        """The batch in hand is finished first."""
        self._stopping = True

    def run(self) -> None:
        lock = WriterLock()
        while not self._stopping:
            delay = 0.0
            try:
                if self._await_lock(lock):
                    self._lead()
            except DatabaseError as error:
                # The connection can drop after a commit went through, so memory cannot be mended.
                delay = self._outage.failed(error)
            except Deposed as error:
                logger.warning("No longer the leader: %s", error)
            except Exception:
                logger.exception("The sequencer failed, and starts again from the database")
                delay = 1
            finally:
                self.leading.clear()
                lock.release()
            time.sleep(delay)

    def _await_lock(self, lock: WriterLock) -> bool:
        while not lock.acquire():
            self._outage.ended()
            if not self.standing_by.is_set():
                logger.info("Standing by: another sequencer leads")
                self.standing_by.set()
            time.sleep(STANDBY_SECONDS)
            if self._stopping:
                return False
        self.standing_by.clear()
        return True

    def _lead(self) -> None:
        # In this order: whatever an earlier leader commits, it does before we read the book.
        lease = Lease()
        with closing(self._transport.consume()) as inbox:
            sequencer = Sequencer(lease, self._transport, inbox)
            replayer = Replayer(self._transport)
            self._outage.ended()
            logger.info("Leading, in epoch %d", lease.epoch)
            self.leading.set()
            while not self._stopping:
                sequencer.step()
                replayer.step()
            sequencer.resign()
