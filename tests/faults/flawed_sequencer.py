"""`manage.py sequencer` with a flaw built in: `python -m tests.faults.flawed_sequencer FLAW`."""

import os
import signal
import sys
from itertools import chain, repeat

import django
from django.core.management import call_command
from django.db import connection

django.setup()

from orders.transport import get_transport  # noqa: E402
from orders.transport.artemis import ArtemisInbox  # noqa: E402
from sequencer import leadership, loop  # noqa: E402


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def after(function, action):
    return lambda *arguments: (function(*arguments), action())[0]


def dies_before_commit():
    loop.save = after(loop.save, die)


def dies_before_publishing():
    loop.Sequencer._publish = die


def dies_before_acknowledging():
    ArtemisInbox.acknowledge = after(lambda *_: get_transport().close(), die)


def dies_15_times():
    dies_before_commit()
    for _ in range(14):
        if (child := os.fork()) == 0:  # quicker than starting Python again
            return
        os.waitpid(child, 0)


def loads_slowly():
    leadership.LAPSE_SECONDS = 1.5
    seconds = chain([60], repeat(2.8))  # so that even a slow standby gets to end the first load
    loop.Timekeeper = after(
        loop.Timekeeper,
        lambda: connection.cursor().execute("SELECT pg_sleep(%s)", [next(seconds)]),
    )


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    call_command("sequencer")
