"""Sending and taking frames, for tests of the transports."""

from contextlib import closing

from tests.support.services import eventually

EVERYTHING = 2**30


def numbered(count, size=0):
    return [b"%d" % number + b"." * size for number in range(count)]


def store(transport, bodies):
    """One at a time, as a worker does. Only a broker gives receipts with no consumer."""
    for body in bodies:
        transport.send(body).result(30)


def take(inbox, count):
    taken = []

    def has_enough():
        while len(taken) < count and (more := inbox.take(1, 0.2)):
            taken.extend(more)
        return len(taken) == count

    eventually(has_enough)
    return taken


def bodies(frames):
    return [frame.body for frame in frames]


def drain(transport):
    """Empties the queue, and returns what was in it. A marker shows where the queue ends."""
    receipt, found = transport.send(b"the end"), []
    with closing(transport.consume()) as inbox:
        while b"the end" not in found:
            if receipt.done() and receipt.exception():
                receipt = transport.send(b"the end")
            taken = inbox.take(1, 0.05)
            found += bodies(taken)
            inbox.acknowledge(taken)
    return found[:-1]


def listening(transport, on_results):
    """Returns once the subscription stands, as what is published before that is lost."""
    greetings = []
    transport.listen(lambda body: (greetings.append if body == b"hello" else on_results)(body))
    eventually(lambda: transport.publish(b"hello") or greetings)
