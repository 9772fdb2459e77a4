import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0005_invitations"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reminder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(null=True, verbose_name="next attempt")),
                ("attempts", models.PositiveSmallIntegerField(default=0, verbose_name="attempts")),
                ("shopper_id", models.BigIntegerField()),
                ("is_early", models.BooleanField(default=False)),
                ("sent_for", models.DateTimeField(null=True)),
                (
                    "sale",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inventory.sale",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["sale", "is_early", "due_at"], name="reminders_due"),
                    models.Index(fields=["sale", "is_early", "sent_for"], name="reminders_sent"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("shopper_id", "sale"), name="one_reminder_a_sale"
                    )
                ],
            },
        ),
    ]
