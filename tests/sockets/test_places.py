def test_a_place_is_pushed_when_someone_ahead_leaves_or_wins(shop, open_socket):
    sale = shop.create_sale({"41": 0, "42": 0})
    shop.place(sale, "41", "in another line", waitlist=True)
    _, leaver, own = (shop.place(sale, "42", buyer, waitlist=True).json() for buyer in "abc")
    socket = open_socket(shop, sale, "c")
    assert socket.order()["place"] == 3

    shop.api("POST", f"orders/{leaver['id']}/cancel", node=1)
    assert socket.next("place") == {"type": "place", "order": own["id"], "place": 2}
    shop.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 1}])
    assert socket.next("place")["place"] == 1


def test_a_quiet_sale_gives_signs_of_life(embedded, open_socket):
    socket = open_socket(embedded, embedded.create_sale({"42": 1}))
    assert socket.next("stock")["variants"]

    assert socket.next("stock")["variants"] == []
