from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from inventory.files.folders import missing_pictures, store_folders
from inventory.models import MediaFile

MAX_FILE_MEGABYTES = 20


class Command(BaseCommand):
    help = "Keep the shop's own files, such as its logo, which are served at /media/shop/NAME."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="Store a file, or replace the one of that name.")
        add.add_argument("file", type=Path)
        actions.add_parser("list", help="List their addresses.")
        actions.add_parser("remove", help="Delete one.").add_argument("name")
        actions.add_parser("import", help="Store the pictures and files in DATA_DIR/uploads.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "add":
            self._add(options["file"])
        elif action == "list":
            own = MediaFile.objects.filter(name__startswith="shop/").order_by("name")
            for name in own.values_list("name", flat=True):
                self._print_address(name)
        elif action == "remove":
            self._remove(options["name"])
        else:
            self._import()

    def _add(self, file: Path) -> None:
        try:
            if file.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
                raise CommandError(f"A file may be at most {MAX_FILE_MEGABYTES} MB.")
            content = file.read_bytes()
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
        MediaFile.objects.store({f"shop/{file.name}": content})
        self._print_address(f"shop/{file.name}")

    def _remove(self, name: str) -> None:
        deleted, _ = MediaFile.objects.filter(name=f"shop/{Path(name).name}").delete()
        if not deleted:
            raise CommandError(f"The shop has no file {name}.")

    def _import(self) -> None:
        for name in store_folders(apps):
            self._print_address(name)
        if missing := missing_pictures(apps):
            raise CommandError(f"Not found in {settings.MEDIA_ROOT}: {', '.join(missing)}")

    def _print_address(self, name: str) -> None:
        self.stdout.write(f"{settings.MEDIA_URL}{name}")
