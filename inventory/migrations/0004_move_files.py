"""Copies what DATA_DIR holds to the database. The folders are left as they are."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import migrations, transaction

from inventory.files.folders import missing_pictures, store_folders

logger = logging.getLogger("inventory")


def move_pictures(apps: Any, schema_editor: object) -> None:
    for name in store_folders(apps):
        logger.info("Stored %s in the database", name)
    if missing := missing_pictures(apps):
        logger.warning(
            "%d pictures are not in %s. Run `manage.py media import` where they are.",
            len(missing),
            settings.MEDIA_ROOT,
        )


@transaction.atomic
def move_stock_files(apps: Any, schema_editor: object) -> None:
    parts = apps.get_model("inventory", "StockFilePart").objects
    for path in Path(settings.MEDIA_ROOT).with_name("stock-files").glob("????????-*/*"):
        parts.filter(upload=path.parent.name).delete()  # from a run that was interrupted
        uploaded_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        with path.open("rb") as file:
            while content := file.read(2**20):
                parts.create(
                    upload=path.parent.name,
                    file_name=path.name,
                    uploaded_at=uploaded_at,
                    content=content,
                )


class Migration(migrations.Migration):
    atomic = False  # resizing is slow, and each picture is a transaction of its own

    dependencies = [("inventory", "0003_files_in_the_database")]

    operations = [migrations.RunPython(move_pictures), migrations.RunPython(move_stock_files)]
