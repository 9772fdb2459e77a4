"""From an uploaded picture to small WebP files: upright, in sRGB, and without metadata."""

import threading
from contextlib import suppress
from io import BytesIO
from typing import IO

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from PIL import Image, ImageCms, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

MAX_BYTES_BY_WIDTH = {400: 20_000, 800: 60_000, 1600: 250_000}
FULL_WIDTH = max(MAX_BYTES_BY_WIDTH)
FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
MAX_MEGAPIXELS = 25
MAX_JPEG_MEGAPIXELS = 64  # a JPEG can be decoded straight to a fraction of its size
MAX_HEIGHT_BY_WIDTH = 1.5
QUALITIES = (80, 65, 50)

_one_at_a_time = threading.Lock()  # each may take some hundred megabytes


def resize(file: IO[bytes]) -> dict[int, bytes]:
    """By width. A small picture is never enlarged, so it may be narrower than that."""
    with _one_at_a_time:
        image = _decode(file)
        return {
            width: _encode(_fit(image, width), max_bytes)
            for width, max_bytes in MAX_BYTES_BY_WIDTH.items()
        }


def _decode(file: IO[bytes]) -> Image.Image:
    try:
        image = Image.open(file, formats=FORMATS)  # reads only the header
        limit = MAX_JPEG_MEGAPIXELS if isinstance(image, JpegImageFile) else MAX_MEGAPIXELS
        if image.width * image.height > limit * 1_000_000:
            raise Image.DecompressionBombError
        image.draft(None, (FULL_WIDTH, FULL_WIDTH))
        ImageOps.exif_transpose(image, in_place=True)
        return _in_srgb(image)
    except Image.DecompressionBombError:
        message = _("A picture may have at most %(most)d megapixels, or as a JPEG %(jpeg)d.")
        limits = {"most": MAX_MEGAPIXELS, "jpeg": MAX_JPEG_MEGAPIXELS}
        raise ValidationError(message % limits) from None
    except (OSError, SyntaxError, ValueError):  # all three are Pillow's words for bad bytes
        raise ValidationError(
            _("This is no JPEG, PNG, WebP or GIF picture, or it is damaged.")
        ) from None


def _in_srgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip to white
        image = image.point(lambda value: value / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if profile := image.info.get("icc_profile"):
        source = image if image.mode == "CMYK" else image.convert(mode)
        # Browsers too pass over a profile that is damaged or does not fit the picture.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(source, BytesIO(profile), srgb, outputMode=mode)  # type: ignore[assignment]
    return image.convert(mode)


def _fit(image: Image.Image, width: int) -> Image.Image:
    scale = min(1, width / image.width, width * MAX_HEIGHT_BY_WIDTH / image.height)
    return _scaled(image, scale)


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _encode(image: Image.Image, max_bytes: int) -> bytes:
    """Gives up quality until it fits, and then pixels. Pillow writes no metadata unless asked."""
    for quality in QUALITIES:
        if len(webp := _as_webp(image, quality)) <= max_bytes:
            return webp
    while len(webp) > max_bytes:
        image = _scaled(image, 0.95 * (max_bytes / len(webp)) ** 0.5)
        webp = _as_webp(image, QUALITIES[-1])
    return webp


def _as_webp(image: Image.Image, quality: int) -> bytes:
    file = BytesIO()
    image.save(file, "WEBP", quality=quality)
    return file.getvalue()
