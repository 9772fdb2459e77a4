import random
from io import BytesIO

from PIL import Image


def encoded(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def photograph(size=(4032, 3024), seed=0, **options):
    """A JPEG of about 5 MB, with detail at every scale so that it stays hard to compress."""
    noise = random.Random(seed)
    image = Image.new("RGB", size, "grey")
    for coarseness in (128, 32, 8, 2):
        small = size[0] // coarseness, size[1] // coarseness
        layer = Image.frombytes("RGB", small, noise.randbytes(small[0] * small[1] * 3))
        image = Image.blend(image, layer.resize(size, Image.Resampling.BILINEAR), 0.35)
    return encoded(image, "JPEG", quality=92, **options)
