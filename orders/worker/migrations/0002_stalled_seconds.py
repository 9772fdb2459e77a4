from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("worker", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="worker", name="stalled_seconds", field=models.FloatField(db_default=0)
        )
    ]
