import pytest

from flashsale.accounts.blocks import block, block_buyers, blocked_buyers, blocks_stamp
from flashsale.accounts.models import ApiKey, Block, Shopper
from flashsale.web.links import url_of
from tests.accounts.browsing import ENTER, Browser
from tests.support.shoppers import new_shopper

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.mark.parametrize(
    ("whom", "caught", "spared"),
    [
        ({"email": "K.im+x@googlemail.com"}, "ki.m@gmail.com", "kim@example.com"),
        ({"email": "Kim@example.com"}, "kim@example.com", "k.im@example.com"),
        ({"domain": "@Büch.example"}, "a@mail.xn--bch-hoa.example", "a@xxn--bch-hoa.example"),
        ({"domain": "gmail.com"}, "a@googlemail.com", "a@notgmail.com"),
    ],
)
def test_a_block_catches_accounts_and_keeps_new_ones_from_being_made(whom, caught, spared):
    buyer, _ = new_shopper(caught), new_shopper(spared)

    block(**whom, by="a test")

    assert blocked_buyers() == {buyer}
    Shopper.objects.all().delete()
    browser = Browser()
    assert browser.post(ENTER, code=browser.ask_for_code(caught)).status_code == 403
    assert not Shopper.objects.exists()
    assert Browser().sign_in(spared).buyer()


def test_the_stamp_follows_every_change_and_a_repeat_is_none():
    stamps = [blocks_stamp()]
    first = block(buyer="shop:1", by="a test")
    stamps.append(blocks_stamp())
    assert block(buyer="shop:1", by="another") == first
    block_buyers(["shop:1", "guest:2"], by="a test")
    stamps.append(blocks_stamp())
    first.delete()
    stamps.append(blocks_stamp())

    assert len(set(stamps)) == 4
    assert blocked_buyers() == {"guest:2"}


@pytest.fixture
def api(client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {ApiKey(name='shop').issue()}"
    return client


def test_the_api_blocks_lists_and_lifts(api):
    account = new_shopper("kim@example.com")
    bodies = [{"buyer": "12", "note": "Bot"}, {"email": "Kim@example.com"}, {"domain": "a.example"}]

    made = [api.post("/api/v1/blocks", body, "application/json").json() for body in bodies]

    assert api.get("/api/v1/blocks").json()["results"] == made
    assert made[0].items() > {"buyer": "12", "buyer_kind": "shop", "by": "API key shop"}.items()
    assert made[1]["email"] == "kim@example.com"
    assert blocked_buyers() == {"shop:12", account}
    assert api.delete(f"/api/v1/blocks/{made[1]['id']}").status_code == 204
    assert blocked_buyers() == {"shop:12"}


@pytest.mark.parametrize(
    "body",
    [{}, {"email": "x"}, {"domain": "com"}, {"buyer": "1", "domain": "a.example"}, {"ip": "1"}],
)
def test_the_api_does_not_guess_whom_to_block(api, body):
    assert api.post("/api/v1/blocks", body, "application/json").status_code == 422


def test_the_admin_tells_the_three_kinds_apart_and_lifts(admin_client):
    for who in ("guest:a", " kim@example.com", "@example.org", "not a domain", "shop:"):
        admin_client.post(url_of(Block, "add"), {"who": who})

    stored = list(Block.objects.order_by("pk").values_list("kind", "value"))
    assert stored == [("buyer", "guest:a"), ("email", "kim@example.com"), ("domain", "example.org")]
    assert "kim@example.com" in admin_client.get(url_of(Block, "changelist")).text

    ids = Block.objects.values_list("pk", flat=True)
    admin_client.post(url_of(Block, "changelist"), {"action": "lift", "_selected_action": ids})
    assert not Block.objects.exists()
