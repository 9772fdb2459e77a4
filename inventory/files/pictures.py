"""A product's picture as the files that are served, under names that carry its hash."""

import hashlib
import re
from io import BytesIO
from pathlib import PurePath

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.validators import FileExtensionValidator
from django.utils.translation import gettext as _

from inventory.files.resizing import FULL_WIDTH, MAX_BYTES_BY_WIDTH, resize

MAX_UPLOAD_MEGABYTES = 20
EXTENSIONS = ["jpg", "jpeg", "png", "webp", "gif"]

_FULL_SIZE = re.compile(rf"(.*products/[0-9a-f]{{16}})-{FULL_WIDTH}\.webp")


def resized_files(content: bytes) -> dict[str, bytes]:
    """By name. The first is the full size, whose name the product keeps."""
    by_width = resize(BytesIO(content))
    stem = f"products/{_name_for(b''.join(by_width.values()))}"
    return {f"{stem}-{width}.webp": by_width[width] for width in sorted(by_width, reverse=True)}


def unchanged_file(name: str, content: bytes) -> dict[str, bytes]:
    return {f"products/{_name_for(content)}{PurePath(name).suffix.lower()}": content}


def addresses_by_width(address: str) -> dict[int, str]:
    """Of the sizes that go with this full size. Empty for a picture that was not resized."""
    if match := _FULL_SIZE.fullmatch(address):
        return {width: f"{match[1]}-{width}.webp" for width in MAX_BYTES_BY_WIDTH}
    return {}


class UploadedPicture(File[bytes]):
    """An upload, checked and resized. That takes a second, so make it outside any transaction."""

    def __init__(self, upload: File[bytes]) -> None:
        super().__init__(upload, upload.name)
        self.files: dict[str, bytes] = {}
        self._error: ValidationError | None = None
        try:
            FileExtensionValidator(EXTENSIONS)(upload)
            if upload.size > MAX_UPLOAD_MEGABYTES * 2**20:
                raise ValidationError(_("A picture may be at most %d MB.") % MAX_UPLOAD_MEGABYTES)
            self.files = resized_files(b"".join(upload.chunks()))
        except ValidationError as error:
            self._error = error

    def validated(self) -> "UploadedPicture":
        if self._error:
            raise self._error
        return self


def _name_for(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
