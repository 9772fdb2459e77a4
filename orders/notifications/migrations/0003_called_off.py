from django.db import migrations, models
from django.db.migrations.state import StateApps

NOT_DRAWN, CALLED_OFF = 6, 7


def reword_waiting_mail(apps: StateApps, schema_editor: object) -> None:
    withdrawn = apps.get_model("orders", "Order").objects.filter(
        pk=models.OuterRef("order_id"), reason="withdrawn"
    )
    mails = apps.get_model("notifications", "Mail").objects
    mails.filter(models.Exists(withdrawn), kind=NOT_DRAWN).update(kind=CALLED_OFF)


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0001_initial"),
        ("notifications", "0002_shared_clock"),
    ]

    operations = [
        migrations.AlterField(
            model_name="mail",
            name="kind",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (1, "Won"),
                    (2, "Promoted"),
                    (3, "Paid"),
                    (4, "Refunded"),
                    (5, "Expired"),
                    (6, "Not Drawn"),
                    (7, "Called Off"),
                ]
            ),
        ),
        migrations.RunPython(reword_waiting_mail),
    ]
