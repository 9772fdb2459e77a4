import json
import re
import shlex
import signal
import sys

import httpx
import pytest

from tests.support.deployment import Deployment, Web
from tests.support.services import ROOT, eventually, free_port


def get(demo, path):
    return httpx.get(demo.url + path, timeout=60)


def start_demo(deployment, name):
    port = free_port()
    command = [sys.executable, ROOT / "manage.py", "demo", "--bind", f"127.0.0.1:{port}"]
    log = deployment.directory / f"{name}.log"
    demo = Web(command, log, port, env=deployment.environment, cwd=deployment.directory)
    deployment.adopt(demo)
    eventually(lambda: get(demo, "/readyz").is_success)
    eventually(lambda: get(demo, "/api/v1/sales/demo").json()["variants"])
    return demo


def order_as_printed(demo):
    printed = re.search(r"^curl .*?}'$", demo.output(), re.MULTILINE | re.DOTALL)[0]
    _, url, *options = shlex.split(printed.replace("\\\n", ""))
    headers = dict(header.split(": ") for header in options[1:-2:2])
    return httpx.post(url, headers=headers, json=json.loads(options[-1]), timeout=60).json()


def admin_signs_in(demo, password):
    with httpx.Client(base_url=demo.url, timeout=60) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        return browser.post("/admin/login/", data=form).is_redirect


def test_the_demo_takes_its_printed_order_and_a_second_run_changes_nothing(tmp_path):
    with Deployment(tmp_path, brokered=False) as deployment:
        first = start_demo(deployment, "first")
        password = re.search(r"password (\S+)", first.output())[1]
        assert order_as_printed(first)["status"] == "confirmed"
        first.kill()

        second = start_demo(deployment, "second")

        assert order_as_printed(second)["reason"] == "over_limit"
        assert admin_signs_in(second, password)
        assert deployment.query("SELECT COUNT(*) FROM inventory_stockchange") == [(2,)]
        page = get(second, "/sales/demo/").text
        pictures = set(re.findall(r'src="(/media/[^"]+)"', page))
        assert [get(second, path).status_code for path in pictures] == [200] * 3


@pytest.mark.slow
@pytest.mark.usefixtures("services_installed")
def test_with_a_broker_the_demo_brings_its_own_sequencer(tmp_path):
    with Deployment(tmp_path, brokered=True) as deployment:
        demo = start_demo(deployment, "demo")

        assert order_as_printed(demo)["status"] == "confirmed"
        demo.popen.send_signal(signal.SIGINT)
        assert demo.popen.wait(60) == 0
        assert "Traceback" not in demo.output()
