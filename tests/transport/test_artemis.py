"""The traps in Artemis and stomp.py, sprung on a real broker."""

import logging
import os
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import pytest
import stomp
from django.core.exceptions import ImproperlyConfigured

from orders.transport import Unavailable
from orders.transport.artemis import SEND_COMMANDS, TAKE_RESULTS, ArtemisTransport
from orders.transport.connection import Connection, parse_brokers
from tests.faults.relay import Relay
from tests.support.services import Artemis, eventually, free_port
from tests.transport.frames import EVERYTHING, bodies, drain, listening, numbered, store, take


class SlowListener:
    """Keeps stomp.py's thread from reading, from the first frame until it is released."""

    def __init__(self):
        self.heard = []
        self.released = threading.Event()

    def hear(self, body):
        self.heard.append(body)
        self.released.wait(60)

    def on_message(self, frame):
        self.hear(frame.body)


@contextmanager
def own_broker(directory, **environment):
    broker = Artemis(directory, **environment)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


def logged(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "flashsale"]


def test_the_frame_that_stomp_py_drops_behind_two_heartbeats_reaches_us(
    artemis, brokered_transport
):
    control, ours = SlowListener(), SlowListener()
    [broker] = parse_brokers(artemis.url)
    plain = stomp.Connection12(
        [(broker.host, broker.port)],
        heartbeats=(0, 500),
        heart_beat_receive_scale=1000,
        auto_decode=False,
    )
    plain.set_listener("control", control)
    plain.set_listener("subscribed", subscribed := stomp.listener.WaitingListener("subscribed"))
    plain.connect(broker.user, broker.password, wait=True)
    plain.send_frame("SUBSCRIBE", {"id": "1", "receipt": "subscribed", **TAKE_RESULTS})
    subscribed.wait_on_receipt()
    # A bare connection, since the receipt of a client's probe could come between two beats.
    connection = Connection(broker, lambda _, frame: ours.on_message(frame))
    connection.open()
    connection.ask("SUBSCRIBE", {"id": "1", **TAKE_RESULTS})

    def unread():
        return plain.transport.socket.recv(4096, socket.MSG_PEEK)

    brokered_transport.publish(b"1")
    eventually(lambda: control.heard and ours.heard and unread().startswith(b"\n\n"))
    brokered_transport.publish(b"2")
    eventually(lambda: b"2\x00" in unread())
    control.released.set()
    ours.released.set()
    brokered_transport.publish(b"3")
    eventually(lambda: b"3" in control.heard and b"3" in ours.heard)
    plain.disconnect()
    connection.abort()

    assert control.heard == [b"1", b"3"]
    assert ours.heard == [b"1", b"2", b"3"]


def test_the_broker_agrees_to_send_us_no_heartbeats(artemis):
    agreed = []

    class Spy(Connection):
        def on_connected(self, frame):
            agreed.append(frame.headers["heart-beat"])
            super().on_connected(frame)

    connection = Spy(parse_brokers(artemis.url)[0], print)
    connection.open()
    connection.abort()

    assert agreed == ["0,3000"]


@pytest.mark.parametrize(
    "mistake", [{"destination": "flashsale.comands"}, {"destination-type": "MULTICAST"}]
)
def test_a_frame_that_would_reach_no_queue_gets_no_receipt(artemis, brokered_transport, mistake):
    connection = Connection(parse_brokers(artemis.url)[0], print)
    connection.open()

    with pytest.raises(Unavailable):
        connection.ask("SEND", SEND_COMMANDS | mistake)

    connection.abort()
    assert drain(brokered_transport) == []


def test_a_second_consumer_gets_nothing_until_the_first_has_gone(brokered_transport, caplog):
    store(brokered_transport, numbered(2))
    with closing(brokered_transport.consume()) as first:
        take(first, 2)
        second = brokered_transport.consume()
        eventually(lambda: logged(caplog))
        store(brokered_transport, [b"later"])
        take(first, 1)
        assert second.take(EVERYTHING, 0) == []

    with closing(second):
        assert bodies(take(second, 3)) == [*numbered(2), b"later"]


def test_a_consumer_that_takes_nothing_makes_way_for_another(
    closed_later, brokered_transport, monkeypatch
):
    store(brokered_transport, [b"first"])
    hung = closed_later(brokered_transport.consume())
    take(hung, 1)
    monkeypatch.setattr("orders.transport.artemis.STALLED_SECONDS", 0)
    hung.take(EVERYTHING, 0)
    monkeypatch.undo()

    with closing(brokered_transport.consume()) as successor:
        assert bodies(take(successor, 1)) == [b"first"]
    assert bodies(take(hung, 1)) == [b"first"]  # it subscribes again once it has woken
    hung.close()


def test_a_listener_that_stops_reading_does_not_hold_up_commands(brokered_transport):
    stuck = SlowListener()
    listening(brokered_transport, stuck.hear)

    for body in numbered(100):
        brokered_transport.publish(b"." * 1_000_000)  # in all, more than the address may hold
        store(brokered_transport, [body])

    stuck.released.set()
    assert drain(brokered_transport) == numbered(100)


def test_the_broker_listens_on_one_loopback_port_only(artemis):
    sockets = [each for process in artemis.family() for each in process.net_connections()]
    bound = {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}

    assert {(ip.removeprefix("::ffff:"), port) for ip, port in bound} == {
        ("127.0.0.1", artemis.port)
    }


def test_a_wrong_password_is_refused_and_kept_out_of_the_log(artemis, closed_later, caplog):
    url = artemis.url.replace(urlsplit(artemis.url).password, "not-the-password")
    transport = closed_later(ArtemisTransport(url))

    assert isinstance(transport.send(b"x").exception(30), Unavailable)
    [line] = eventually(lambda: logged(caplog))
    assert "refuses the login in BROKER_URL" in line
    assert "not-the-password" not in line


@pytest.mark.parametrize("url", ["amqp://a:secret@127.0.0.1", "stomp://a:secret@127.0.0.1:x", ","])
def test_a_bad_broker_url_is_named_without_its_password(url):
    with pytest.raises(ImproperlyConfigured, match="BROKER_URL") as refusal:
        parse_brokers(url)

    assert "secret" not in str(refusal.value)


def test_a_frozen_broker_is_given_up_on_and_then_used_again(artemis, brokered_transport, caplog):
    caplog.set_level(logging.INFO)
    artemis.freeze()
    try:
        # More than the socket's buffers hold, so that a write blocks.
        receipts = [brokered_transport.send(b"." * 100_000) for _ in range(60)]
        assert all(isinstance(receipt.exception(30), Unavailable) for receipt in receipts)
        assert not brokered_transport.is_ready()
        assert brokered_transport.send(b"refused at once").done()
    finally:
        artemis.thaw()

    eventually(brokered_transport.is_ready)
    store(brokered_transport, [b"after"])
    assert b"after" in drain(brokered_transport)
    assert ["is available again" in line for line in logged(caplog)] == [False, True]


def test_a_backup_on_the_same_store_carries_on_after_a_kill(
    services_installed, tmp_path, closed_later
):
    with own_broker(tmp_path) as broker:
        backup_port = free_port()
        backup_url = broker.url.replace(f":{broker.port}", f":{backup_port}")
        transport = closed_later(ArtemisTransport(f"{backup_url}, {broker.url}"))
        heard = []
        listening(transport, heard.append)
        inbox = closed_later(transport.consume())
        store(transport, numbered(5))
        in_hand = take(inbox, 5)

        broker.kill()
        eventually(lambda: not transport.is_ready())
        assert isinstance(transport.send(b"refused").exception(30), Unavailable)
        broker.port, broker.command[-1] = backup_port, str(backup_port)
        broker.start()

        assert bodies(take(inbox, 5)) == numbered(5)
        inbox.acknowledge(in_hand)  # it is for a connection that is gone, so it must do nothing
        inbox.close()
        assert drain(transport) == numbered(5)
        eventually(lambda: transport.publish(b"again") or heard)


def test_a_primary_that_was_lost_gets_no_frame_until_it_would_know_of_a_successor(
    artemis, closed_later, monkeypatch
):
    monkeypatch.setattr("orders.transport.client.PROBATION_SECONDS", 3600)
    relay = closed_later(Relay(artemis.port))
    backup = f"stomp://127.0.0.1:{free_port()}"
    transport = closed_later(ArtemisTransport(f"{relay.in_place_of_target(artemis.url)},{backup}"))
    eventually(transport.is_ready)

    relay.swallow_open_connections()
    eventually(lambda: not transport.is_ready())
    eventually(lambda: relay.connections > 1 and transport.is_reachable())

    assert isinstance(transport.send(b"too soon").exception(30), Unavailable)
    assert not transport.is_ready()


@pytest.mark.slow
def test_an_instance_of_a_version_that_is_gone_starts_with_its_frames(
    services_installed, tmp_path, closed_later
):
    with own_broker(tmp_path) as broker:
        transport = closed_later(ArtemisTransport(broker.url))
        eventually(transport.is_ready)
        store(transport, numbered(3))
        broker.stop()
        for profile in (tmp_path / "artemis/etc").glob("*.profile"):
            profile.write_text(profile.read_text().replace("/apache-artemis-", "/removed-"))

        broker.start()

        assert drain(transport) == numbered(3)


def test_a_broker_with_a_full_disk_refuses_new_frames_and_still_hands_out_the_old(
    services_installed, tmp_path, closed_later, caplog
):
    caplog.set_level(logging.INFO)
    with own_broker(tmp_path) as broker:
        with closing(ArtemisTransport(broker.url)) as transport:
            eventually(transport.is_ready)
            store(transport, numbered(5))
        broker.kill()
        broker.options["env"]["MIN_DISK_FREE"] = str(2**60)
        broker.start()
        eventually(lambda: "start blocking producers" in broker.output())
        transport = closed_later(ArtemisTransport(broker.url))

        assert isinstance(transport.send(b"refused").exception(30), Unavailable)
        assert bodies(take(closed_later(transport.consume()), 5)) == numbered(5)
        assert not transport.is_ready()
        assert not [line for line in logged(caplog) if "available again" in line]


@pytest.fixture(scope="module")
def tls(services_installed, tmp_path_factory):
    """A broker whose certificate is its own authority, and is for 127.0.0.1 alone."""
    directory = tmp_path_factory.mktemp("tls")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -days 2 "
        "-subj /CN=broker -addext subjectAltName=IP:127.0.0.1",
        "pkcs12 -export -inkey key.pem -in certificate.pem -out store.p12 -passout pass:unused",
    ):
        subprocess.run(["openssl", *command.split()], cwd=directory, check=True)
    options = f"sslEnabled=true;keyStorePath={directory}/store.p12;keyStorePassword=unused"
    with own_broker(directory, STOMP_OPTIONS=options) as broker:
        broker.url = broker.url.replace("stomp:", "stomp+ssl:")
        broker.certificate = str(directory / "certificate.pem")
        # A cold JVM's first handshake can outlast the client's patience.
        with (
            patch.dict(os.environ, SSL_CERT_FILE=broker.certificate),
            closing(ArtemisTransport(broker.url)) as transport,
        ):
            eventually(transport.is_ready)
        yield broker


@pytest.mark.parametrize(
    ("trusted", "host", "cause"),
    [(False, "127.0.0.1", "self-signed"), (True, "localhost", "Hostname mismatch")],
)
def test_tls_checks_the_certificate_and_says_what_is_wrong(
    tls, monkeypatch, closed_later, caplog, trusted, host, cause
):
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", tls.certificate)
    transport = closed_later(ArtemisTransport(tls.url.replace("127.0.0.1", host)))

    assert isinstance(transport.send(b"x").exception(30), Unavailable)
    assert cause in eventually(lambda: logged(caplog))[0]


def test_tls_carries_large_frames_both_ways_at_once(tls, monkeypatch, closed_later):
    monkeypatch.setenv("SSL_CERT_FILE", tls.certificate)
    transport = closed_later(ArtemisTransport(tls.url))
    frames = numbered(100, size=90_000)

    for body in frames:
        transport.send(body)

    assert drain(transport) == frames


def test_tls_notices_a_close_without_writing_and_leaves_no_thread(tls, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", tls.certificate)
    monkeypatch.setattr("orders.transport.stomp_socket.HEARTBEATS_MILLISECONDS", (0, 0))
    before = set(threading.enumerate())
    connection = Connection(parse_brokers(tls.url)[0], print)
    connection.open()
    its_threads = set(threading.enumerate()) - before

    connection.transmit("DISCONNECT", {})

    eventually(lambda: connection.ended)
    eventually(lambda: not any(thread.is_alive() for thread in its_threads))
