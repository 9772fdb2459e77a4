from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models import Field

from flashsale.db import clock
from flashsale.db.lookups import Among


class DatabaseConfig(AppConfig):
    name = "flashsale.db"

    def ready(self) -> None:
        Field.register_lookup(Among)
        connection_created.connect(clock.synchronise)
