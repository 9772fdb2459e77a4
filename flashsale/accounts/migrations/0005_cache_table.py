from django.core.management import call_command
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def create_table(apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    call_command(
        "createcachetable", "accounts_cache", database=schema_editor.connection.alias, verbosity=0
    )


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_users_become_shoppers")]

    operations = [migrations.RunPython(create_table, migrations.RunPython.noop)]
