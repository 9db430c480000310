"""Drops what the editions have taken over."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0018_fill_editions"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="savedline",
            name="saved_once",
        ),
        migrations.RemoveConstraint(
            model_name="appliededit",
            name="one_edit_per_key",
        ),
        migrations.RemoveField(
            model_name="appliededit",
            name="book",
        ),
        migrations.RemoveField(
            model_name="book",
            name="exported_stock",
        ),
        migrations.RemoveField(
            model_name="book",
            name="imported_stock",
        ),
        migrations.RemoveField(
            model_name="book",
            name="price",
        ),
        migrations.RemoveField(
            model_name="formersku",
            name="book",
        ),
        migrations.RemoveField(
            model_name="savedline",
            name="book",
        ),
        migrations.RemoveField(
            model_name="savedline",
            name="format",
        ),
        migrations.AlterField(
            model_name="savedline",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="shop.edition"
            ),
        ),
        migrations.AlterField(
            model_name="appliededit",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="shop.edition"
            ),
        ),
        migrations.AddConstraint(
            model_name="appliededit",
            constraint=models.UniqueConstraint(fields=("edition", "key"), name="one_edit_per_key"),
        ),
        migrations.AddConstraint(
            model_name="savedline",
            constraint=models.UniqueConstraint(fields=("member", "edition"), name="saved_once"),
        ),
    ]
