"""The tables of editions, stock, merges, alerts and the counter."""

from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.db
import shop.orders.models


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0016_manuscripts"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Edition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "sku",
                    core.db.ExactCharField(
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
                ("has_own_sku", models.BooleanField(default=True, editable=False)),
                (
                    "isbn",
                    models.CharField(blank=True, db_index=True, max_length=13, verbose_name="ISBN"),
                ),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("print", "Print"),
                            ("hardback", "Hardback"),
                            ("paperback", "Paperback"),
                            ("ebook", "E-book"),
                            ("other", "Other goods"),
                        ],
                        default="print",
                        max_length=10,
                        verbose_name="format",
                    ),
                ),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("like-new", "Used, like new"),
                            ("very-good", "Used, very good"),
                            ("good", "Used, good"),
                            ("fair", "Used, fair"),
                            ("used", "Used"),
                        ],
                        default="new",
                        max_length=10,
                        verbose_name="condition",
                    ),
                ),
                (
                    "note",
                    models.CharField(
                        blank=True,
                        help_text="Buyers see it: “Jacket torn”, say.",
                        max_length=200,
                        verbose_name="note",
                    ),
                ),
                ("is_signed", models.BooleanField(default=False, verbose_name="signed")),
                (
                    "price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=2,
                        help_text="Without a price, it is not for sale.",
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="price",
                    ),
                ),
                (
                    "sale_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=2,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="sale price",
                    ),
                ),
                (
                    "sale_from",
                    models.DateField(blank=True, null=True, verbose_name="first day of the sale"),
                ),
                (
                    "sale_until",
                    models.DateField(blank=True, null=True, verbose_name="last day of the sale"),
                ),
                (
                    "weight",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="weight in grams"
                    ),
                ),
                ("pages", models.PositiveIntegerField(blank=True, null=True, verbose_name="pages")),
                (
                    "release_date",
                    models.DateField(
                        blank=True,
                        help_text="Until then, it can be pre-ordered.",
                        null=True,
                        verbose_name="release date",
                    ),
                ),
                (
                    "preorder_limit",
                    models.PositiveIntegerField(
                        default=25,
                        help_text="In copies. E-books have no limit.",
                        verbose_name="most pre-orders",
                    ),
                ),
                ("preordered", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "cover",
                    models.CharField(
                        blank=True, editable=False, max_length=100, verbose_name="cover"
                    ),
                ),
                ("stock", models.PositiveIntegerField(default=0, verbose_name="stock")),
                ("imported_stock", models.PositiveIntegerField(editable=False, null=True)),
                ("exported_stock", models.PositiveIntegerField(editable=False, null=True)),
                (
                    "added_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="added"
                    ),
                ),
            ],
            options={
                "verbose_name": "edition",
                "verbose_name_plural": "editions and stock",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Merge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("moved", models.JSONField(default=dict)),
                ("notes", models.JSONField(default=dict)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "merge",
                "verbose_name_plural": "duplicates",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="NotDuplicates",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ids_digest", core.db.ExactCharField(max_length=64, unique=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Sheet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", core.db.ExactCharField(max_length=32, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("sale", "Sell"),
                            ("delivery", "Receive a delivery"),
                            ("count", "Count the stock"),
                        ],
                        max_length=8,
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("cash_given", models.DecimalField(decimal_places=2, max_digits=20, null=True)),
                ("result", models.JSONField(default=dict)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SheetLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("quantity", models.PositiveIntegerField(default=0)),
                ("scanned_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expected", models.PositiveIntegerField(default=0)),
                ("last_movement", models.BigIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StockAlert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StockMovement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("change", models.IntegerField(verbose_name="change")),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("sale", "Sale"),
                            ("cancellation", "Cancellation"),
                            ("refund", "Refund"),
                            ("delivery", "Delivery"),
                            ("count", "Count"),
                            ("damage", "Damage or loss"),
                            ("import", "Import"),
                        ],
                        max_length=12,
                        verbose_name="reason",
                    ),
                ),
                ("note", models.CharField(blank=True, max_length=200, verbose_name="note")),
                ("order_number", models.BigIntegerField(null=True, verbose_name="order")),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="when"),
                ),
            ],
            options={
                "verbose_name": "stock movement",
                "verbose_name_plural": "stock movements",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="book",
            name="availability",
            field=models.CharField(
                blank=True,
                choices=[
                    ("in-stock", "In stock"),
                    ("ebook", "E-book"),
                    ("preorder", "Pre-order"),
                    ("coming", "Coming soon"),
                    ("sold-out", "Sold out"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="book",
            name="from_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=2,
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="lowest price",
            ),
        ),
        migrations.AddField(
            model_name="book",
            name="main_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=2,
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="price",
            ),
        ),
        migrations.AddField(
            model_name="book",
            name="has_price_range",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="book",
            name="merged_into",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="merged_books",
                to="shop.book",
            ),
        ),
        migrations.AddField(
            model_name="book",
            name="summary_due_on",
            field=models.DateField(db_index=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="book",
            name="work_key",
            field=core.db.ExactCharField(blank=True, default="", editable=False, max_length=200),
        ),
        migrations.AddField(
            model_name="bookimport",
            name="stock_mode",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "A count, except any figure that an earlier file gave too"),
                    ("set", "A count: each figure replaces the stock"),
                    ("add", "A delivery: each figure is added"),
                    ("keep", "Nothing: leave the stock as it is"),
                ],
                default="",
                max_length=4,
            ),
        ),
        migrations.AddField(
            model_name="credit",
            name="role",
            field=models.CharField(
                choices=[
                    ("author", "author"),
                    ("translator", "translator"),
                    ("illustrator", "illustrator"),
                    ("editor", "editor"),
                    ("photographer", "photographer"),
                    ("narrator", "narrator"),
                    ("introduction", "introduction"),
                    ("foreword", "foreword"),
                    ("afterword", "afterword"),
                ],
                db_default="author",
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="is_waiting",
            field=models.BooleanField(db_default=False, db_index=True, default=False),
        ),
        migrations.AddField(
            model_name="orderline",
            name="awaited",
            field=models.PositiveIntegerField(db_default=0, db_index=True, default=0),
        ),
        migrations.AddField(
            model_name="orderline",
            name="edition_name",
            field=models.CharField(
                blank=True, db_default="", default="", max_length=300, verbose_name="edition"
            ),
        ),
        migrations.AlterField(
            model_name="book",
            name="ebook_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=2,
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="e-book price",
            ),
        ),
        migrations.AlterField(
            model_name="book",
            name="isbn",
            field=models.CharField(blank=True, max_length=13, verbose_name="ISBN"),
        ),
        migrations.AlterField(
            model_name="book",
            name="stock",
            field=models.PositiveBigIntegerField(default=0, verbose_name="stock"),
        ),
        migrations.AlterField(
            model_name="order",
            name="delivery",
            field=models.CharField(
                choices=[
                    ("pickup", "Pick up at the shop"),
                    ("shipping", "Ship to an address"),
                    ("download", "Download"),
                    ("counter", "At the counter"),
                ],
                max_length=20,
                verbose_name="delivery",
            ),
        ),
        migrations.AlterField(
            model_name="order",
            name="payment",
            field=models.CharField(
                choices=[
                    ("in-person", "Pay at the shop"),
                    ("bank-transfer", "Bank transfer"),
                    ("stripe", "Pay online"),
                    ("cash", "Cash"),
                    ("card", "Card"),
                ],
                max_length=20,
                verbose_name="payment",
            ),
        ),
        migrations.AlterField(
            model_name="orderevent",
            name="kind",
            field=models.CharField(
                choices=[
                    ("placed", "Placed"),
                    ("payment-due", "Payment instructions issued"),
                    ("payment-failed", "Payment failed"),
                    ("paid", "Paid"),
                    ("arrived", "Pre-order arrived"),
                    ("released", "E-book released"),
                    ("ready", "Ready to collect"),
                    ("collected", "Collected"),
                    ("shipped", "Shipped"),
                    ("tracking", "Tracking changed"),
                    ("cancelled", "Cancelled"),
                    ("expired", "Not paid in time"),
                    ("refund", "Refund issued"),
                    ("refund-paid", "Refund paid"),
                    ("refund-failed", "Refund failed"),
                    ("refund-owed", "Refund did not go through"),
                    ("disputed", "Payment disputed"),
                    ("dispute-ended", "Dispute ended"),
                    ("charged-back", "Payment taken back by the bank"),
                    ("note", "Note"),
                ],
                max_length=20,
                verbose_name="event",
            ),
        ),
        migrations.AddField(
            model_name="edition",
            name="book",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="editions",
                to="shop.book",
                verbose_name="book",
            ),
        ),
        migrations.AddField(
            model_name="appliededit",
            name="edition",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="shop.edition",
            ),
        ),
        migrations.AddField(
            model_name="formersku",
            name="edition",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="former_skus",
                to="shop.edition",
            ),
        ),
        migrations.AddField(
            model_name="orderline",
            name="edition",
            field=models.ForeignKey(
                null=True,
                on_delete=shop.orders.models.protect_ordered_editions,
                related_name="order_lines",
                to="shop.edition",
            ),
        ),
        migrations.AddField(
            model_name="savedline",
            name="edition",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="shop.edition",
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="book",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="merge", to="shop.book"
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="sheet",
            name="opened_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="sheet",
            name="order",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="shop.order",
            ),
        ),
        migrations.AddField(
            model_name="sheetline",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="shop.edition"
            ),
        ),
        migrations.AddField(
            model_name="sheetline",
            name="sheet",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="lines", to="shop.sheet"
            ),
        ),
        migrations.AddField(
            model_name="stockalert",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="shop.edition",
            ),
        ),
        migrations.AddField(
            model_name="stockalert",
            name="member",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stock_alerts",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="stockmovement",
            name="by",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="by",
            ),
        ),
        migrations.AddField(
            model_name="stockmovement",
            name="edition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="movements",
                to="shop.edition",
                verbose_name="edition",
            ),
        ),
        migrations.AddConstraint(
            model_name="sheetline",
            constraint=models.UniqueConstraint(fields=("sheet", "edition"), name="scanned_once"),
        ),
        migrations.AddConstraint(
            model_name="stockalert",
            constraint=models.UniqueConstraint(fields=("member", "edition"), name="one_alert_each"),
        ),
    ]
