import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command

from tests.support.deployment import Deployment
from tests.support.services import ROOT

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
ORIGIN = "https://www.example.com"


@pytest.fixture(scope="module")
def sandbox(brokered, tmp_path_factory):
    """A shop of its own to be filled with nonsense. On PostgreSQL, which is the fussier."""
    brokered.postgres.query("CREATE DATABASE sandbox")
    with Deployment(
        tmp_path_factory.mktemp("sandbox"),
        brokered=False,
        DATABASE_URL=brokered.postgres.url("sandbox"),
        WEBHOOK_ALLOWED_NETWORKS="127.0.0.1/32",
        CORS_ALLOWED_ORIGINS=ORIGIN,
    ) as deployment:
        deployment.start_web()
        yield deployment


def test_the_document_is_valid_openapi_with_nothing_guessed(tmp_path):
    file = tmp_path / "schema.json"

    call_command("spectacular", validate=True, fail_on_warn=True, format="openapi-json", file=file)

    order = json.loads(file.read_text())["components"]["schemas"]["OrderRequest"]
    assert order["properties"]["quantity"]["minimum"] == 1


@pytest.mark.slow
def test_seeded_fuzzing_finds_no_server_error_and_no_mismatch(sandbox, tmp_path):
    terms = {"hold_seconds": 600, "checkout_url": f"{sandbox.url}/pay"}
    sale = sandbox.create_sale({"42": 1000}, **terms)
    known = {
        "slug": sale,
        "draft": sandbox.create_sale({"42": 1}, published=False),
        "sku": "42",
        "id": 1,
        "order_id": sandbox.place(sale, "42", "a").json()["id"],
        "url": f"{sandbox.url}/healthz",
    }
    arguments = [
        *("run", f"{sandbox.url}/api/schema/", "--header", f"Authorization: Bearer {sandbox.key}"),
        *("--checks", CHECKS, "--phases", os.environ.get("FUZZING_PHASES", "fuzzing")),
        *("--seed", os.environ.get("FUZZING_SEED", "1")),
        *("--max-examples", os.environ.get("FUZZING_EXAMPLES", "20")),
        *("--generation-database", "none", "--suppress-health-check", "all"),
        *("--request-timeout", "60", "--max-redirects", "0", "--no-shrink", "--no-color"),
    ]
    hooks = {"SCHEMATHESIS_HOOKS": "tests.integration.fuzzing_hooks", "PYTHONPATH": str(ROOT)}

    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), *arguments],
        env=os.environ | hooks | {"FUZZING_KNOWN": json.dumps(known)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "Traceback" not in sandbox.webs[0].output()
    assert sandbox.place(sandbox.create_sale({"42": 1}), "42", "a").json()["status"] == "confirmed"


@pytest.mark.parametrize("path", ["orders", "buyer-tokens"], ids=["full lane", "fast lane"])
def test_only_the_listed_origins_may_call_from_a_browser(sandbox, path):
    def allowed(method, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        answer = httpx.request(method, f"{sandbox.url}/api/v1/{path}", headers=headers, timeout=60)
        return answer.headers.get("Access-Control-Allow-Origin")

    assert allowed("OPTIONS", ORIGIN) == allowed("POST", ORIGIN) == ORIGIN
    assert allowed("OPTIONS", "https://example.org") is None
    assert allowed("POST", "https://example.org") is None
