import asyncio
from concurrent.futures import Future
from datetime import UTC, datetime

from flashsale.web.problems import Problem
from orders.messages import PlaceOrder, decode_command, decode_frame
from orders.transport import Unavailable
from orders.worker.intake import EARLY_FRAME_COMMANDS, Intake


class HeldReceipts:
    def __init__(self):
        self.frames, self.receipts = [], []

    def send(self, body):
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
