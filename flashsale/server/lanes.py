"""One URLconf on two lanes.

Django's ASGI handler starts a thread for every request and changes threads some 17 times. So hot
views run straight on the event loop, and all others get the whole stack on a bounded pool.
"""

from typing import IO

from flashsale.server.asgi import Receive, Scope, Send, respond
from flashsale.server.bodies import FAST_ALLOWANCE, full_lane_allowance, whole_body
from flashsale.server.fast_lane import DECLINED, Target, failure, find_target
from flashsale.server.full_lane import FullLane
from flashsale.server.routes import fast_routes
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.problems import Problem


class TwoLanes:
    """The ASGI application for HTTP."""

    def __init__(self) -> None:
        fast_routes()  # imports the URLconf now, and not during the first request
        self._full_lane = FullLane()

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        peer, _ = scope["client"] or ("", 0)
        request = FastRequest(scope, _joined(scope["headers"]), peer=peer)
        host, origin = request.headers.get(b"host", b""), request.headers.get(b"origin")
        is_declined = scope.get("state", {}).get(DECLINED)
        target = None if is_declined else find_target(scope, host, origin)
        try:
            allowance = FAST_ALLOWANCE if target else await full_lane_allowance(request)
            async with whole_body(request, receive, allowance) as body:
                if target and (reply := await _call(target, request, body)):
                    await respond(send, reply, target.standard)
                else:
                    await self._full_lane.run(scope, body, send)
        except Problem as problem:
            await respond(send, Reply.of_problem(problem), target.standard if target else b"")


def _joined(sent: list[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """A header that is repeated has all its values, as on the full lane."""
    headers: dict[bytes, bytes] = {}
    for name, value in sent:
        separator = b"; " if name == b"cookie" else b","
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


async def _call(target: Target, request: FastRequest, body: IO[bytes]) -> Reply | None:
    request.body = body.read()
    try:
        answer = target.view(request, **target.arguments)
        return answer if answer is None or isinstance(answer, Reply) else await answer
    except Exception as error:
        return failure(request, error)
