import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0005_invitations"),
    ]

    operations = [
        migrations.CreateModel(
            name="Progress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_change", models.PositiveBigIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("domain", "Mail domain"),
                            ("network", "Network"),
                            ("address", "Postal address"),
                            ("card", "Card"),
                        ],
                        max_length=10,
                    ),
                ),
                ("label", models.TextField()),
                ("size", models.PositiveIntegerField()),
                (
                    "sale",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inventory.sale",
                    ),
                ),
            ],
            options={
                "verbose_name": "group of buyers",
                "verbose_name_plural": "groups of buyers",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("buyer", models.CharField(max_length=136)),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="members",
                        to="review.group",
                    ),
                ),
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
            },
        ),
        migrations.AddIndex(
            model_name="group",
            index=models.Index(
                condition=models.Q(("size__gt", 1)),
                fields=["sale", "kind", "-size", "id"],
                name="largest_groups",
            ),
        ),
        migrations.AddIndex(
            model_name="member",
            index=models.Index(fields=["buyer"], name="groups_of_buyer"),
        ),
        migrations.AddIndex(
            model_name="member",
            index=models.Index(fields=["group", "id"], name="members_of_group"),
        ),
    ]
