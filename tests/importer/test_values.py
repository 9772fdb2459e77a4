import pytest

from inventory.importer.choices import UnreadableFile


def test_every_bad_quantity_is_named_by_row_column_and_value(plan):
    made = plan("sku,Stock\nA,5\nB,abc\nC,-1\nD,10.55\n")

    assert not made.is_sound
    assert [str(fault) for fault in made.faults] == [
        "Row 3, column “Stock”, value “abc”: It is not a number.",
        "Row 4, column “Stock”, value “-1”: A quantity cannot be negative.",
        "Row 5, column “Stock”, value “10.55”: A quantity is a whole number.",
    ]


def test_leading_zeros_are_part_of_a_sku(read):
    assert read("\ufeffsku;qty;price\n0017;1;4,20\n17;2;4,20\n") == {
        "0017": ("0017", "", "4.20", 1),
        "17": ("17", "", "4.20", 2),
    }


@pytest.mark.parametrize(
    ("currency", "text", "price"),
    [
        ("EUR", "1.234,50 €", "1234.50"),
        ("EUR", "€1,234.5", "1234.50"),
        ("EUR", "EUR 1\N{NO-BREAK SPACE}234,50", "1234.50"),
        ("EUR", "19.9000", "19.90"),
        ("CHF", "CHF 1'234.50", "1234.50"),
        ("EUR", "19,-", "19.00"),
        ("EUR", "1.200,\N{EN DASH} €", "1200.00"),
        ("CAD", "$5", "5.00"),
        ("USD", "US$ 5", "5.00"),
        ("DKK", "kr.500", "500.00"),
        ("PLN", "4,20 zł", "4.20"),
        ("JPY", "¥1,234,567", "1234567"),
    ],
)
def test_prices_are_read_as_people_write_them(sale, read, currency, text, price):
    sale.currency = currency

    assert read(f"sku;price\nA;{text}\n")["A"][2] == price


@pytest.mark.parametrize(
    "text", ["$5", "5 USD", "-5", "(5)", "4.2050", "1,23,4", "12 34", "NaN", "1e99", "5-6", "50%"]
)
def test_what_is_no_price_in_the_sales_currency_is_refused(plan, text):
    assert [fault[:3] for fault in plan(f"sku;price\nA;{text}\n").faults] == [(2, "price", text)]


def test_a_number_that_could_be_read_two_ways_is_asked_about(asked, read):
    content = "sku;qty;price\nA;1;1.500\n"

    assert asked(content) == {"decimal": ["point", "comma"]}
    assert read(content, decimal="point")["A"][2] == "1.50"
    assert read(content, decimal="comma")["A"][2] == "1500.00"


def test_other_numbers_in_the_file_settle_what_a_point_means(read):
    assert read("sku;qty;price\nA;1.000;4,20\n")["A"][3] == 1000
    assert read("sku;qty;price\nA;1.000;4.20\nB;0.000;4.20\n")["A"][3] == 1


@pytest.mark.parametrize("amounts", ['"+1,000",5', '"1,000","19,90"'])
def test_a_thousand_is_not_taken_for_one(asked, read, amounts):
    content = f"sku,qty,price\nA,{amounts}\n"

    assert asked(content, add=True) == {"decimal": ["point", "comma"]}
    assert read(content, add=True, decimal="point")["A"][3] == 1000


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("sku,qty,price\nA,5,4,20\n", "more cells than the header"),
        ("sku,qty,price,\nA,5,19,90\n", "comma not in quotes"),
        ("sku,name,qty\nA,Cap,5\nTotal,1 item,6\n", "does not add up"),
        ("sku,name,qty\nA,Cap,5\n,,6\n", "A SKU is needed"),
        ("sku,name,size,qty\nA,Cap,S,5\n,,M,5\n", "A SKU is needed"),
        ("sku,qty\n4.00638E+12,5\n", "rounded this SKU"),
        ("sku,name,qty\n,Cap,5\n", "A SKU is needed"),
        (f"sku,qty\n{'A' * 129},5\n", "At most 128 characters"),
        ("sku,price,currency\nA,5,USD\n", "The sale is in EUR"),
        ("sku,qty\nA,1000000001\n", "at most 1,000,000,000"),
        ("sku,price\nA,5\nA,6\n", "Row 2 has the same SKU"),
    ],
)
def test_a_row_that_would_be_misread_is_refused(plan, content, reason):
    [fault] = plan(content).faults

    assert reason in fault.reason


def test_a_repeated_sku_is_asked_about(asked, read):
    content = "sku,qty\nA,2\nA,3\n"

    assert asked(content) == {"repeats": ["sum", "last"]}
    assert read(content, repeats="sum")["A"][3] == 5
    assert read(content, repeats="last")["A"][3] == 3


@pytest.mark.parametrize(
    ("content", "questions"),
    [
        ("sku,Quantity,Stock\nA,1,2\n", {"quantity": ["Quantity", "Stock", ""]}),
        ("sku,qty,qty\nA,1,2\n", {"quantity": ["qty", "qty (#3)", ""]}),
        ("sku,price,Qty Berlin,Min qty\nA,1,2,3\n", {"quantity": ["Qty Berlin", ""]}),
        ("sku,How many\nA,1\n", {"quantity": ["How many", ""]}),
        ("sku,qty,Price USD\nA,1,2\n", {"price": ["Price USD", ""]}),
        ("sku,qty,Price ($)\nA,1,2\n", {"price": ["Price ($)", ""]}),
        ("sku,qty,Price (cents)\nA,1,1990\n", {"price": ["Price (cents)", ""]}),
        ("sku,price,Menge (reserviert)\nA,1,2\n", {"quantity": ["Menge (reserviert)", ""]}),
        ("Artikel;Bezeichnung;Menge\nA-1;Hut;1\n", {"sku": ["Artikel", ""]}),
        ("Style #,Name,Qty\nA-1,Cap,1\n", {"sku": ["Style #", ""]}),
        ("Thing,qty\nA,1\n", {"sku": ["Thing", "qty"]}),
        ("EAN,name,qty\n4006381333931,Pen,1\n", {"sku": ["EAN", ""]}),
    ],
)
def test_a_column_that_is_in_doubt_is_asked_about(asked, content, questions):
    assert asked(content) == questions


def test_the_merchants_choice_of_column_wins(read, plan):
    content = "sku,Available,On hand,price\nA,1,2,3\n"

    assert read(content)["A"] == ("A", "", "3.00", 1)
    assert read(content, columns={"quantity": "on hand", "price": ""})["A"] == ("A", "", None, 2)
    with pytest.raises(UnreadableFile, match="The columns are: sku, Available"):
        plan(content, columns={"quantity": "Loader"})


def test_a_list_without_skus_gets_them_from_names_and_sizes(read):
    assert read("Product,Size,Qty\nTrail Shoe,10.5,1\nTrail Shoe,105,2\n") == {
        "trail-shoe-10.5": ("Trail Shoe", "10.5", None, 1),
        "trail-shoe-105": ("Trail Shoe", "105", None, 2),
    }


def test_a_description_names_the_product_only_if_it_is_brief(read):
    assert read("sku,description,qty\nA,Wool cap,1\n")["A"][0] == "Wool cap"
    assert read("sku,description,qty\nA,<p>Warm.</p>,1\n")["A"][0] == "A"


@pytest.mark.parametrize(
    ("headers", "role", "taken"),
    [
        ("SKU,On hand,Qty (reserved)", "quantity", "On hand"),
        ("SKU,Qty (pcs),On hand", "quantity", "Qty (pcs)"),
        ("SKU,Price (wholesale),Unit price", "price", "Unit price"),
        ("SKU,Price (excl. VAT),Price (incl. VAT)", "price", "Price (incl. VAT)"),
        ("SKU,Name (English),Qty", "name", "Name (English)"),
        ("SKU,Price,List price EUR", "price", "Price"),
        ("SKU,Price tax excl (EUR),Price tax incl", "price", "Price tax incl"),
        ("SKU,Price,Price EUR", "price", "Price EUR"),
        ("Part #,Name,Qty", "sku", "Part #"),
        ("Item#,Description,Qty", "sku", "Item#"),
    ],
)
def test_a_column_is_taken_for_all_that_its_name_says(plan, headers, role, taken):
    made = plan(f"{headers}\nA,10,20\n")

    assert made.is_sound
    assert made.columns.taken_for(role) == [taken]


def test_a_currency_column_may_hold_the_sign(read):
    assert list(read("sku,price,currency\nA,5,€\nB,5,eur\n")) == ["A", "B"]


def test_a_label_keeps_its_colon(read):
    assert read("sku,variant,qty\nA,Scale 1:18,1\n")["A"][1] == "Scale 1:18"


def test_a_long_value_is_not_quoted_whole_for_each_row_that_differs(plan):
    made = plan(f"sku,name\nA,{'x' * 10_000}\nA,Cap\n")

    assert len(made.faults[-1].reason) < 200


@pytest.mark.parametrize("row", ["Total,2 items,5", "Total units,,5", "Total for May,,5", ",,5"])
def test_a_row_of_totals_is_skipped(plan, row):
    made = plan(f"sku,name,qty\nA,Cap,2\nB,Hat,3\n{row}\n")

    assert (made.is_sound, made.units) == (True, 5)
    assert [(skip.row, skip.reason) for skip in made.skipped] == [(4, "It is a row of totals.")]


def test_goods_that_only_sound_like_totals_are_kept(read):
    assert len(read("sku,name,qty\nA,Jaws,5\nTOTAL-1,Total Recall,5\nSUM,Sun hat,10\n")) == 3


@pytest.mark.parametrize("content", ["sku,qty,\nA,5,recount\n", "sku;qty;\nA;5;95\n"])
def test_a_remark_beside_the_table_does_no_harm(read, content):
    assert read(content)["A"][3] == 5


def test_the_preview_says_that_a_blank_name_makes_a_product_of_its_own(plan):
    notes = plan("sku,name,qty\nA,Cap,1\nB,,2\n").remarks.notes

    assert "New variants with a blank name, each a product of its own: 1." in notes
