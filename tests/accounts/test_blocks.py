import pytest

from flashsale.accounts.blocks import block, block_buyers, blocked_buyers, blocks_stamp
from flashsale.accounts.models import Block, Shopper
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
    Block.objects.filter(pk=first.pk).delete()
    stamps.append(blocks_stamp())

    assert len(set(stamps)) == 4
    assert blocked_buyers() == {"guest:2"}
