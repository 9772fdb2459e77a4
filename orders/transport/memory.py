"""The embedded transport. Memory keeps nothing safe, so a send ends only with its commit."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from orders.transport.interface import FrameQueue, ReceivedFrame, failed

MAX_WAITING_FRAMES = 256


class MemoryInbox:
    def __init__(self, queue: FrameQueue) -> None:
        self._queue = queue
        self.is_open = True
        self._in_hand: deque[ReceivedFrame] = deque()

    def take(self, max_bytes: int, timeout_seconds: float) -> list[ReceivedFrame]:
        frames = self._queue.take(max_bytes, timeout_seconds)
        self._in_hand += frames
        return frames

    def acknowledge(self, frames: list[ReceivedFrame]) -> None:
        while frames and not frames[-1].handle.done():
            self._in_hand.popleft().handle.set_result(None)

    def is_cut_off(self) -> bool:
        return False

    def close(self) -> None:
        self.is_open = False
        self._queue.put_back(self._in_hand)
        self._in_hand.clear()


class MemoryTransport:
    def __init__(self) -> None:
        self._queue = FrameQueue()
        self._inbox: MemoryInbox | None = None
        self._listeners: list[Callable[[bytes], None]] = []

    def send(self, body: bytes) -> Future[None]:
        if len(self._queue) >= MAX_WAITING_FRAMES:
            return failed("The sequencer is not keeping up.")
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()  # a caller that gives up cannot take it back
        self._queue.put(ReceivedFrame(body, future))
        return future

    def consume(self) -> MemoryInbox:
        self._inbox = MemoryInbox(self._queue)
        return self._inbox

    def publish(self, body: bytes) -> None:
        for listener in self._listeners:
            listener(body)

    def listen(self, on_results: Callable[[bytes], None]) -> None:
        self._listeners.append(on_results)

    def is_ready(self) -> bool:
        return self._inbox is not None and self._inbox.is_open

    def is_reachable(self) -> bool:
        return True

    def close(self) -> None:
        self._listeners.clear()
