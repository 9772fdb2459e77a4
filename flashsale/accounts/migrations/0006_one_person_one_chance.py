import django.db.models.deletion
from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_cache_table"),
    ]

    operations = [
        migrations.CreateModel(
            name="Guest",
            fields=[
                ("buyer", models.CharField(max_length=136, primary_key=True, serialize=False)),
                ("network", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="SpentProof",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("spent_on", models.CharField(max_length=32)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="shopper",
            name="network",
            field=models.CharField(blank=True, db_default="", default="", max_length=32),
        ),
        migrations.AddField(
            model_name="signincode",
            name="person",
            field=models.CharField(db_index=True, default="", max_length=254),
        ),
        migrations.AlterField(
            model_name="signincode",
            name="mailbox",
            field=models.CharField(max_length=254),
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("buyer", "Buyer"),
                            ("email", "E-mail address"),
                            ("domain", "Mail domain"),
                        ],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("value", models.CharField(max_length=254, verbose_name="who")),
                ("note", models.CharField(blank=True, max_length=200, verbose_name="note")),
                ("by", models.CharField(max_length=200, verbose_name="blocked by")),
                (
                    "created_at",
                    models.DateTimeField(default=flashsale.db.clock.now, verbose_name="created"),
                ),
            ],
            options={
                "verbose_name": "block",
                "constraints": [
                    models.UniqueConstraint(fields=("value", "kind"), name="one_block_for_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="BlockedBuyer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("buyer", models.CharField(max_length=136)),
                (
                    "block",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accounts",
                        to="accounts.block",
                    ),
                ),
            ],
        ),
    ]
