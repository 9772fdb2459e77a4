"""Whatever is asked, and however its bytes are split, we answer as plain uvicorn does."""

import subprocess
import sys
from itertools import pairwise
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from flashsale.server.fast_lane import MAX_FAST_BODY_BYTES
from tests.server.conftest import PROXY, STRANGER

OFFER_OF_HTTP2 = b"Upgrade: h2c\r\n"


class Request(NamedTuple):
    method: bytes
    raw: bytes


def mostly(usual, *odd):
    """Without the bias, few requests would be ordinary enough for the short cut."""
    return st.sampled_from([usual] * 5 * len(odd) + list(odd))


def text(alphabet):
    return st.lists(st.sampled_from(alphabet), max_size=6).map(b"".join)


url_text = text([b"a", b"=", b"&", b"?", b"%41", b"%2F", b"%", b"%ff", b"+", b".", b";", b"#"])
paths = st.sampled_from(
    b"/at-once /api/task /future /refusing /failing /unchanged /declining /full /nowhere".split()
)
urls = st.one_of(
    paths,
    st.builds(b"%b?%b".__mod__, st.tuples(paths, url_text)),
    url_text.map(b"/named/".__add__),
    mostly(b"/at-once", b"http://shop/at-once", b"//at-once", b"/at-once?\xe9", b"/\xe9", b"*"),
)
header_lines = st.one_of(
    st.builds(
        b"%b:%b\r\n".__mod__,
        st.tuples(
            st.sampled_from([b"Cookie", b"cookie", b"Prefer", b"X-A", b"x-a", b"Content-Type"]),
            text([b"a", b"=", b";", b",", b" ", b"\t", b'"', b"\xe9", b"\xa0", b":"]),
        ),
    ),
    st.sampled_from(
        [
            b"Origin: https://friend\r\n",
            b"Origin: https://foe\r\n",
            b"X-Forwarded-For: 198.51.100.1\r\n",
            b"X-Forwarded-For: 198.51.100.2, 10.0.0.1\r\n",
            b"X-Forwarded-For:\r\n",
            b"X-Forwarded-Proto: https\r\n",
            b"X-Forwarded-Proto: wss\r\n",
            b"X-Forwarded-Proto: HTTPS\r\n",
            b"Connection: keep-alive\r\n",
            b"Connection: Close\r\n",
            b"Connection: Upgrade\r\n" + OFFER_OF_HTTP2,
            b"Expect: 100-continue\r\n",
        ]
    ),
    mostly(b"Accept: */*\r\n", b"no colon\r\n", b"A: \x00\r\n", b"A: b\n", b" folded\r\n"),
)
bodies = st.one_of(
    text([b"a", b"\r\n", b"\n", b"0", b"\xff", b"GET /at-once HTTP/1.1\r\nHost: shop\r\n\r\n"]),
    mostly(b"", bytes(MAX_FAST_BODY_BYTES), bytes(MAX_FAST_BODY_BYTES + 1)),
)


@st.composite
def requests(draw):
    method = draw(st.sampled_from([b"GET", b"GET", b"POST", b"POST", b"HEAD", b"PUT"]))
    first = b"%b %b %b\r\n" % (method, draw(urls), draw(mostly(b"HTTP/1.1", b"HTTP/1.0")))
    host = draw(mostly(b"Host: shop\r\n", b"hOST:shop \r\n", b"Host: other\r\n", b""))
    head = b"".join([first, host, *draw(st.lists(header_lines, max_size=4))])
    body = draw(bodies)
    if draw(mostly(False, True)):
        chunks = b"".join(
            b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:3], body[3:]) if part
        )
        rest = b"Transfer-Encoding: chunked\r\n\r\n%b0\r\n\r\n" % chunks
    elif body or draw(st.booleans()):
        rest = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    else:
        rest = b"\r\n"
    return Request(method, head + rest + draw(mostly(b"", b"\r\n")))


@st.composite
def conversations(draw):
    sent = draw(st.lists(requests(), min_size=1, max_size=3))
    stream = b"".join(request.raw for request in sent)
    near_line_ends = [at for at in range(len(stream)) if stream[at] in b"\r\n"]
    cuts = draw(st.sets(st.integers(0, len(stream)) | st.sampled_from(near_line_ends), max_size=6))
    return sent, [stream[start:end] for start, end in pairwise(sorted({0, *cuts, len(stream)}))]


def outcome(client, sent):
    answers = client.answers(request.method for request in sent)
    if client.was_hung_up_on and answers[-1].status == 400:
        answers[-1] = "not HTTP"  # which each says in its own words
    return answers, client.was_hung_up_on


async def by_uvicorn(server, sent, address):
    """One whole request at a time, which is all that it is sure to get right."""
    client = server.connect(HttpToolsProtocol, address)
    for request in sent:
        await client.send(request.raw.replace(OFFER_OF_HTTP2, b""))
        await server.settle()
    return outcome(client, sent)


async def by_ours(server, sent, address, pieces):
    client = server.connect(address=address)
    await client.send(*pieces)
    await server.settle()
    return outcome(client, sent)


@pytest.fixture(autouse=True)
def no_tracebacks_in_the_log(caplog):
    for logger in ("django.request", "django.security", "uvicorn.error"):
        caplog.set_level("CRITICAL", logger)


@settings(
    max_examples=300,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(conversation=conversations(), address=st.sampled_from([PROXY, STRANGER]))
def test_answers_are_those_of_uvicorns_own_path(server, conversation, address):
    sent, pieces = conversation

    ours = server.run(by_ours(server, sent, address, pieces))

    assert ours == server.run(by_uvicorn(server, sent, address))


def test_a_browsers_request_takes_the_short_cut_even_byte_by_byte(server, monkeypatch):
    monkeypatch.delattr("flashsale.server.http.Exchange")
    raw = b"POST /named/%C3%A9?a=1 HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{}"
    pieces = [bytes([byte]) for byte in raw]

    [answer], _ = server.run(by_ours(server, [Request(b"POST", raw)], STRANGER, pieces))

    assert '"query":{"a":"1"},"arguments":{"name":"é"}' in answer.body.decode()


def test_a_new_worker_can_import_the_protocol_before_django_is_set_up():
    subprocess.run([sys.executable, "-c", "import flashsale.server.http"], check=True)
