import django.db.models.deletion
from django.db import migrations, models

import flashsale.accounts.models
import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_shared_clock"),
    ]

    operations = [
        migrations.CreateModel(
            name="Revocation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("buyer", models.CharField(db_index=True, max_length=136)),
                ("sign_in", models.CharField(blank=True, max_length=32)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Shopper",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        default=flashsale.accounts.models.new_shopper_id,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "mailbox_key",
                    models.CharField(blank=True, max_length=32, null=True, unique=True),
                ),
                ("email", models.EmailField(max_length=254, verbose_name="e-mail address")),
                ("language", models.CharField(max_length=35, verbose_name="language")),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=flashsale.db.clock.now,
                        editable=False,
                        verbose_name="first signed in",
                    ),
                ),
            ],
            options={
                "verbose_name": "shopper",
            },
        ),
        migrations.CreateModel(
            name="SignInCode",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("mailbox", models.CharField(db_index=True, max_length=254)),
                ("browser", models.CharField(db_index=True, max_length=32)),
                ("network", models.CharField(max_length=32)),
                ("digest", models.CharField(max_length=32)),
                (
                    "mail_state",
                    models.CharField(
                        choices=[
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("refused", "Refused"),
                            ("failed", "Failed"),
                        ],
                        default="sending",
                        max_length=10,
                    ),
                ),
                ("wrong_tries", models.PositiveSmallIntegerField(default=0)),
                ("is_used", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "shopper",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to="accounts.shopper",
                    ),
                ),
            ],
        ),
    ]
