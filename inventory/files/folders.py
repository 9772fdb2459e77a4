"""Copying the files in DATA_DIR to the database. The folders are left as they are.

A migration calls this too, so models are taken from the registry that is passed in.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F

from inventory.files.pictures import resized_files, unchanged_file


def store_folders(apps: Any) -> Iterator[str]:
    """Yields each name that is now served. It can be run again, and after an interruption."""
    media = apps.get_model("inventory", "MediaFile").objects
    for name, path in _files_in("shop"):
        media.store({name: path.read_bytes()})
        yield name
    for name, path in _files_in("products"):
        if not media.filter(name=name).exists():
            _store_picture(apps, name, path.read_bytes())
            yield name


def missing_pictures(apps: Any) -> list[str]:
    stored = apps.get_model("inventory", "MediaFile").objects.values("name")
    products = apps.get_model("inventory", "Product").objects.exclude(picture="")
    return sorted(set(products.exclude(picture__in=stored).values_list("picture", flat=True)))


def _files_in(folder: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(Path(settings.MEDIA_ROOT, folder).glob("*")):
        if path.is_file():
            yield f"{folder}/{path.name}", path


def _store_picture(apps: Any, old_name: str, content: bytes) -> None:
    try:
        files = resized_files(content)
    except ValidationError:  # a drawing, or too large to decode: it is shown as it was before
        files = unchanged_file(old_name, content)
    media = apps.get_model("inventory", "MediaFile").objects
    with transaction.atomic():
        name = media.store_picture(files)
        media.store({old_name: files[name]})  # other sites may link to it
        for product in apps.get_model("inventory", "Product").objects.filter(picture=old_name):
            _show(apps, product, name)


def _show(apps: Any, product: Any, picture: str) -> None:
    """What `Product.save` does, which a migration's models lack."""
    sale = apps.get_model("inventory", "Sale").objects.filter(pk=product.sale_id)
    sale.update(revision=F("revision") + 1)
    type(product).objects.filter(pk=product.pk).update(picture=picture)
    product.variants.update(revision=sale.values_list("revision", flat=True).get())
