"""A shopper's calls one kind at a time, replayed by wrk, each beside the order call."""

import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, cycle, islice
from statistics import median
from typing import NamedTuple

from benchmarks.classic import ROUNDS
from benchmarks.rush import cpu_seconds
from benchmarks.stage import Stage
from benchmarks.wrk import http, play
from flashsale.rehearsal.crowd.buyers import BROWSER_HEADERS
from flashsale.rehearsal.crowd.page import Page

FIRST_VISITS = 6000
LARGE_CROWD = 3000
STALLED_READERS = 70
LARGE_FILE_BYTES = 5_000_000


class Need(NamedTuple):
    goal_in_orders: int
    shoppers: int  # in each run
    requests: Iterator[Sequence[bytes]]  # of each shopper


def against_goal(cost: float, goal: int) -> str:
    return f"as much as {cost:.1f} orders (at most {goal}){'' if cost <= goal else '  MISSED'}"


def report_calls(stage: Stage) -> None:
    needs = _needs(stage)
    orders: list[float] = []
    rates: dict[str, list[float]] = {name: [] for name in needs}
    for _ in range(ROUNDS):
        orders.append(stage.order_call().rate)
        for name, need in needs.items():
            count = stage.scaled(need.shoppers)
            shoppers = islice(need.requests, count)
            rates[name].append(count / play(stage.port, chain(*shoppers)).seconds)
    print(f"\n{'the order call':42}{median(orders):7,.0f} a second")
    for name, need in needs.items():
        cost = median(order / rate for order, rate in zip(orders, rates[name], strict=True))
        print(f"{name:42}{median(rates[name]):7,.0f} a second, ", end="")
        print(against_goal(cost, need.goal_in_orders))
    print("signing in has a benchmark of its own: signin")


def _needs(stage: Stage) -> dict[str, Need]:
    demo = _page(stage, "demo")
    visit = [_get(path) for path in ("/sales/demo/", *demo.files, demo.token_path)]
    orders = stage.order_ids
    cookie, order_id = next(iter(orders.items()))
    for path, sign in (("/shopper", "token"), ("/orders/", order_id)):
        # wrk sees only the status, which is 200 for a visitor who is not signed in, too.
        if sign not in stage.shop.http.get(stage.shop.url + path, headers={"Cookie": cookie}).text:
            raise RuntimeError(f"{path} does not know its shopper")
    # A new guest asks twice: for a challenge, and with its proof.
    visits = (
        [*visit, http("GET", demo.token_path, BROWSER_HEADERS | {"Proof": proof})]
        for proof in stage.new_proofs(ROUNDS * stage.scaled(FIRST_VISITS))
    )
    tokens = cycle([_get("/shopper", cookie)] for cookie in orders)
    lists = cycle([_get("/orders/", cookie)] for cookie in orders)
    pages = cycle([_get(f"/orders/{pk}/", cookie)] for cookie, pk in orders.items())
    return {
        f"a first visit to the demo sale, {len(visit) + 1} requests": Need(
            10, FIRST_VISITS, visits
        ),
        "a signed-in shopper's token": Need(5, 15_000, tokens),
        "My orders": Need(25, 3000, lists),
        "an order's page": Need(25, 3000, pages),
    }


def report_large_crowd(stage: Stage) -> None:
    script = next(path for path in _page(stage, stage.sale).files if path.endswith(".js"))
    count = max(2 * LARGE_CROWD, stage.scaled(60_000))
    played = play(stage.port, [_get(script)] * count, LARGE_CROWD, may_refuse=True)
    print(
        f"\n{LARGE_CROWD:,} connections ask for a script {count:,} times: "
        f"{played.errors:,} refused, p99 {played.p99_ms:,.0f} ms"
    )


def report_stalled_readers(stage: Stage) -> None:
    """Of a file too large for the kernel's buffers, which no resized picture is."""
    large = stage.shop.directory / "large.jpg"
    large.write_bytes(bytes(LARGE_FILE_BYTES))
    address = stage.shop.manage("media", "add", large).stdout.strip()
    others = [_get(path) for path in _page(stage, stage.sale).files] * 200
    alone = play(stage.port, others, connections=1)
    with ExitStack() as readers:
        for _ in range(STALLED_READERS):
            reader = readers.enter_context(socket.socket())
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect(("127.0.0.1", stage.port))
            reader.sendall(_get(address))
        time.sleep(1)
        beside = play(stage.port, others, connections=1)
    print(
        f"other files beside {STALLED_READERS} stalled readers: p99 {beside.p99_ms:.1f} ms, "
        f"and {alone.p99_ms:.1f} ms without them"
    )


def report_added_worker(stage: Stage) -> None:
    """It gets no request, so all that it does beyond idling is to hear the other's results."""
    added = stage.shop.start_web()
    stage.order_call()  # to warm up
    before, started = cpu_seconds(added), time.monotonic()
    time.sleep(3)
    idle_share = (cpu_seconds(added) - before) / (time.monotonic() - started)
    before, started = cpu_seconds(added), time.monotonic()
    count = sum(stage.order_call().orders for _ in range(2))
    hearing = cpu_seconds(added) - before - idle_share * (time.monotonic() - started)
    print(
        f"each added worker pays {hearing / count * 1e6:.1f} µs to hear a result, "
        f"and idles on {idle_share:.1%} of a core"
    )


def _page(stage: Stage, sale: str) -> Page:
    return Page(stage.shop.http.get(f"{stage.shop.url}/sales/{sale}/").raise_for_status().text)


def _get(path: str, cookie: str = "") -> bytes:
    return http("GET", path, BROWSER_HEADERS | ({"Cookie": cookie} if cookie else {}))
