"""Deadlines on the server, and web nodes behind PgBouncer in transaction mode."""

import csv
import os
from contextlib import closing

import httpx
import pytest

from tests.faults.site import require
from tests.support.services import Process, eventually, free_port

pytestmark = pytest.mark.slow

PGBOUNCER = """
[databases]
postgres = host=127.0.0.1 port={database.port} user=flashsale password={database.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
; So that whatever relies on a session fails every time, and not only by chance.
server_reset_query_always = 1
"""
LEADER_WAITING = """
    SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE locktype = 'advisory' AND wait_event = 'SyncRep'
"""
SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("exporter"))
print(client.cookies["sessionid"].value)
"""
SLEEPING = """
from django.core.management import call_command
from django.db import OperationalError, connection
from flashsale.db.deadlines import long_read, set_query_deadline

def sleep():
    try:
        connection.cursor().execute("SELECT pg_sleep(1.5)")
        print("finished")
    except OperationalError as error:
        print(error)

set_query_deadline(1)
sleep()
with long_read():
    sleep()
sleep()
call_command("migrate", verbosity=0)
sleep()
"""
SLOW_SEQUENCER = """
from django.core.management import call_command
from django.db import connection
from sequencer import service

class SlowToLoad(service.Sequencer):
    def __init__(self, *arguments):
        connection.cursor().execute("SELECT pg_sleep(1.2)")
        super().__init__(*arguments)

service.QUERY_SECONDS, service.Sequencer = 1, SlowToLoad
call_command("sequencer")
"""


@pytest.fixture
def pooled_url(site):
    require("pgbouncer")
    database, port = site.postgres, free_port()
    settings = database.directory / "pgbouncer.ini"
    settings.write_text(PGBOUNCER.format(database=database, port=port))
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    pooler = Process(["pgbouncer", settings], site.directory / "pgbouncer.log", port, user=user)
    pooler.start()
    yield database.url().replace(f":{database.port}/", f":{port}/")
    pooler.kill()


def run_in_shell(site, script):
    return site.manage("shell", "--verbosity=0", "--command", script)


def test_a_web_node_sells_and_exports_behind_pgbouncer(site, pooled_url):
    with site.configured(DATABASE_URL=pooled_url):
        web = site.start_web()
        sale = site.open_sale(units=2)
        site.assert_decided_in_turn(sale, site.accept(sale, range(3), node=1), winners=2)
        session = run_in_shell(site, SIGN_IN).stdout.strip()
        site.manage("audit", "--sale", sale)

    export = httpx.get(
        f"{web.url}/admin/orders/order/export/", cookies={"sessionid": session}, timeout=60
    )

    rows = csv.DictReader(export.content.decode("utf-8-sig").splitlines())
    statuses = [row["status"] for row in rows if row["sale"] == sale]
    assert statuses == ["confirmed", "confirmed", "refused"]
    assert "database" not in site.logged(web)


def test_a_slow_query_is_ended_unless_it_belongs_to_a_long_read_or_a_migration(site):
    done = run_in_shell(site, SLEEPING)

    ended = "canceling statement due to statement timeout"
    assert done.stdout.splitlines() == [ended, "finished", ended, "finished"]
    assert done.stderr.count(f"The database ended a query: {ended}") == 2


def test_a_sequencer_whose_query_is_always_slow_gives_it_longer(site):
    sale = site.open_sale(units=1)
    site.sequencer.stop()

    slow = site.spawn("slow", "shell", "--command", SLOW_SEQUENCER)
    site.sequencers.append(slow)

    site.assert_decided_in_turn(sale, site.accept(sale, range(2)), winners=1)
    assert "statement timeout" in site.logged(slow)


def test_a_process_that_starts_during_a_fail_over_waits_for_the_promotion(site):
    read_only = "options=-c%20default_transaction_read_only%3Don"
    url = f"{site.postgres.url()}?target_session_attrs=read-write&{read_only}"

    with site.configured(DATABASE_URL=url):
        waiting = site.start_sequencer()
    with site.configured(DATABASE_URL=url.replace(site.postgres.password, "wrong")):
        refused = site.manage("sequencer", check=False)

    eventually(lambda: "(for the sequencer) is unavailable" in site.logged(waiting))
    assert "session is read-only" in site.logged(waiting)
    assert "DATABASE_URL cannot be used: password authentication failed" in refused.stderr


def test_a_commit_that_waits_for_the_synchronous_standby_is_never_cut_short(site):
    """PostgreSQL would show it to readers, though a fail-over could still lose it."""
    sale, standby = site.open_sale(units=1), site.start_standby()
    with closing(site.connect()) as database:
        database.execute("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
        database.execute("SELECT pg_reload_conf()")
        try:
            waiting = eventually(lambda: site.query(LEADER_WAITING))
            eventually(lambda: "has not answered" in site.logged(site.sequencer))
            eventually(lambda: site.query(f"{LEADER_WAITING} AND now() - xact_start > '12 s'"))
            assert site.query(LEADER_WAITING) == waiting
            assert "ending it" not in site.logged(standby)
        finally:
            database.execute("ALTER SYSTEM RESET synchronous_standby_names")
            database.execute("SELECT pg_reload_conf()")

    site.assert_decided_in_turn(sale, site.accept(sale, range(2)), winners=1)
