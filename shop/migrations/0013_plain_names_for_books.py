import django.core.validators
from django.db import migrations

import core.db


class Migration(migrations.Migration):
    dependencies = [("shop", "0012_book_import_job")]

    operations = [
        migrations.AlterModelOptions(
            name="edition",
            options={
                "verbose_name": "book with chapters",
                "verbose_name_plural": "books with chapters",
            },
        ),
        migrations.RenameField(model_name="chapter", old_name="written_as", new_name="submission"),
        migrations.AlterField(
            model_name="book",
            name="sku",
            field=core.db.ExactCharField(
                max_length=64,
                unique=True,
                validators=[
                    django.core.validators.RegexValidator(
                        "^(?!\\.+\\Z)[^/\\\\\\x00-\\x1f]+\\Z",
                        "A SKU is part of a URL, so it cannot hold a slash or be only dots.",
                    )
                ],
                verbose_name="SKU",
            ),
        ),
        migrations.AlterField(
            model_name="tag",
            name="slug",
            field=core.db.ExactCharField(
                editable=False, max_length=100, unique=True, verbose_name="URL name"
            ),
        ),
    ]
