from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0003_adoption"),
    ]

    operations = [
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
                    ("blocked", "Blocked"),
                    ("not_invited", "Not invited"),
                ],
                max_length=20,
                verbose_name="reason",
            ),
        ),
    ]
