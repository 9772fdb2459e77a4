"""The production set-up, as far as it can be tried with no container engine."""

import json
import re
import secrets
import shutil
import subprocess
from functools import partial

import httpx
import pytest
from websockets.sync.client import connect

from orders.sockets.consumers import MAX_SOCKETS
from tests.operation.stack import Stack, compose_command, compose_config, new_secrets
from tests.support import proxy
from tests.support.services import eventually, postgres_programs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def programs_installed():
    if not (compose_command() and proxy.is_installed()):
        pytest.skip(f"needs Docker Compose 2 (but no engine) and {', '.join(proxy.PROGRAMS)}")


@pytest.fixture(scope="module")
def stack(programs_installed, services_installed, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


def sign_in(client, url, username, password, **headers):
    form = client.get(f"{url}/admin/login/", headers=headers)
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
    fields = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    return client.post(f"{url}/admin/login/", data=fields, headers={"Origin": url, **headers})


@pytest.mark.parametrize("name", ["DOMAIN", "SECRET_KEY", "POSTGRES_PASSWORD", "ARTEMIS_PASSWORD"])
def test_no_secret_has_a_default(tmp_path, name):
    config = compose_config(tmp_path, {"DOMAIN": "shop.example.com", **new_secrets(), name: ""})

    assert config.returncode != 0
    assert f"Set {name} in .env" in config.stderr


def test_settings_reach_the_broker_and_the_proxy_has_ports_for_every_socket(tmp_path):
    limits = {"COMMANDS_MAX_BYTES": "100MB", "MIN_DISK_FREE": "1GB"}
    settings = {"DOMAIN": "shop.example.com", "WEB_WORKERS": 5, **new_secrets(), **limits}

    config = json.loads(compose_config(tmp_path, settings).stdout)

    artemis, front, web = (config["services"][name] for name in ("artemis", "proxy", "web"))
    assert limits.items() <= artemis["environment"].items()
    assert (web["deploy"]["replicas"], front["environment"]["WEB_REPLICAS"]) == (5, "5")
    first, last = map(int, front["sysctls"]["net.ipv4.ip_local_port_range"].split())
    assert last - first > MAX_SOCKETS
    assert config["networks"]["default"]["enable_ipv6"] is True


def test_only_the_proxy_is_published(stack):
    assert [name for name, service in stack.services.items() if "ports" in service] == ["proxy"]


def test_the_deployment_check_is_clean(stack):
    assert "no issues" in stack.manage("check", "--deploy", "--fail-level", "WARNING").stdout


def test_orders_and_their_pushed_results_cross_the_proxy(stack):
    sale = stack.create_sale({"42": 5}, limit_per_buyer=None)
    token = stack.api("POST", "buyer-tokens", json={"buyer": "a"}).json()["token"]
    address = f"wss://localhost:{stack.https_port}/ws/sales/{sale}"

    with connect(address, ssl=stack.tls, origin=stack.url, proxy=None) as socket:
        assert json.loads(socket.recv(60))["variants"] == [{"sku": "42", "available": 5}]
        socket.send(json.dumps({"token": token}))
        # The proxy takes its nodes in turn, so one of these goes by the socket's and one does not.
        placed = {stack.place(sale, "42", "a").json()["id"] for _ in range(2)}
        while placed:
            if (message := json.loads(socket.recv(60)))["type"] == "order":
                assert message["order"]["status"] == "confirmed"
                placed.discard(message["order"]["id"])

    following = stack.api("GET", f"orders?sale={sale}&limit=1").json()["next"]
    assert following.startswith(f"{stack.url}/api/v1/orders?")


def test_both_lanes_insist_on_https(stack):
    sale = stack.create_sale({"42": 1})

    for path in (f"/api/v1/sales/{sale}", "/admin/login/"):
        secure = stack.client().get(stack.url + path)
        assert secure.headers["Strict-Transport-Security"] == "max-age=31536000"
        plain = httpx.get(stack.webs[0].url + path, timeout=60)
        assert plain.headers["Location"].startswith("https://")


def test_the_first_admin_signs_in_and_gets_secure_cookies(stack):
    password = stack.secrets["admin's password"] = secrets.token_hex(12)
    stack.environment["DJANGO_SUPERUSER_PASSWORD"] = password
    stack.manage("createsuperuser", "--no-input", "--username", "owner", "--email", "a@example.com")
    browser = stack.client()

    assert sign_in(browser, stack.url, "owner", password).status_code == 302

    cookies = {cookie.name: cookie.secure for cookie in browser.cookies.jar}
    assert cookies["sessionid"] is cookies["csrftoken"] is True
    stack.secrets["admin's session"] = browser.cookies["sessionid"]


def test_forwarded_headers_count_only_from_the_proxy(stack):
    forged = {"X-Forwarded-For": "127.0.0.99", "X-Forwarded-Proto": "https"}
    shopper = stack.client("127.0.0.2")

    sign_in(shopper, stack.url, "nobody", "wrong", **forged)
    lanes = ("/admin/login/", "/clock")
    direct = [shopper.get(stack.webs[0].url + path, headers=forged) for path in lanes]

    attempts = "SELECT host(ip_address) FROM axes_accessattempt WHERE username = 'nobody'"
    assert stack.postgres.query(attempts, database="flashsale") == [("127.0.0.2",)]
    assert [answer.status_code for answer in direct] == [301, 301]


def test_the_shop_goes_on_without_one_node_and_the_leading_sequencer(stack):
    sale = stack.create_sale({"42": 4})
    [leader] = [each for each in stack.sequencers if "Leading" in each.output()]
    for process in (stack.webs[0], leader):
        process.kill()

    def decided(buyer):
        answer = stack.place(sale, "42", buyer, key="retried")
        return answer.status_code != 502 and answer.json()["status"]

    assert [eventually(partial(decided, buyer)) for buyer in "abcd"] == ["confirmed"] * 4
    assert not stack.is_healthy(stack.webs[0])
    stack.webs[0].start()


def test_a_backup_restores_orders_stock_and_keys(stack, tmp_path):
    sale = stack.create_sale({"42": 2})
    kept = stack.place(sale, "42", "a", key="first").json()
    dump = tmp_path / "flashsale.dump"

    def run(program, *arguments, **streams):
        login = ["-h", "127.0.0.1", "-p", str(stack.postgres.port), "-U", "flashsale"]
        command = [shutil.which(program) or postgres_programs() / program, *login, *arguments]
        subprocess.run(command, env={"PGPASSWORD": stack.postgres.password}, check=True, **streams)

    # These are the steps of docs/operations.md.
    with dump.open("wb") as output:
        run("pg_dump", "--format=custom", "flashsale", stdout=output)
    stack.place(sale, "42", "after-the-backup")
    for process in (*stack.webs, *stack.sequencers, stack.deliverer, stack.artemis):
        process.kill()
    shutil.rmtree(stack.directory / "artemis")
    stack.artemis.start(wait=False)
    run("dropdb", "--force", "flashsale")
    with dump.open("rb") as source:
        run("pg_restore", "--create", "--exit-on-error", "--dbname=postgres", stdin=source)
    stack.manage("audit")
    for process in (stack.sequencers[0], stack.webs[0]):
        process.start(wait=False)
    eventually(lambda: stack.http.get(f"{stack.url}/readyz").is_success)

    assert stack.place(sale, "42", "a", key="first").json() == kept
    assert stack.place(sale, "42", "b").json()["status"] == "confirmed"
    assert stack.place(sale, "42", "c").json()["reason"] == "sold_out"


# Last, since it leaves the stack without its broker and database.
def test_no_secret_reaches_a_log_even_in_an_outage(stack):
    token = stack.api("POST", "buyer-tokens", json={"buyer": "a"}).json()["token"]
    sale = stack.create_sale({"42": 1})
    stack.artemis.kill()
    stack.postgres.stop()
    assert stack.place(sale, "42", "a").status_code == 503
    assert stack.api("GET", "sales").status_code == 503
    stack.api("GET", "sales", headers={"Authorization": f"Bearer {token}"})

    logs = "".join(process.output() for process in stack.processes)

    assert "is unavailable" in logs
    hidden = stack.secrets | {"API key": stack.key, "buyer token": token}
    assert [name for name, secret in hidden.items() if secret in logs] == []
