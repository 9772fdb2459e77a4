import time
from datetime import timedelta
from decimal import Decimal
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

STOCK = "sku,name,size,quantity,price\nS,Parka,Small,5,120\nM,Parka,Medium,7,125\n"


@pytest.fixture
def load(sale, writer, tmp_path, monkeypatch):
    """Runs the command. The sequencer takes a step whenever the command waits for it."""
    stepping = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: writer.sequencer.step(0))
    monkeypatch.setattr("inventory.changes.time", stepping)
    # It does not beat while a file is read, however long that takes.
    monkeypatch.setattr("flashsale.db.heartbeat.MAX_SILENCE", timedelta(days=1))

    def run(content, *options):
        (path := tmp_path / "stock.csv").write_text(content)
        call_command("load_stock", path, "--sale", sale.slug, *options, stdout=(out := StringIO()))
        return out.getvalue()

    writer.settle()
    return run


def stored(sale):
    rows = sale.variants.values_list("sku", "product__name", "label", "price", "stock__total")
    return {sku: tuple(rest) for sku, *rest in rows}


def test_loading_a_file_twice_changes_nothing(sale, load):
    assert "2 new, 0 changed, 0 unchanged, 0 skipped; 12 units" in load(STOCK)
    assert "nothing to change" in load(STOCK)

    assert stored(sale) == {"S": ("Parka", "Small", 120, 5), "M": ("Parka", "Medium", 125, 7)}
    assert sale.stock_changes.get().note == "stock.csv"


def test_add_adds(sale, load):
    load(STOCK)
    load("sku,qty\nS,3\n", "--add")

    assert stored(sale)["S"][3] == 8


def test_a_dry_run_shows_the_change_and_makes_none(sale, load):
    load(STOCK)

    assert "S | Parka | Small | 120.00 | 5 → 9" in load("sku,qty\nS,9\n", "--dry-run")
    assert stored(sale)["S"][3] == 5


def test_one_bad_row_keeps_the_good_ones_out(sale, load):
    with pytest.raises(CommandError, match=r"(?s)Row 3.*abc.*Row 4.*-1.*Row 5.*10\.55"):
        load("sku,quantity\nA,5\nB,abc\nC,-1\nD,10.55\n")

    assert not sale.stock_changes.exists()


def test_blank_is_not_zero_and_absent_columns_change_nothing(sale, load):
    load(STOCK)
    load("sku,quantity\nS,0\nM,\n")

    assert stored(sale) == {"S": ("Parka", "Small", 120, 0), "M": ("Parka", "Medium", 125, 7)}


def test_a_quantity_is_the_total_and_cannot_go_below_what_is_sold(sale, load, writer):
    load(STOCK)
    writer.advance(60)
    for buyer in "abc":
        writer.place(sale, "S", buyer)

    with pytest.raises(CommandError, match=r"Row 2, column “qty”.*3 are already held or sold"):
        load("sku,qty\nS,2\n")
    load("sku,qty\nS,4\n")
    assert writer.counts(sale, "S") == (1, 0, 3)


def test_a_question_is_put_as_the_options_that_answer_it(sale, load):
    content = "sku,Qty,Stock level,price\nA,1,2,3.50\n"

    with pytest.raises(CommandError, match="--column quantity='Stock level'"):
        load(content)
    load(content, "--column", "quantity=Stock level")
    assert stored(sale) == {"A": ("A", "", Decimal("3.50"), 2)}


def test_files_that_wait_for_a_sequencer_apply_in_their_order(sale, load, writer):
    load(STOCK)
    writer.sequencer.resign()

    assert "is queued" in load("sku,qty\nS,50\n")
    assert "is queued" in load("sku,qty\nS,5\n")  # what is stored now, but not what will be
    writer.settle()
    assert stored(sale)["S"][3] == 5


def test_a_large_file_reports_its_progress(load):
    rows = "".join(f"{number},1\n" for number in range(2001))

    assert "2,000 of 2,001 applied" in load(f"sku,qty\n{rows}")


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("sku,qty\nX,1\n", "without a price, which are not for sale until they have one: 1."),
        ("sku,price\nS,0\n", "which are given away: 1."),
        ("sku,name\nS,Coat\n", "move to another product"),
        ("sku,qty\ns,1\n", "s becomes a new variant, though the sale already has S."),
    ],
)
def test_what_may_surprise_the_merchant_is_said(load, content, note):
    load(STOCK)

    assert note in load(content, "--dry-run")


def test_a_missing_file_or_sale_is_named(sale, tmp_path):
    with pytest.raises(CommandError, match=r"gone\.csv: No such file"):
        call_command("load_stock", tmp_path / "gone.csv", "--sale", sale.slug)
    with pytest.raises(CommandError, match="no sale 'other'"):
        call_command("load_stock", tmp_path / "gone.csv", "--sale", "other")
