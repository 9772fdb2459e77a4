"""A sequencer that is killed, frozen, stalled, replaced or asked to stop."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from inventory.models import Stock
from orders.transport.stomp_socket import HEARTBEATS_MILLISECONDS
from sequencer.leadership import Deposed, Lease
from tests.support.services import eventually

pytestmark = pytest.mark.slow

# The broker drops a silent connection after two beats, and looks once a second.
PAST_BROKER_TTL_SECONDS = 2 * HEARTBEATS_MILLISECONDS[0] / 1000 + 1.5


def test_a_replaced_sequencer_cannot_commit_even_if_it_has_not_noticed(writer):
    sale = writer.create_sale({"42": 1})
    order = writer.placing(sale, "42", "a")
    writer.send(order)

    Lease()
    with pytest.raises(Deposed):
        writer.settle()

    assert writer.read(order) is None
    assert Stock.objects.get().sold == 0
    writer.restart()
    writer.settle()
    assert writer.read(order).status == "confirmed"


@pytest.mark.parametrize(
    "flaw", ["dies_before_commit", "dies_before_publishing", "dies_before_acknowledging"]
)
def test_a_waiting_client_gets_its_one_order_wherever_the_leader_dies(site, flaw):
    sale = site.open_sale(units=5)
    flawed = site.start_flawed_sequencer(flaw)
    eventually(lambda: "Standing by" in site.logged(flawed))
    site.sequencer.stop()
    eventually(lambda: "Leading" in site.logged(flawed))
    site.sequencer.start()

    order = site.place(sale, "42", "b-0").json()

    assert order["status"] == "confirmed"
    assert flawed.popen.wait(60) == -signal.SIGKILL
    site.assert_decided_in_turn(sale, [order["id"], *site.accept(sale, [1])], winners=2)


def test_15_crashes_in_a_row_lose_no_order_and_keep_their_turns(site):
    sale = site.open_sale(units=10)
    site.sequencer.stop()
    ids, epoch = site.accept(sale, range(30)), site.epoch()

    site.start_flawed_sequencer("dies_15_times").popen.wait(200)

    assert site.epoch() == epoch + 15
    assert site.read(ids[0], wait=0)["status"] == "pending"
    site.sequencer.start()
    site.assert_decided_in_turn(sale, ids, winners=10)
    assert site.metrics()["parked_commands"] == 0


def test_a_standby_takes_over_from_a_leader_killed_with_a_batch_in_hand(site):
    sale, standby = site.open_sale(units=10), site.start_standby()

    with site.commits_stalled() as wait_until_stuck:
        ids = site.accept(sale, range(20))
        wait_until_stuck()
        site.sequencer.kill()
    ids += site.accept(sale, range(20, 30))

    site.assert_decided_in_turn(sale, ids, winners=10)
    assert site.leader_pid() == standby.popen.pid


def test_a_leader_frozen_in_a_transaction_is_replaced_and_wakes_as_a_standby(site):
    sale, standby = site.open_sale(units=10), site.start_standby()

    with site.commits_stalled() as wait_until_stuck:
        ids = site.accept(sale, range(5))
        wait_until_stuck()
        site.sequencer.freeze()
    ids += site.accept(sale, range(5, 20))
    site.assert_decided_in_turn(sale, ids, winners=10)
    site.sequencer.thaw()
    eventually(lambda: "Standing by" in site.logged(site.sequencer))

    assert site.leader_pid() == standby.popen.pid
    standby.stop()
    site.assert_decided_in_turn(sale, ids + site.accept(sale, [20]), winners=10)


def test_two_sequencers_that_load_slowly_do_not_end_each_other_for_ever(site):
    sale = site.open_sale(units=1)
    slow = [site.start_flawed_sequencer("loads_slowly") for _ in range(2)]
    eventually(lambda: all("Standing by" in site.logged(each) for each in slow))

    site.sequencer.stop()

    site.assert_decided_in_turn(sale, site.accept(sale, range(2)), winners=1)
    assert any("ending it" in site.logged(each) for each in slow)


def test_a_commit_that_outlasts_the_heartbeat_costs_no_connection(site):
    sale, epoch = site.open_sale(units=10), site.epoch()

    with site.commits_stalled() as wait_until_stuck:
        ids = site.accept(sale, range(10))
        wait_until_stuck()
        time.sleep(PAST_BROKER_TTL_SECONDS)
    ids += site.accept(sale, range(10, 20))

    site.assert_decided_in_turn(sale, ids, winners=10)
    assert site.epoch() == epoch
    assert "broker" not in site.logged(site.sequencer)


def test_the_first_order_after_a_long_silence_succeeds(site):
    sale = site.open_sale(units=1)

    time.sleep(PAST_BROKER_TTL_SECONDS)
    assert "broker" not in site.logged(site.sequencer)
    site.query(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )

    assert site.place(sale, "42", "a").json()["status"] == "confirmed"
    assert site.stock(sale)["42"]["sold"] == 1
    assert "broker" not in site.logged(site.webs[0])
    # It has led anew with a new consumer, which the broker may refuse until the old one has gone.
    assert "broker (for sending)" not in site.logged(site.sequencer)


def test_sigterm_lets_the_sequencer_and_a_worker_finish_what_they_have_in_hand(site):
    sale, [web] = site.open_sale(units=1), site.webs

    with ThreadPoolExecutor() as pool:
        with site.commits_stalled() as wait_until_stuck:
            waiting = pool.submit(site.place, sale, "42", "a")
            wait_until_stuck()
            for process in (site.sequencer, web):
                process.popen.terminate()
            eventually(lambda: not web.is_ready())
        assert waiting.result().json()["status"] == "confirmed"

    assert site.sequencer.popen.wait(60) == 0
    assert web.popen.wait(60) in (0, -signal.SIGTERM)  # uvicorn raises it again when it is done
    assert site.leader_pid() is None
    assert "Traceback" not in site.logged(site.sequencer) + site.logged(web)
