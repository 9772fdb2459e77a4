"""One trip to the database for all the requests of one moment."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Generic, TypeVar

from flashsale.web.database import in_database

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_BATCH_ITEMS = 1000  # so that a crowd cannot take a batch past its deadline


class Batcher(Generic[Item, Result]):
    """One batch is with the database while the next fills, so a lone item waits for no timer.

    `handle` runs on a database thread, must be safe to repeat, and returns a result for each item.
    If it raises, so does every `submit` of that batch. Check items before they are submitted.
    """

    def __init__(
        self, handle: Callable[[list[Item]], Sequence[Result]], rest_seconds: float = 0.005
    ) -> None:
        """A query costs as much as dozens of items, so a rest after each batch saves work."""
        self._handle = handle
        self._rest_seconds = rest_seconds
        self._waiting: dict[asyncio.Future[Result], Item] = {}
        self._task: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting[answer] = item
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return answer

    async def _run(self) -> None:
        while self._waiting:
            first = list(islice(self._waiting, MAX_BATCH_ITEMS))
            await self._answer({answer: self._waiting.pop(answer) for answer in first})
            if len(self._waiting) < MAX_BATCH_ITEMS:
                await asyncio.sleep(self._rest_seconds)

    async def _answer(self, batch: dict[asyncio.Future[Result], Item]) -> None:
        try:
            results = await in_database(self._handle, list(batch.values()))
            for answer, result in zip(batch, results, strict=True):
                if not answer.done():
                    answer.set_result(result)
        except Exception as error:
            for answer in batch:
                if not answer.done():
                    answer.set_exception(error)
