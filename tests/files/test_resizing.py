import random
import struct
import zlib
from io import BytesIO

import pytest
from django.core.exceptions import ValidationError
from PIL import ExifTags, Image, ImageCms

from inventory.files.resizing import resize
from tests.support.pictures import encoded, photograph


def card_of(content):
    return Image.open(BytesIO(resize(BytesIO(content))[800]))


def png_that_claims(width, height):
    png = encoded(Image.new("1", (8, 8)))
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def test_a_phones_card_of_a_large_photograph_is_at_most_60_kb():
    original = photograph()

    sizes = resize(BytesIO(original))

    assert len(original) > 5_000_000
    assert len(sizes[800]) <= 60_000
    assert {Image.open(BytesIO(webp)).format for webp in sizes.values()} == {"WEBP"}


def test_even_translucent_noise_fits():
    noise = Image.frombytes("RGBA", (300, 300), random.Random(0).randbytes(300 * 300 * 4))

    assert len(resize(BytesIO(encoded(noise)))[800]) <= 60_000


@pytest.mark.parametrize(
    ("size", "card"),
    [((1000, 750), (800, 600)), ((40, 30), (40, 30)), ((1, 20_000), (1, 1200))],
)
def test_a_picture_keeps_its_shape_and_is_never_enlarged(size, card):
    assert card_of(encoded(Image.new("RGB", size))).size == card


def test_a_picture_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "A camera"})
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    sideways = encoded(Image.new("RGB", (40, 30)), "JPEG", exif=exif, xmp=b"<x/>", icc_profile=srgb)

    card = card_of(sideways)

    assert card.size == (30, 40)
    assert not card.info.keys() & {"exif", "xmp", "icc_profile"}


def test_colours_are_converted_from_their_profile():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")

    card = card_of(encoded(Image.new("RGB", (8, 8), "red"), icc_profile=swapped))

    assert card.getpixel((4, 4)) == pytest.approx((0, 0, 255), abs=5)


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"), (255, 0, 0)),
        (encoded(Image.new("I;16", (8, 8), 2**15)), (128, 128, 128)),
        (encoded(Image.new("RGBA", (8, 8), (255, 0, 0, 128))), (255, 0, 0, 128)),
        (encoded(Image.new("RGB", (8, 8), "red"), "GIF"), (255, 0, 0)),
        (encoded(Image.new("RGB", (8, 8), "red"), icc_profile=b"damaged"), (255, 0, 0)),
    ],
    ids=["CMYK", "16 bits", "translucent", "palette", "damaged profile"],
)
def test_each_kind_of_pixel_keeps_its_colour(content, colour):
    assert card_of(content).getpixel((4, 4)) == pytest.approx(colour, abs=5)


@pytest.mark.parametrize("side", [6000, 100_000])
def test_too_many_pixels_are_refused_before_any_is_decoded(side):
    with pytest.raises(ValidationError, match="megapixels"):
        resize(BytesIO(png_that_claims(side, side)))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<svg/>",
        encoded(Image.new("RGB", (8, 8)), "TIFF"),
        encoded(Image.linear_gradient("L"), "JPEG")[:-500],
    ],
    ids=["empty", "SVG", "TIFF", "cut off"],
)
def test_what_is_no_whole_picture_is_refused(content):
    with pytest.raises(ValidationError, match="damaged"):
        resize(BytesIO(content))
