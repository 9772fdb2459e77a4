"""Riding out a service that is away: one log line for each change of state, and a back-off."""

import logging
import random

logger = logging.getLogger("flashsale")

FIRST_DELAY_SECONDS = 0.05
MAX_DELAY_SECONDS = 1.0


class Outage:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._delay_seconds = 0.0

    def failed(self, cause: object) -> float:
        """Notes a failed attempt, and returns the seconds to wait before the next."""
        if not self._delay_seconds:
            logger.warning("%s is unavailable: %s", self._subject, " ".join(str(cause).split()))
        self._delay_seconds = min(self._delay_seconds * 2 or FIRST_DELAY_SECONDS, MAX_DELAY_SECONDS)
        return self._delay_seconds * random.uniform(0.5, 1)

    def ended(self) -> None:
        if self._delay_seconds:
            logger.info("%s is available again", self._subject)
        self._delay_seconds = 0.0
