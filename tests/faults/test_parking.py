"""What cannot be read or stored is set aside, and everything else goes on."""

from datetime import UTC, datetime
from io import StringIO

import msgspec
import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection

from inventory.changes import request_change
from inventory.lines import Line
from orders.messages import encode, encode_frame
from orders.signals import erasing_buyer
from sequencer.models import ParkedCommand
from sequencer.parking import Replayer
from sequencer.store.restocking import Restock
from tests.support.services import eventually
from tests.support.tampering import refusing

# As a worker wrote it. Frames outlive upgrades, so these bytes must always be readable.
VERSION_1_FRAME = (
    b'{"version":1,"commands":['
    b'["place","0123456789abcdef0123456789abcdef",1001,"shop:a",2,false,"2026-03-01T10:00:00Z"],'
    b'["amend","fedcba9876543210fedcba9876543210","0123456789abcdef0123456789abcdef","confirm",'
    b'"2026-03-01T10:00:01Z","API key shop",false,"payment-1",null],'
    b'["tick","2026-03-01T10:00:02Z"]'
    b'],"sender":"5f1d3c9a7b2e4d60","sent":2}'
)


def parked(*arguments):
    call_command("parked", *map(str, arguments), stdout=(output := StringIO()))
    return output.getvalue()


def replay(writer):
    replayer = Replayer(writer.transport)
    for _ in range(10):
        replayer.step()
        writer.settle()


def remove_variant(sku):
    with connection.cursor() as cursor:
        chosen = "(SELECT id FROM inventory_variant WHERE sku = %s)"
        for table in ("inventory_stock", "inventory_ledgerentry"):
            cursor.execute(f"DELETE FROM {table} WHERE variant_id = {chosen}", [sku])
        cursor.execute("DELETE FROM inventory_variant WHERE sku = %s", [sku])


def refuse_orders_of(*buyers):
    names = ", ".join(f"'shop:{buyer}'" for buyer in buyers)
    return refusing("INSERT ON orders_order", f"NEW.buyer IN ({names})")


def test_a_frame_of_version_1_is_read(writer):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE sqlite_sequence SET seq = 1000 WHERE name = 'inventory_variant'")
    writer.now = datetime(2026, 3, 1, 10, tzinfo=UTC)
    sale = writer.create_sale({"42": 5}, hold_seconds=60, limit_per_buyer=2)

    writer.transport.send(VERSION_1_FRAME)
    writer.advance(3)

    order = writer.read(sale.orders.get())
    assert (order.buyer, order.quantity, order.status) == ("a", 2, "confirmed")
    assert order.payments[0].reference == "payment-1"
    assert not ParkedCommand.objects.exists()


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff\x00\x1b[2J", b"[" * 100_000, b'{"version":3,"commands":[]}', b'{"version":1}'],
    ids=["empty", "binary", "deep", "a later version", "incomplete"],
)
def test_an_unreadable_frame_is_parked_once_logged_and_acknowledged(
    transactional_db, writer, caplog, body
):
    sale = writer.create_sale({"42": 1})
    receipts = [writer.transport.send(body) for _ in range(2)]

    assert writer.place(sale, "42", "a").status == "confirmed"
    assert all(receipt.done() for receipt in receipts)
    assert bytes(ParkedCommand.objects.get().body) == body
    assert "Parked 1 frame" in caplog.text
    assert parked("list").replace("\t", "").removesuffix("\n").isprintable()


@pytest.mark.parametrize(
    "flaw",
    [{"quantity": 0}, {"variant_id": 10**6}, {"variant_id": 2**64}],
    ids=str,
)
def test_a_bad_command_is_parked_and_its_neighbours_keep_their_turns(writer, flaw):
    sale = writer.create_sale({"42": 3})
    good = [writer.placing(sale, "42", buyer) for buyer in "abcd"]
    bad = msgspec.structs.replace(writer.placing(sale, "42", "e"), **flaw)

    writer.send(*good[:2], bad, *good[2:])
    writer.settle()

    assert [writer.read(order).position for order in good] == [1, 2, 3, 4]
    assert writer.counts(sale, "42") == (0, 0, 3)
    assert bytes(ParkedCommand.objects.get().body) == encode(bad)


@pytest.mark.parametrize("earlier_orders", [0, 1, 2], ids=["unsold", "held", "waited for"])
def test_a_variant_removed_by_hand_stops_nothing_else(writer, earlier_orders):
    sale = writer.create_sale({"gone": 1, "42": 5}, hold_seconds=60, limit_per_buyer=None)
    for number in range(earlier_orders):
        writer.place(sale, "gone", f"early-{number}", waitlist=True)
    other = writer.place(sale, "42", "a")
    orphan = writer.placing(sale, "gone", "b")

    remove_variant("gone")
    writer.restart()
    writer.send(orphan)

    assert writer.place(sale, "42", "c").status == "held"
    assert bytes(ParkedCommand.objects.get().body) == encode(orphan)
    writer.advance(61)
    assert writer.read(other).status == "expired"


def test_nobody_wins_a_variant_that_was_removed_while_it_was_in_memory(writer):
    sale = writer.create_sale({"gone": 5})
    writer.place(sale, "gone", "a")
    orphan = writer.placing(sale, "gone", "b")

    remove_variant("gone")
    writer.send(orphan)
    writer.settle()

    assert bytes(ParkedCommand.objects.get().body) == encode(orphan)


def test_a_rush_on_a_removed_variant_is_parked_in_a_few_queries(
    writer, django_assert_max_num_queries
):
    sale = writer.create_sale({"gone": 1, "42": 100})
    orders = [writer.placing(sale, ("gone", "42")[n % 2], f"b-{n}") for n in range(200)]
    remove_variant("gone")
    writer.send(*orders)

    with django_assert_max_num_queries(100):
        writer.settle()

    assert (ParkedCommand.objects.count(), writer.counts(sale, "42")) == (100, (0, 0, 100))


@pytest.mark.parametrize("error", [IntegrityError, KeyError, ZeroDivisionError])
def test_a_chore_that_fails_is_put_off_and_orders_go_on(writer, monkeypatch, caplog, error):
    def fail(restock):
        raise error("for the test")

    sale = writer.create_sale({"42": 1})
    with monkeypatch.context() as patch:
        patch.setattr(Restock, "take_turn", fail)
        request_change(sale, [Line("42", 3)], by="tests")
        assert writer.place(sale, "42", "a").status == "confirmed"

    assert caplog.text.count("Putting off the stock change") == 1
    writer.restart()
    writer.settle()
    assert writer.counts(sale, "42") == (2, 0, 1)


def test_a_replayed_command_is_decided_or_else_parked_again(writer):
    sale = writer.create_sale({"42": 5})
    orders = [writer.placing(sale, "42", buyer) for buyer in "ab"]
    writer.transport.send(b"not a frame")
    writer.send(*orders)
    with refuse_orders_of("a", "b"):
        writer.settle()
    assert len(parked("list").splitlines()) == 3

    assert parked("replay", "--all").startswith("3 ")
    with refuse_orders_of("b"):
        replay(writer)

    assert writer.read(orders[0]).status == "confirmed"
    left = [(bytes(each.body), each.replaying) for each in ParkedCommand.objects.order_by("pk")]
    assert left == [(b"not a frame", False), (encode(orders[1]), False)]


def test_a_frame_that_a_later_release_can_read_is_replayed_whole(writer):
    sale = writer.create_sale({"42": 5})
    frame = encode_frame([encode(writer.placing(sale, "42", buyer)) for buyer in "ab"])
    ParkedCommand.objects.create(body=frame, is_frame=True, replaying=True)

    replay(writer)

    assert writer.counts(sale, "42") == (3, 0, 2)
    assert not ParkedCommand.objects.exists()


def test_only_what_is_named_is_discarded(writer):
    for body in (b"first", b"second"):
        writer.transport.send(body)
    writer.settle()
    first, second = ParkedCommand.objects.order_by("pk").values_list("pk", flat=True)

    for mistake in ([], [first, 10**30], [first, "--all"]):
        with pytest.raises(CommandError):
            parked("discard", *mistake)
    assert parked("discard", first) == "1 discarded.\n"

    assert [line.split("\t")[-1] for line in parked("list").splitlines()] == ["second"]
    assert parked("show", second).endswith("\tsecond\n")


def test_erasing_a_buyer_discards_their_parked_orders_alone(writer):
    sale = writer.create_sale({"42": 5})
    writer.send(writer.placing(sale, "42", "a"), other := writer.placing(sale, "42", "ab"))
    with refuse_orders_of("a", "ab"):
        writer.settle()

    erasing_buyer.send(None, buyer="shop:a", order_ids=[])

    assert bytes(ParkedCommand.objects.get().body) == encode(other)


def test_on_postgresql_an_order_is_parked_and_replayed_once_its_cause_is_gone(site):
    sale = site.open_sale(units=5)
    site.query(
        "ALTER TABLE orders_order ADD CONSTRAINT fussy CHECK (buyer <> 'shop:b-1') NOT VALID"
    )
    try:
        with site.transport() as transport:
            transport.send(b"\x00\xff").result(30)
        first, refused, last = site.accept(sale, range(3))
        site.assert_decided_in_turn(sale, [first, last], winners=2)
    finally:
        site.query("ALTER TABLE orders_order DROP CONSTRAINT fussy")
    assert site.read(refused, wait=0)["status"] == "pending"
    assert site.metrics()["parked_commands"] == 2
    assert "fussy" in site.logged(site.sequencer)

    site.manage("parked", "replay", "--all")

    site.assert_decided_in_turn(sale, [first, last, refused], winners=3)
    eventually(lambda: site.query("SELECT replaying FROM sequencer_parkedcommand") == [(False,)])
    site.query("DELETE FROM sequencer_parkedcommand")
