"""What the sequencer and the workers count on, from either transport."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from orders.transport import Unavailable
from orders.transport.memory import MemoryTransport
from orders.worker.intake import MAX_FRAME_BYTES
from tests.support.services import eventually
from tests.transport.frames import EVERYTHING, bodies, drain, listening, numbered, take


@pytest.fixture(params=["memory", "artemis"])
def transport(request):
    if request.param == "memory":
        return MemoryTransport()
    return request.getfixturevalue("brokered_transport")


def send_all(transport, frames):
    return [transport.send(body) for body in frames]


def test_frames_come_out_once_and_in_order(transport):
    send_all(transport, numbered(100))

    assert drain(transport) == numbered(100)
    assert drain(transport) == []


@pytest.mark.parametrize(
    "body",
    [b"\n\nMESSAGE\n\n\x00\n", bytes(range(256)), b"\x00x" * MAX_FRAME_BYTES],
    ids=["like a frame", "every byte", "large"],
)
def test_a_body_is_not_changed_on_the_way(transport, body):
    send_all(transport, [body, b"next"])

    assert drain(transport) == [body, b"next"]


def test_a_send_has_ended_well_once_its_frame_is_dealt_with(transport):
    receipts = send_all(transport, numbered(3))

    drain(transport)

    assert [receipt.result(30) for receipt in receipts] == [None] * 3


def test_a_sender_that_gives_up_does_not_take_its_frame_back(transport):
    transport.send(b"kept").cancel()

    assert drain(transport) == [b"kept"]


def test_what_was_not_acknowledged_goes_back_to_the_head_of_the_queue(transport):
    send_all(transport, numbered(10))

    with closing(transport.consume()) as inbox:
        taken = take(inbox, 6)
        inbox.acknowledge(taken[:3])

    assert drain(transport) == numbered(10)[3:]


def test_a_frame_survives_any_number_of_consumers_that_die_with_it(transport):
    send_all(transport, numbered(3))

    for _ in range(15):
        with closing(transport.consume()) as inbox:
            assert bodies(take(inbox, 2)) == numbered(2)

    assert drain(transport) == numbered(3)


def test_a_take_stops_at_its_size_but_never_splits_a_frame(transport):
    frames = numbered(10, size=99)
    send_all(transport, frames)

    takes = []
    with closing(transport.consume()) as inbox:
        while sum(map(len, takes)) < 10:
            takes.append(bodies(inbox.take(250, 30)))
        assert inbox.take(EVERYTHING, 0) == []

    assert max(map(len, takes)) <= 3
    assert [body for taken in takes for body in taken] == frames


def test_many_large_frames_can_be_in_hand_for_one_commit(transport):
    frames = numbered(20, size=MAX_FRAME_BYTES)
    send_all(transport, frames)

    with closing(transport.consume()) as inbox:
        assert bodies(take(inbox, 20)) == frames


def test_each_of_several_threads_keeps_its_order(transport):
    def send_as(name):
        send_all(transport, [name + body for body in numbered(40)])

    with ThreadPoolExecutor() as pool:
        list(pool.map(send_as, [b"a", b"b", b"c"]))

    found = drain(transport)
    for name in (b"a", b"b", b"c"):
        assert [body[1:] for body in found if body.startswith(name)] == numbered(40)


def test_every_listener_hears_every_result_in_order(transport):
    first, second = [], []
    listening(transport, first.append)
    listening(transport, second.append)

    for body in numbered(50):
        transport.publish(body)

    eventually(lambda: len(first) == len(second) == 50)
    assert first == second == numbered(50)
    assert drain(transport) == []


def test_a_full_queue_refuses_keeps_what_it_took_and_recovers(transport):
    accepted = []
    for body in numbered(1000, size=MAX_FRAME_BYTES):
        receipt = transport.send(body)
        if not isinstance(transport, MemoryTransport):
            receipt.exception(30)
        if receipt.done() and receipt.exception():
            break
        accepted.append(body)

    assert isinstance(receipt.exception(0), Unavailable)
    with closing(transport.consume()) as inbox:
        for body in accepted:
            inbox.acknowledge(taken := take(inbox, 1))
            assert bodies(taken) == [body]
    assert drain(transport) == []
