from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import Storage
from django.db import models
from django.utils.deconstruct import deconstructible
from django.utils.encoding import filepath_to_uri

from flashsale.db import clock
from inventory.files.pictures import UploadedPicture, unchanged_file


class MediaFileManager(models.Manager["MediaFile"]):
    use_in_migrations = True

    def store(self, files: Mapping[str, bytes], picture: str = "") -> None:
        rows = [
            self.model(name=name, content=content, picture=picture)
            for name, content in files.items()
        ]
        self.bulk_create(
            rows,
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["content", "stored_at"],
        )

    def store_picture(self, files: Mapping[str, bytes]) -> str:
        """Returns the name for the product to keep."""
        name = next(iter(files))
        self.store(files, picture=name)
        return name


class MediaFile(models.Model):
    """What is served at /media/NAME."""

    name = models.CharField(primary_key=True, max_length=300)
    # The `Product.picture` of which it is one size. Such a file never changes, and goes once no
    # product shows it. Empty for a file whose name somebody chose.
    picture = models.CharField(max_length=255, blank=True)
    stored_at = models.DateTimeField(default=clock.now)
    content = models.BinaryField()

    objects = MediaFileManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class StockFilePart(models.Model):
    """A stock file between its upload and its approval, in parts so that no write is long."""

    upload = models.UUIDField(db_index=True)
    file_name = models.CharField(max_length=255)
    uploaded_at = models.DateTimeField()
    content = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.file_name


@deconstructible
class PictureStorage(Storage):
    """Resizes what it is given, and names it by its hash."""

    def _save(self, name: str, content: File[bytes]) -> str:
        if isinstance(content, UploadedPicture):
            files = content.validated().files
        elif name.endswith(".svg"):  # from code alone: no form takes one
            files = unchanged_file(name, b"".join(content.chunks()))
        else:
            files = UploadedPicture(ContentFile(content.read(), name)).validated().files
        return MediaFile.objects.store_picture(files)

    def _open(self, name: str, mode: str) -> File[Any]:
        return ContentFile(bytes(MediaFile.objects.get(name=name).content), name)

    def exists(self, name: str) -> bool:
        return MediaFile.objects.filter(name=name).exists()

    def url(self, name: str | None) -> str:
        return f"{settings.MEDIA_URL}{filepath_to_uri(name)}"
