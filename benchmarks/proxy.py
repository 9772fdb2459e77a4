"""Orders through compose.yaml's proxy, with TLS, beside orders sent straight to the worker."""

from statistics import median

from benchmarks.classic import ROUNDS, deployed
from benchmarks.contenders import started
from benchmarks.wrk import http, play
from tests.support.deployment import Deployment
from tests.support.proxy import Proxy
from tests.support.services import Process, eventually

ORDERS = 100_000


def main(scale: float = 1) -> None:
    count = int(ORDERS * scale)
    with deployed(TRUSTED_PROXIES="127.0.0.1") as shop:
        worker = shop.webs[0]
        proxy = Proxy(shop.directory, WEB_NODES=f"127.0.0.1:{worker.port}")
        with started(proxy):
            _rate(shop, worker, count // 10)  # warms everything up
            rounds = []
            for number in range(1, ROUNDS + 1):
                direct, proxied = _rate(shop, worker, count), _rate(shop, proxy, count)
                print(f"round {number}: {direct:,.0f}/s direct, {proxied:,.0f}/s by the proxy")
                rounds.append((direct, proxied, proxied / direct))
            cpu_seconds = sum(sum(each.cpu_times()[:2]) for each in proxy.family())
        shop.manage("audit")
    direct, proxied, share = (median(column) for column in zip(*rounds, strict=True))
    print(
        f"median: {direct:,.0f}/s direct, {proxied:,.0f}/s by the proxy: {share:.0%} (target 50%)"
    )
    print(f"the proxy's CPU for each order: {cpu_seconds / (ROUNDS * count) * 1e6:.0f} µs")


def _rate(shop: Deployment, entrance: Process, count: int) -> float:
    """Orders accepted a second. It returns once all are decided, to leave no work to the next."""
    sale = shop.create_sale({"42": count})
    path, key = f"/api/v1/sales/{sale}/orders", f"Bearer {shop.key}"
    requests = (
        http(
            "POST",
            path,
            {"Authorization": key, "Idempotency-Key": f"key-{number}"},
            {"sku": "42", "buyer": f"buyer-{number}"},
        )
        for number in range(count)
    )
    played = play(entrance.port, requests, tls=isinstance(entrance, Proxy))
    eventually(lambda: shop.stock(sale)["42"]["available"] == 0, 300)
    return count / played.seconds
