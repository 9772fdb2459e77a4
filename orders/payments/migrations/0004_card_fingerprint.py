from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0003_checkout_language"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkout",
            name="card_fingerprint",
            field=models.CharField(blank=True, db_default="", default=""),
        ),
    ]
