import django.db.models.deletion
from django.db import migrations, models

import core.db


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0003_plural_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="awaits_erasure",
            field=models.BooleanField(db_default=False, db_index=True, default=False),
        ),
        migrations.CreateModel(
            name="FormerSlug",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", core.db.ExactCharField(max_length=100, unique=True)),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="former_slugs",
                        to="shop.tag",
                    ),
                ),
            ],
            options={"default_permissions": ()},
        ),
    ]
