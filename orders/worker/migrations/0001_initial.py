from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("sequencer", "0002_take_over_leader")]

    operations = [
        # The sequencer's app made the table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Worker",
                    fields=[
                        (
                            "name",
                            models.CharField(max_length=32, primary_key=True, serialize=False),
                        ),
                        ("backlog", models.PositiveIntegerField()),
                        ("open_sockets", models.PositiveIntegerField()),
                        ("reported_at", models.DateTimeField()),
                    ],
                    options={"db_table": "sequencer_worker"},
                )
            ]
        ),
        migrations.AddField(
            model_name="worker", name="clock_skew_seconds", field=models.FloatField(db_default=0)
        ),
    ]
