import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol


class Unavailable(Exception):
    """A frame may or may not have been stored."""


class ReceivedFrame(NamedTuple):
    body: bytes
    handle: Any  # what its transport needs to acknowledge it


class Inbox(Protocol):
    """The only consumer of the command queue."""

    def take(self, max_bytes: int, timeout_seconds: float) -> list[ReceivedFrame]:
        """The frames that are waiting, in order. Waits only if there are none."""

    def acknowledge(self, frames: list[ReceivedFrame]) -> None:
        """Removes everything that has been taken, up to the last of these."""

    def is_cut_off(self) -> bool:
        """Whether the queue has been out of reach for so long that another should try."""

    def close(self) -> None:
        """Puts what was not acknowledged back at the head of the queue."""


class Transport(Protocol):
    """Every method may be called from any thread, and none but `close` blocks."""

    def send(self, body: bytes) -> Future[None]:
        """Queues a frame of commands. Ends once no crash can lose it, or with `Unavailable`."""

    def consume(self) -> Inbox: ...

    def publish(self, body: bytes) -> None:
        """Offers results to every listener. They may be lost."""

    def listen(self, on_results: Callable[[bytes], None]) -> None:
        """The callback runs on another thread, and must neither block nor raise."""

    def is_ready(self) -> bool:
        """Whether a `send` now has a chance."""

    def is_reachable(self) -> bool:
        """Whether a `consume` now has a chance. A full broker refuses sends, and allows this."""

    def close(self) -> None: ...


class FrameQueue:
    """Hands frames from the thread that receives them to the sequencer's."""

    def __init__(self) -> None:
        self._frames: deque[ReceivedFrame] = deque()
        self._arrived = threading.Condition()

    def __len__(self) -> int:
        return len(self._frames)

    def put(self, frame: ReceivedFrame) -> None:
        with self._arrived:
            self._frames.append(frame)
            self._arrived.notify()

    def put_back(self, frames: Iterable[ReceivedFrame]) -> None:
        with self._arrived:
            self._frames.extendleft(reversed(list(frames)))
            self._arrived.notify()

    def clear(self) -> None:
        with self._arrived:
            self._frames.clear()

    def take(self, max_bytes: int, timeout_seconds: float) -> list[ReceivedFrame]:
        taken = []
        with self._arrived:
            self._arrived.wait_for(lambda: self._frames, timeout_seconds)
            while self._frames and max_bytes > 0:
                taken.append(self._frames.popleft())
                max_bytes -= len(taken[-1].body)
        return taken


def failed(cause: str) -> Future[None]:
    future: Future[None] = Future()
    future.set_exception(Unavailable(cause))
    return future
