"""A sequencer's life: stand by, lead, and after any trouble start again from the database."""

import logging
import threading
import time
from contextlib import closing

from django.db import DEFAULT_DB_ALIAS, connections
from django.db import Error as DatabaseError
from psycopg.errors import QueryCanceled

from flashsale.db import clock
from flashsale.db.deadlines import set_query_deadline
from flashsale.db.outages import Outage
from orders.transport import Transport
from sequencer.leadership import MAX_LAPSE_SECONDS, Deposed, Lease, WriterLock
from sequencer.loop import Sequencer
from sequencer.parking import Replayer

logger = logging.getLogger(__name__)

STANDBY_SECONDS = 0.2
# With its second of grace, this is as long as a standby waits for the leader's heartbeat.
QUERY_SECONDS = 9


class Service:
    def __init__(self, transport: Transport) -> None:
        self.leading = threading.Event()
        self.standing_by = threading.Event()
        self._transport = transport
        self._stopping = False  # not an Event, whose lock a signal handler could deadlock on
        self._outage = Outage("The database (for the sequencer)")
        self._query_seconds = QUERY_SECONDS

    def stop(self) -> None:
        """The batch in hand is finished first."""
        self._stopping = True

    def run(self) -> None:
        lock = WriterLock()
        while not self._stopping:
            delay = 0.0
            try:
                set_query_deadline(self._query_seconds)
                if self._await_lock(lock):
                    self._lead()
            except DatabaseError as error:
                # The connection can drop after a commit went through, so memory cannot be mended.
                delay = self._outage.failed(error)
                self._adapt_deadline(error)
            except Deposed as error:
                logger.warning("No longer the leader: %s", error)
            except Exception:
                logger.exception("The sequencer failed, and starts again from the database")
                delay = 1
            finally:
                self.leading.clear()
                lock.release()
            time.sleep(delay)

    def _adapt_deadline(self, error: DatabaseError) -> None:
        """A query that is only slow would be as slow the next time, and must finish some day."""
        if isinstance(error.__cause__, QueryCanceled):
            self._query_seconds = min(2 * self._query_seconds, MAX_LAPSE_SECONDS)
        else:
            self._query_seconds = QUERY_SECONDS

    def _await_lock(self, lock: WriterLock) -> bool:
        while not self._stopping:
            clock.synchronise(connections[DEFAULT_DB_ALIAS])
            # Without the queue, we would only keep the lock from one that could decide.
            if self._transport.is_reachable():
                if lock.acquire():
                    self.standing_by.clear()
                    return True
                if not self.standing_by.is_set():
                    logger.info("Standing by: another sequencer leads")
                    self.standing_by.set()
            self._outage.ended()
            time.sleep(STANDBY_SECONDS)
        return False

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
                if inbox.is_cut_off():
                    logger.warning("No longer the leader: the command queue is out of reach")
                    break
                sequencer.step()
                replayer.step()
            sequencer.resign()
