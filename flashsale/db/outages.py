"""Riding out a service that is away: one log line for each change of state, and a back-off."""

import logging
import random

logger = logging.getLogger("flashsale")

FIRST_DELAY_SECONDS = 0.05
MAX_DELAY_SECONDS = 1.0


class Outage:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._delay_seconds: float | None = None  # None while the service is there

    def failed(self, cause: object) -> float:
        """Notes a failed attempt, and returns the seconds to wait before the next."""
        if self._delay_seconds is None:
            on_one_line = " ".join(str(cause).split())
            logger.warning("%s is unavailable: %s", self._subject, on_one_line)
            self._delay_seconds = FIRST_DELAY_SECONDS
        else:
            self._delay_seconds = min(2 * self._delay_seconds, MAX_DELAY_SECONDS)
        return self._delay_seconds * random.uniform(0.5, 1)

    def ended(self) -> None:
        if self._delay_seconds is not None:
            logger.info("%s is available again", self._subject)
        self._delay_seconds = None
