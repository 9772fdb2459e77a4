from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="endpoint",
            name="created_at",
            field=models.DateTimeField(
                default=flashsale.db.clock.now, editable=False, verbose_name="created"
            ),
        ),
        migrations.AlterField(
            model_name="mailpace",
            name="free_at",
            field=models.DateTimeField(default=flashsale.db.clock.now),
        ),
    ]
