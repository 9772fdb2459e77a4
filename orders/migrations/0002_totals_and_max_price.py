import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models
from django.db.migrations.state import StateApps


def move_latest_tallies(apps: StateApps, schema_editor: object) -> None:
    """Each sale's latest tally was its present."""
    tallies = apps.get_model("orders", "Tally").objects
    for sale_id in list(tallies.values_list("sale_id", flat=True).distinct()):
        latest = tallies.filter(sale_id=sale_id).latest("second")
        apps.get_model("orders", "SaleTotals").objects.create(
            sale_id=sale_id,
            second=latest.second,
            outcomes=latest.outcomes,
            revenue=latest.revenue,
            last_position=latest.decisions,
        )
        latest.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_shared_clock"),
        ("orders", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SaleTotals",
            fields=[
                ("second", models.DateTimeField()),
                ("outcomes", models.JSONField()),
                ("revenue", models.DecimalField(decimal_places=3, max_digits=30)),
                (
                    "sale",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="inventory.sale",
                    ),
                ),
                ("last_position", models.PositiveBigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RemoveIndex(
            model_name="order",
            name="order_claims",
        ),
        migrations.RemoveIndex(
            model_name="order",
            name="order_holds",
        ),
        migrations.AddField(
            model_name="order",
            name="max_price",
            field=models.DecimalField(decimal_places=3, max_digits=15, null=True),
        ),
        migrations.AlterField(
            model_name="order",
            name="reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sold_out", "Sold out"),
                    ("over_limit", "Over limit"),
                    ("not_open", "Not open"),
                    ("closed", "Closed"),
                    ("paused", "Paused"),
                    ("withdrawn", "Withdrawn"),
                    ("price_changed", "Price changed"),
                ],
                max_length=20,
                verbose_name="reason",
            ),
        ),
        migrations.AlterField(
            model_name="tally",
            name="sale",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tallies",
                to="inventory.sale",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                models.Func(
                    django.db.models.functions.comparison.Cast("sale", models.TextField()),
                    "buyer",
                    arg_joiner=" || ' ' || ",
                    output_field=models.TextField(),
                    template="(%(expressions)s)",
                ),
                condition=models.Q(
                    models.Q(("status", "refused"), _negated=True),
                    models.Q(("status", "cancelled"), _negated=True),
                    models.Q(("status", "expired"), _negated=True),
                ),
                name="order_claims",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("status", "held")),
                fields=["sale", "expires_at"],
                name="order_holds",
            ),
        ),
        migrations.RemoveIndex(model_name="order", name="order_line"),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("status", "waiting")),
                fields=["variant", "position"],
                name="order_waiting",
            ),
        ),
        # Last, behind the locks of the steps above. A sequencer of the earlier release that is still
        # running then fails on the missing column, and cannot give out a position that is not copied.
        migrations.RunPython(move_latest_tallies),
        migrations.RemoveField(model_name="tally", name="decisions"),
    ]
