import asyncio
from concurrent.futures import Future
from datetime import UTC, datetime

import pytest

from flashsale.db import clock
from flashsale.web.problems import Problem
from orders.messages import MAX_TIME_TO_QUEUE, PlaceOrder, Results, decode_command, decode_frame
from orders.transport import Unavailable
from orders.worker.intake import EARLY_FRAME_COMMANDS, Intake


class HeldReceipts:
    def __init__(self):
        self.bodies, self.frames, self.receipts = [], [], []

    def send(self, body):
        self.bodies.append(body)
        self.frames.append([int(decode_command(each).id) for each in decode_frame(body).commands])
        self.receipts.append(Future())
        return self.receipts[-1]


def test_in_a_rush_two_frames_are_in_flight_and_each_answers_for_its_own_orders(monkeypatch):
    transport, size = HeldReceipts(), EARLY_FRAME_COMMANDS
    monkeypatch.setattr("orders.worker.intake.get_transport", lambda: transport)

    async def rush():
        intake, now = Intake(), datetime.now(UTC)
        answers = [
            intake.submit(PlaceOrder(str(n), 1, "a", 1, False, now), n) for n in range(4 * size)
        ]
        assert list(map(len, transport.frames)) == [size, size]

        transport.receipts[0].set_exception(Unavailable())
        transport.receipts[1].set_result(None)
        await answers[size]
        assert not any(answer.done() for answer in answers[2 * size :])
        transport.receipts[2].set_result(None)
        return await asyncio.gather(*answers, return_exceptions=True)

    answers = asyncio.run(rush())

    assert [number for frame in transport.frames for number in frame] == list(range(4 * size))
    assert all(isinstance(answer, Problem) and answer.status == 503 for answer in answers[:size])
    assert answers[size:] == list(range(size, 4 * size))


def test_a_frame_says_how_far_the_worker_has_sent_and_a_deadline_asks_for_one(monkeypatch):
    transport = HeldReceipts()
    monkeypatch.setattr("orders.worker.intake.get_transport", lambda: transport)

    async def asked(intake):
        sent = len(transport.bodies)
        intake.note(Results(0, 0, deadline=clock.now()))
        transport.receipts[sent].set_result(None)
        await asyncio.sleep(0.01)
        return decode_frame(transport.bodies[sent]).sent_until

    async def work():
        intake = Intake()
        with intake.receiving() as received_at:
            assert await asked(intake) == received_at
        assert await asked(intake) > received_at

    asyncio.run(work())


def test_no_202_is_given_once_a_deadline_may_have_fired_without_the_command(monkeypatch):
    transport = HeldReceipts()
    monkeypatch.setattr("orders.worker.intake.get_transport", lambda: transport)

    async def work():
        now = clock.now()
        answer = Intake().submit(PlaceOrder("1", 1, "a", 1, False, now), 202)
        await asyncio.sleep(0)
        monkeypatch.setattr(clock, "now", lambda: now + 2 * MAX_TIME_TO_QUEUE)
        transport.receipts[0].set_result(None)
        await answer

    with pytest.raises(Problem, match="unknown"):
        asyncio.run(work())
