import asyncio

from flashsale.server import full_lane


def test_large_bodies_are_refused_while_too_many_are_being_read(monkeypatch):
    monkeypatch.setattr(full_lane, "MAX_SPOOLED_BYTES", 150_000)
    lane, statuses = full_lane.FullLane(), []

    async def upload():
        """Sends a part, and hangs up a moment later."""
        part = {"type": "http.request", "body": bytes(100_000), "more_body": True}
        messages = [part, {"type": "http.disconnect"}]

        async def receive():
            await asyncio.sleep(0)
            return messages.pop(0)

        async def send(message):
            statuses.append(message.get("status"))

        await lane({"path": "/admin/login/", "headers": []}, receive, send)

    async def two_at_once_and_then_one():
        await asyncio.gather(upload(), upload())
        await upload()

    asyncio.run(two_at_once_and_then_one())

    assert list(filter(None, statuses)) == [503, 400, 400]
