"""The two ways of installing, each tried in an environment and a folder of its own."""

import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.support.deployment import Web
from tests.support.services import ROOT, Process, eventually, free_port

pytestmark = pytest.mark.slow

UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(params=["wheel", "git"])
def flashsale(request, tmp_path):
    """The installed command. What it depends on comes from the package index, at the pins."""
    python, pins = tmp_path / "venv/bin/python", ROOT / "requirements.txt"
    run(*UV, "venv", "--python", sys.executable, tmp_path / "venv")
    if request.param == "wheel":
        run(*UV, "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
        [wheel] = (tmp_path / "dist").glob("*.whl")
        run(*UV, "pip", "install", "--python", python, "--constraint", pins, wheel)
    elif (ROOT / ".git").exists():
        # uv is much the quicker with the dependencies; the project itself is left to pip.
        run(*UV, "pip", "install", "--python", python, "--requirement", pins, "pip")
        run(python, "-m", "pip", "install", "--no-compile", f"git+{ROOT.as_uri()}")
    else:
        pytest.skip("needs a git checkout")
    return tmp_path / "venv/bin/flashsale"


@pytest.mark.timeout(600)  # with a cold cache, every dependency is downloaded
def test_the_installed_command_works_from_any_folder(flashsale, brokered, tmp_path, request):
    def start(name, *settings):
        folder, port = tmp_path / name, None if name == "sequencer" else free_port()
        folder.mkdir()
        environment = {name: brokered.environment[name] for name in settings}
        environment["PATH"] = os.environ["PATH"]
        command = [flashsale, name, *(["--bind", f"127.0.0.1:{port}"] if port else [])]
        kind = Web if port else Process
        process = kind(command, tmp_path / f"{name}.log", port, env=environment, cwd=folder)
        request.addfinalizer(process.kill)
        process.start(wait=False)
        return process

    stocked = brokered.create_sale({"42": 1})  # so the shop has its leader before ours starts
    demo = start("demo")
    demo.wait_until_ready()
    joining = ("DATABASE_URL", "BROKER_URL", "SECRET_KEY")
    node, standby = start("serve", *joining), start("sequencer", *joining)

    [sale, *_] = httpx.get(f"{demo.url}/api/v1/sales", timeout=60).json()["results"]
    for path in (f"/sales/{sale['slug']}/", "/admin/login/", "/api/docs/"):
        page = httpx.get(demo.url + path, timeout=60).raise_for_status()
        files = re.findall(r'(?:src|href)="(/(?:static|media)/[^"]+)"', page.text)
        assert files
        assert {httpx.get(demo.url + file, timeout=60).status_code for file in files} == {200}

    node.wait_until_ready()
    order = brokered.http.post(
        f"{node.url}/api/v1/sales/{stocked}/orders",
        json={"sku": "42", "buyer": "a"},
        headers={"Prefer": "wait=30"},
    )
    assert order.json()["status"] == "confirmed"
    eventually(lambda: "Standing by" in standby.output() or not standby.is_running())
    assert standby.stop() == 0, standby.output()
