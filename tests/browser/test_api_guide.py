"""Runs the snippets of docs/api.md as they are written, and opens the API's reference."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment
from tests.support.services import ROOT, Process, free_port

GUIDE = (ROOT / "docs/api.md").read_text()


def snippets(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def site_port():
    return free_port()


@pytest.fixture(scope="module")
def server(site_port, tmp_path_factory):
    """Flashsale, and beside it a shop's own site on another origin."""
    directory, origin = tmp_path_factory.mktemp("guide"), f"http://127.0.0.1:{site_port}"
    site = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", site_port]
    with Deployment(directory, brokered=False, CORS_ALLOWED_ORIGINS=origin) as deployment:
        (directory / "site").mkdir()
        deployment.adopt(Process(site, directory / "site.log", site_port, cwd=directory / "site"))
        yield deployment.start()


def test_the_guide_leads_from_a_key_to_a_paid_order(server, site_port, new_page):
    environment = server.environment | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    }

    def run(*command):
        done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    make_key, set_up, order, issue_token, follow = snippets("sh")
    [[shown], [python], [javascript]] = map(snippets, ("json", "python", "js"))
    environment |= {"KEY": run("bash", "-ec", make_key + 'printf %s "$KEY"'), "URL": server.url}
    run("bash", "-ec", set_up)

    assert json.loads(run("bash", "-ec", order)).items() >= json.loads(shown).items()
    assert run(sys.executable, "-c", python).strip() == "confirmed"

    token = json.loads(run("bash", "-ec", issue_token))["token"]
    page = new_page()
    page.goto(f"http://127.0.0.1:{site_port}/")
    page.add_script_tag(content=javascript)
    given = [server.url, token, "RUN-42", "129.00"]
    assert page.evaluate("(given) => buy(...given)", given)["position"] == 3

    orders = json.loads(run("bash", "-ec", follow))["results"]
    assert [(order["buyer"], order["status"]) for order in orders] == [
        ("customer-1", "held"),
        ("customer-2", "confirmed"),
        ("customer-3", "held"),
    ]


def test_the_reference_shows_both_lanes_and_needs_no_other_host(server, new_page):
    page, elsewhere = new_page(), []
    page.route(
        lambda url: not url.startswith(server.url),
        lambda route: elsewhere.append(route.request.url),
    )

    page.goto(f"{server.url}/api/docs/")

    expect(page.get_by_text("Create a sale", exact=True)).to_be_visible()
    page.get_by_text("Place an order", exact=True).click()
    expect(page.get_by_text("It is safely queued, and will be decided.")).to_be_visible()
    assert elsewhere == []
