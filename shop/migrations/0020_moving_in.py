"""What an import keeps: chosen columns, kinds of remark, steps to undo, covers and addresses."""

import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.db


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0019_sell_editions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ColumnChoice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("header_digest", core.db.ExactCharField(max_length=64, unique=True)),
                ("columns", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="importremark",
            options={"default_permissions": (), "ordering": ["line", "pk"]},
        ),
        migrations.AddField(
            model_name="bookimport",
            name="columns",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="cover_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="unlisted",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="importremark",
            name="title",
            field=models.CharField(default="", max_length=100),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="fetches_covers",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="is_undone",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="undone_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="importremark",
            name="changes",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="importremark",
            name="kind",
            field=models.CharField(default="", max_length=200),
        ),
        migrations.AddField(
            model_name="importremark",
            name="rank",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="importremark",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("skipped", "Row skipped"),
                    ("cell", "Cell left out"),
                    ("check", "To check"),
                    ("changed", "Changes"),
                    ("kept", "Not undone"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="CoverFetch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("working", "In progress"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="working",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("progress", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("lease", models.PositiveIntegerField(default=0)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                (
                    "book_import",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cover_fetch",
                        to="shop.bookimport",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CoverLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=2000)),
                ("picture", models.CharField(default="", max_length=100)),
                ("error", models.CharField(default="", max_length=200)),
                (
                    "edition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="shop.edition",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="covers",
                        to="shop.bookimport",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="FormerAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", core.db.ExactCharField(max_length=400, unique=True)),
                (
                    "book",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="shop.book",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ImportStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "changes",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="shop.bookimport",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
