"""Synonyms, the books that are opened after a search, and what filters need of each book."""

from datetime import date
from typing import Any

from django.db import migrations, models

import core.db


def summarize_soon(apps: Any, schema_editor: Any) -> None:
    """The site fills in `offers` within a minute of starting."""
    apps.get_model("shop", "Book").objects.update(summary_due_on=date(2000, 1, 1))


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0021_authors_initials"),
    ]

    operations = [
        migrations.CreateModel(
            name="Synonym",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=200, verbose_name="when shoppers type")),
                (
                    "meaning",
                    models.CharField(
                        help_text="Words of a title, author, series or tag. A book needs all of them.",
                        max_length=200,
                        verbose_name="also look for",
                    ),
                ),
            ],
            options={
                "verbose_name": "search synonym",
                "verbose_name_plural": "search synonyms",
            },
        ),
        migrations.AddField(
            model_name="book",
            name="offers",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.CreateModel(
            name="Choice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", core.db.ExactCharField(max_length=32)),
                ("book_id", models.BigIntegerField()),
                ("searchers", models.JSONField(default=dict)),
                ("weight", models.FloatField(db_index=True, default=0)),
                ("shared_until", models.PositiveIntegerField(db_index=True, default=0)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("digest", "book_id"), name="one_choice_per_book"
                    )
                ],
            },
        ),
        migrations.RunPython(summarize_soon, migrations.RunPython.noop, atomic=True),
    ]
