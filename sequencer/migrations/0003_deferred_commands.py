from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sequencer", "0002_take_over_leader"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeferredCommand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sale_id", models.BigIntegerField()),
                ("order_id", models.TextField(db_index=True)),
                ("body", models.TextField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["sale_id", "id"], name="deferred_in_turn")],
            },
        ),
    ]
