from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0002_shared_clock"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkout",
            name="language",
            field=models.CharField(blank=True, db_default=""),
        ),
    ]
