from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0002_totals_and_max_price"),
    ]

    operations = [
        migrations.CreateModel(
            name="Adoption",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("account", models.CharField(max_length=136)),
                ("guest", models.CharField(max_length=136)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("account", "guest"), name="adopted_once")
                ],
            },
        ),
    ]
