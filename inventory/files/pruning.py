"""Deleting the stored files that nothing needs any more."""

from datetime import timedelta

from flashsale.db import clock
from inventory.models import MediaFile, Product, StockFilePart

KEPT = timedelta(days=1)
PICTURE_FILES_AT_ONCE = 50


def prune_files() -> bool:
    """Deletes some, few enough not to hold up SQLite. Says whether there may be more."""
    long_ago = clock.now() - KEPT
    abandoned = StockFilePart.objects.filter(uploaded_at__lt=long_ago)
    if upload := abandoned.values_list("upload", flat=True).first():
        # Whole, since the rest of a file must never pass for the file.
        StockFilePart.objects.filter(upload=upload).delete()
        return True
    shown = Product.objects.exclude(picture="").values("picture")
    old = MediaFile.objects.exclude(picture="").filter(stored_at__lt=long_ago)
    unused = old.exclude(picture__in=shown)
    names = list(unused.values_list("name", flat=True)[:PICTURE_FILES_AT_ONCE])
    return bool(names and unused.filter(name__in=names).delete())
