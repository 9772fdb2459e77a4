from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="apikey",
            name="created_at",
            field=models.DateTimeField(
                default=flashsale.db.clock.now, editable=False, verbose_name="created"
            ),
        ),
    ]
