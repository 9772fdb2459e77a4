from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("payments", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="checkout",
            name="created_at",
            field=models.DateTimeField(
                db_index=True, default=flashsale.db.clock.now, verbose_name="opened"
            ),
        ),
    ]
