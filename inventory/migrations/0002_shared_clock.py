from django.db import migrations, models

import flashsale.db.clock


class Migration(migrations.Migration):
    dependencies = [("inventory", "0001_initial")]

    operations = [
        # Its table stays, and the sequencer's app takes it over.
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Leader")]),
        migrations.AlterField(
            model_name="sale",
            name="opens_at",
            field=models.DateTimeField(default=flashsale.db.clock.now, verbose_name="opens"),
        ),
        migrations.AlterField(
            model_name="stockchange",
            name="requested_at",
            field=models.DateTimeField(default=flashsale.db.clock.now, verbose_name="when"),
        ),
    ]
