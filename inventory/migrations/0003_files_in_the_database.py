from django.db import migrations, models

import flashsale.db.clock
import inventory.models.files


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_shared_clock"),
    ]

    operations = [
        migrations.CreateModel(
            name="MediaFile",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("picture", models.CharField(blank=True, max_length=255)),
                ("stored_at", models.DateTimeField(default=flashsale.db.clock.now)),
                ("content", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
            managers=[
                ("objects", inventory.models.files.MediaFileManager()),
            ],
        ),
        migrations.CreateModel(
            name="StockFilePart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("upload", models.UUIDField(db_index=True)),
                ("file_name", models.CharField(max_length=255)),
                ("uploaded_at", models.DateTimeField()),
                ("content", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterField(
            model_name="product",
            name="picture",
            field=models.FileField(
                blank=True,
                max_length=255,
                storage=inventory.models.files.PictureStorage(),
                upload_to="",
                verbose_name="picture",
            ),
        ),
    ]
