"""What held a book's chapters was called its edition. That name goes to what is sold."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def book_field(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.CASCADE,
        primary_key=True,
        related_name="manuscript",
        serialize=False,
        to="shop.book",
        **options,
    )


class Migration(migrations.Migration):
    dependencies = [("shop", "0015_sales_export"), ("messenger", "0006_outbox")]

    operations = [
        migrations.RemoveConstraint("chapter", "one_chapter_per_number"),
        migrations.RemoveIndex("chapter", "contents"),
        migrations.RenameModel("Edition", "Manuscript"),
        migrations.RenameField("chapter", "edition", "manuscript"),
        # The foreign key is made anew, because the next table called "edition" needs its name.
        migrations.AlterField("manuscript", "book", book_field(db_constraint=False)),
        migrations.AlterField("manuscript", "book", book_field()),
        migrations.AddConstraint(
            "chapter",
            models.UniqueConstraint(fields=("manuscript", "number"), name="one_chapter_per_number"),
        ),
        migrations.AddIndex(
            "chapter",
            models.Index(fields=["manuscript", "position", "publish_at", "words"], name="contents"),
        ),
    ]
