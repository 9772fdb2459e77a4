from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [("sequencer", "0001_initial"), ("inventory", "0002_shared_clock")]

    operations = [
        # Both tables stay as they are: only the apps that own them change.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Leader",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("epoch", models.PositiveBigIntegerField(default=0)),
                        ("name", models.CharField(blank=True, max_length=200)),
                        ("heartbeat_at", models.DateTimeField(null=True)),
                        ("last_change", models.PositiveBigIntegerField(default=0)),
                        ("statistics", models.JSONField(default=dict)),
                    ],
                    options={
                        "db_table": "inventory_leader",
                        "constraints": [
                            models.CheckConstraint(condition=models.Q(("id", 1)), name="one_leader")
                        ],
                    },
                ),
                migrations.DeleteModel("Worker"),
            ]
        ),
        migrations.AlterField(
            model_name="parkedcommand",
            name="parked_at",
            field=models.DateTimeField(default=flashsale.db.clock.now, verbose_name="parked"),
        ),
    ]
