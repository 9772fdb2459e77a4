"""Under libfaketime 0.9.10 the system call behind `time.sleep` fails, so `select` stands in."""

import select
import time


def _sleep(seconds):
    select.select([], [], [], seconds)


time.sleep = _sleep
