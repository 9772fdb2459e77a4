import re

import pytest
from PIL import Image

from tests.support.pictures import encoded
from tests.support.services import eventually


def test_a_picture_uploaded_to_one_node_is_served_by_all_in_each_size(shop):
    sale = shop.create_sale({"42": 1})
    [product] = shop.api("GET", f"sales/{sale}/products").json()["results"]
    upload = {"picture": ("shoe.png", encoded(Image.new("RGB", (900, 60), "red")))}
    url = shop.webs[-1].url

    shop.api("PUT", f"sales/{sale}/products/{product['id']}/picture", files=upload)

    def addresses_in_page():
        return set(re.findall(r"/media/[^ \"]+", shop.http.get(f"{url}/sales/{sale}/").text))

    sizes = [shop.http.get(url + address) for address in eventually(addresses_in_page)]
    assert len({size.content for size in sizes}) == 3
    assert {size.headers["Content-Type"] for size in sizes} == {"image/webp"}
    assert all("immutable" in size.headers["Cache-Control"] for size in sizes)
    assert not (shop.directory / "data/uploads/products/shoe.png").exists()


@pytest.mark.parametrize(
    "name", ["products/none.png", "products/" + "x" * 400, "shop/%00", "shop/%ff", "shop/%2e%2e"]
)
def test_an_unknown_name_is_not_found(shop, name):
    assert shop.http.get(f"{shop.url}/media/{name}").status_code == 404
