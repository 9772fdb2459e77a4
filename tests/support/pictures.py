import random
from io import BytesIO
from typing import Any

from PIL import Image

from tests.support.deployment import Deployment
from tests.support.services import eventually


def encoded(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def photograph(size: tuple[int, int] = (4032, 3024), seed: int = 0) -> bytes:
    """A JPEG with detail at every scale, so that it is hard to compress. By default over 5 MB."""
    noise = random.Random(seed)
    image = Image.new("RGB", size, "grey")
    for coarseness in (128, 32, 8, 2):
        small = size[0] // coarseness, size[1] // coarseness
        layer = Image.frombytes("RGB", small, noise.randbytes(small[0] * small[1] * 3))
        image = Image.blend(image, layer.resize(size, Image.Resampling.BILINEAR), 0.35)
    return encoded(image, "JPEG", quality=92)


def photographed_sale(
    shop: Deployment, units: int, size: tuple[int, int] = (1600, 1200), **terms: object
) -> str:
    """Three products in five sizes, each with a photograph. SKUs are like Runner-42."""
    sale = shop.create_sale({"Runner-42": units}, **terms)
    lines = [
        {"sku": f"{name}-{n}", "product": name, "label": str(n), "price": "19.90", "total": units}
        for name in ("Runner", "Hoodie", "Cap")
        for n in range(40, 45)
    ]
    shop.api("POST", f"sales/{sale}/stock", json=lines).raise_for_status()
    for product in shop.api("GET", f"sales/{sale}/products").json()["results"]:
        upload = {"picture": ("photograph.jpg", photograph(size, seed=product["id"]))}
        path = f"sales/{sale}/products/{product['id']}/picture"
        last = shop.api("PUT", path, files=upload).json()["picture"].rpartition("/")[2]
    eventually(lambda: last in shop.http.get(f"{shop.url}/sales/{sale}/").text)
    return sale
