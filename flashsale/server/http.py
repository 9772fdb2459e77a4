"""A client's connection. It takes one request at a time, and sends each on its way.

That is the short cut to a fast view, an `Exchange` by ASGI, or a websocket. The limits on what a
stranger may send, and how slowly, are kept here, ahead of all three.
"""

import asyncio
from typing import Any, cast

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import STATUS_LINE
from uvicorn.server import ServerState

from flashsale.server.asgi import content_length, server_headers
from flashsale.server.exchange import Exchange
from flashsale.server.fast_lane import DECLINED, MAX_FAST_BODY_BYTES, failure
from flashsale.server.heads import MAX_HEAD_BYTES, Head, read_head, without_upgrade
from flashsale.server.short_cut import ShortCut, find_short_cut
from flashsale.server.slow_clients import Budget, Deadline
from flashsale.server.sockets import SocketProtocol, read_handshake
from flashsale.web.fast import FastRequest, HeaderBlock, Reply, trusted_proxies
from flashsale.web.problems import Problem

IDLE_SECONDS = 75  # longer than a proxy's, so that it is the proxy that hangs up
REQUEST_SECONDS = 20  # from a request's first byte to the end of its head, or of a small body
LINGER_SECONDS = 2
MIN_READ_BYTES_A_SECOND = 10_000
# A larger body is not copied to join its head, and a client with more than this unsent is slow.
SMALL_REPLY_BYTES = 16 * 1024

unread = Budget(32 * 2**20)  # requests that are half sent, or waiting behind another
unsent = Budget(128 * 2**20)  # replies to slow readers


class HttpProtocol(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(
        self,
        config: Config,
        server_state: ServerState,
        app_state: dict[str, Any],
        _loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        self._config = config
        self._server = server_state
        self._app_state = app_state
        self._loop = _loop or asyncio.get_running_loop()
        self._deadline = Deadline(self._loop, self._time_is_up)
        self._received = b""  # and not yet a part of the request in hand
        # The request in hand is one or the other: on the short cut, or by ASGI.
        self._call: tuple[Head, FastRequest, HeaderBlock] | None = None
        self._exchange: Exchange | None = None
        self._has_unread = False
        self._is_writable = True
        self._is_last = False  # the connection closes after the request in hand
        self._is_refused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(SMALL_REPLY_BYTES)
        self._peer, *_ = transport.get_extra_info("peername") or [""]  # it may have left already
        self._is_from_proxy = self._peer in trusted_proxies()
        self._server.connections.add(self)  # type: ignore[arg-type]
        self._wait_for_client()

    def connection_lost(self, error: Exception | None) -> None:
        self._leave()
        if self._exchange:
            self._exchange.connection_lost(error)
            self._exchange = None

    def data_received(self, data: bytes) -> None:
        if not self._is_refused:
            self._received += data
            self._advance()

    def pause_writing(self) -> None:
        self._is_writable = False
        self._wait_for_client()
        unsent.charge(self._drop, self._transport.get_write_buffer_size())
        if self._exchange:
            self._exchange.pause_writing()

    def resume_writing(self) -> None:
        self._is_writable = True
        self._wait_for_client()
        unsent.release(self._drop)
        if self._exchange:
            self._exchange.resume_writing()
        self._loop.call_soon(self._advance)

    def shutdown(self) -> None:
        """The server is stopping. A request that has begun to arrive is still answered."""
        self._is_last = True
        if self._exchange:
            self._exchange.shutdown()
        elif not (self._call or self._received):
            self._transport.close()

    def _advance(self) -> None:
        if self._transport.is_closing():
            return
        if self._exchange:
            self._received = self._exchange.feed(self._received)
            if self._received and not self._exchange.is_read:
                self._loop.call_soon(self._advance)
            self._end_exchange_if_over()
        elif self._received and self._is_writable and not self._call:
            try:
                self._take_request()
            except Problem as problem:
                self._refuse(problem)
        if self._received or self._has_unread:
            self._bound_unread()

    def _bound_unread(self) -> None:
        self._has_unread = bool(self._received)
        if self._has_unread:
            unread.charge(self._drop, len(self._received))
        else:
            unread.release(self._drop)
        # Not at the first pipelined byte, as only by reading do we learn that a client has left.
        if len(self._received) > MAX_HEAD_BYTES + MAX_FAST_BODY_BYTES:
            self._transport.pause_reading()
        elif not (self._exchange and self._exchange.flow.read_paused):
            self._transport.resume_reading()

    def _take_request(self) -> None:
        self._received = self._received.lstrip(b"\r\n")  # some clients end a body with a line break
        if (head := read_head(self._received)) is None:
            self._deadline.shorten(REQUEST_SECONDS)
            return
        if b"upgrade" in head.headers:
            if head.headers[b"upgrade"].lower() == b"websocket":
                self._become_socket(head)
                return
            head = without_upgrade(head)
        if short_cut := find_short_cut(head, self._is_from_proxy):
            self._take_short_cut(head, short_cut)
        else:
            self._received = self._received[head.size :]
            self._begin_exchange(head, self._app_state)

    def _take_short_cut(self, head: Head, short_cut: ShortCut) -> None:
        end = head.size + head.content_length
        if len(self._received) < end:
            self._deadline.shorten(REQUEST_SECONDS)
            return
        body, self._received = self._received[head.size : end], self._received[end:]
        request = FastRequest(short_cut.scope, head.headers, body, self._peer)
        target = short_cut.target
        self._call = head, request, target.standard
        try:
            answer = target.view(request, **target.arguments)
        except Exception as error:
            answer = failure(request, error)
        if isinstance(answer, asyncio.Future):
            answer.add_done_callback(self._call_is_done)
        elif answer is None or isinstance(answer, Reply):
            self._end_call(answer)
        else:
            task: asyncio.Task[Any] = asyncio.ensure_future(answer, loop=self._loop)
            self._server.tasks.add(task)  # or it could be collected, or cut off by a shutdown
            task.add_done_callback(self._task_is_done)

    def _task_is_done(self, task: asyncio.Task[Any]) -> None:
        self._server.tasks.discard(task)
        self._call_is_done(task)

    def _call_is_done(self, answer: asyncio.Future[Reply | None]) -> None:
        assert self._call
        try:
            reply = answer.result()
        except (Exception, asyncio.CancelledError) as error:
            reply = failure(self._call[1], error)
        self._end_call(reply)

    def _end_call(self, reply: Reply | None) -> None:
        assert self._call
        (head, request, standard), self._call = self._call, None
        if self._transport.is_closing():
            return
        if reply is None:
            self._received = request.body + self._received
            self._begin_exchange(head, self._app_state | {DECLINED: True})
            return
        if not head.keeps_alive:
            self._is_last = True
        self._deadline.set(IDLE_SECONDS)  # a write that is not taken whole makes it longer
        self._write(reply, standard, b"" if head.method == b"HEAD" else reply.body)
        if self._is_last or self._received:
            self._go_on()

    def _write(self, reply: Reply, standard: HeaderBlock, body: bytes) -> None:
        # Unlike uvicorn we check no header: all are constants, or have passed `encode_headers`.
        head = b"".join(
            (
                STATUS_LINE[reply.status],
                server_headers(*self._server.default_headers),
                reply.headers,
                standard,
                content_length(reply),
                b"connection: close\r\n\r\n" if self._is_last else b"\r\n",
            )
        )
        if len(body) <= SMALL_REPLY_BYTES:
            self._transport.write(head + body)
            return
        self._transport.writelines((head, body))
        if not self._is_writable:
            unsent.charge(self._drop, len(body), shared=id(body))

    def _begin_exchange(self, head: Head, state: dict[str, Any]) -> None:
        self._exchange = Exchange(self._config, self._server, state, self._exchange_is_answered)
        self._exchange.begin(self._transport, head)
        if self._is_last:
            self._exchange.shutdown()
        self._advance()

    def _exchange_is_answered(self) -> None:
        self._deadline.set(REQUEST_SECONDS + self._seconds_to_read())  # for the rest of a body
        self._end_exchange_if_over()

    def _end_exchange_if_over(self) -> None:
        if self._exchange and self._exchange.is_read and self._exchange.is_answered:
            self._exchange.end()
            self._exchange = None
            self._wait_for_client()
            self._go_on()

    def _go_on(self) -> None:
        if self._is_last:
            self._transport.close()
        elif self._received:
            self._loop.call_soon(self._advance)  # other clients get their turn in between

    def _become_socket(self, head: Head) -> None:
        handshake = read_handshake(head)
        early, self._received = self._received[head.size :], b""
        self._leave()
        self._transport.resume_reading()
        socket = SocketProtocol(self._config, self._server, self._app_state, self._loop)
        socket.take_over(self._transport, handshake, early)
        if self._is_last:
            socket.shutdown()

    def _refuse(self, problem: Problem) -> None:
        self._received = b""
        self._is_refused = self._is_last = True
        reply = Reply.of_problem(problem)
        self._write(reply, b"", reply.body)
        # To close with bytes still coming would reset the connection, and lose the reply.
        self._transport.write_eof()
        self._deadline.set(LINGER_SECONDS)

    def _wait_for_client(self) -> None:
        self._deadline.set(IDLE_SECONDS + self._seconds_to_read())

    def _seconds_to_read(self) -> float:
        return self._transport.get_write_buffer_size() / MIN_READ_BYTES_A_SECOND

    def _time_is_up(self) -> None:
        if self._transport.is_closing() or not self._is_writable:
            self._drop()
        elif self._call or (self._exchange and not self._exchange.is_answered):
            self._wait_for_client()  # the turn is ours, and views and bodies have their own limits
        elif self._received:
            self._refuse(Problem(408, "too_slow", "The request took too long to arrive."))
            self._bound_unread()
        else:
            self._drop()

    def _drop(self) -> None:
        self._received = b""
        self._transport.abort()

    def _leave(self) -> None:
        self._deadline.cancel()
        self._server.connections.discard(self)
        unread.release(self._drop)
        unsent.release(self._drop)
        self._has_unread = False
