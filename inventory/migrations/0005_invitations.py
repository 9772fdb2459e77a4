import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0004_move_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.CharField(
                        editable=False, max_length=32, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "E-mail address"), ("buyer", "Buyer"), ("code", "Code")],
                        max_length=5,
                        verbose_name="kind",
                    ),
                ),
                ("invitee", models.CharField(max_length=254, verbose_name="invitee")),
                ("max_buyers", models.PositiveIntegerField(default=0, verbose_name="most buyers")),
                ("buyers", models.PositiveIntegerField(default=0, verbose_name="buyers so far")),
            ],
            options={
                "verbose_name": "invitation",
            },
        ),
        migrations.AddField(
            model_name="sale",
            name="early_opens_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="opens for the invited"),
        ),
        migrations.AlterField(
            model_name="sale",
            name="access",
            field=models.CharField(
                choices=[
                    ("accounts", "Shoppers who have signed in"),
                    ("guests", "Anyone, without signing in"),
                    ("invited", "Only those who are invited"),
                    ("api", "Only through the shop's own server"),
                ],
                default="accounts",
                max_length=8,
                verbose_name="who may buy",
            ),
        ),
        migrations.AddConstraint(
            model_name="sale",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("early_opens_at", None),
                    ("early_opens_at__lt", models.F("opens_at")),
                    _connector="OR",
                ),
                name="early_access_comes_first",
                violation_error_message="Early access must begin before the sale opens.",
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="sale",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="invitations",
                to="inventory.sale",
            ),
        ),
        migrations.AddIndex(
            model_name="invitation",
            index=models.Index(fields=["sale", "id"], name="invitation_by_sale"),
        ),
        migrations.AddConstraint(
            model_name="invitation",
            constraint=models.CheckConstraint(
                condition=models.Q(("buyers__lte", models.F("max_buyers"))),
                name="code_not_overused",
            ),
        ),
    ]
