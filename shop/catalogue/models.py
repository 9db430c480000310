"""A book, its editions and their stock ledger, and the names that it is filed under."""

import re
import zlib
from datetime import date, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from babel.core import Locale, get_global
from django.conf import settings
from django.core.files.storage import Storage, storages
from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.text import slugify
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext_lazy as _

from core.db import ExactCharField
from core.images import Picture
from core.text import caseless
from shop.catalogue.blurbs import blurb_html, blurb_text
from shop.storefront.fields import price_field

SUBTITLE = re.compile(r"\s+\(|:\s")

MAX_STOCK = 1_000_000_000
MAX_DESCRIPTION = 100_000


SKU_VALIDATOR = RegexValidator(
    r"^(?!\.+\Z)[^/\\\x00-\x1f]+\Z",
    _("A SKU is part of a URL, so it cannot hold a slash or be only dots."),
)


class Format(models.TextChoices):
    """All that carts, tax and shipping need to know of an edition's format."""

    PRINT = "print", _("Print")
    EBOOK = "ebook", _("E-book")


class EditionFormat(models.TextChoices):
    PRINT = "print", _("Print")  # The binding is not stated.
    HARDBACK = "hardback", _("Hardback")
    PAPERBACK = "paperback", _("Paperback")
    EBOOK = "ebook", _("E-book")
    OTHER = "other", _("Other goods")


class Condition(models.TextChoices):
    NEW = "new", _("New")
    LIKE_NEW = "like-new", _("Used, like new")
    VERY_GOOD = "very-good", _("Used, very good")
    GOOD = "good", _("Used, good")
    FAIR = "fair", _("Used, fair")
    USED = "used", _("Used")


class Availability(models.TextChoices):
    IN_STOCK = "in-stock", _("In stock")
    EBOOK = "ebook", _("E-book")
    PREORDER = "preorder", _("Pre-order")
    COMING = "coming", _("Coming soon")  # Forthcoming, and no more can be pre-ordered.
    SOLD_OUT = "sold-out", _("Sold out")


class Role(models.TextChoices):
    AUTHOR = "author", _("author")
    TRANSLATOR = "translator", _("translator")
    ILLUSTRATOR = "illustrator", _("illustrator")
    EDITOR = "editor", _("editor")
    PHOTOGRAPHER = "photographer", _("photographer")
    NARRATOR = "narrator", _("narrator")
    INTRODUCTION = "introduction", _("introduction")
    FOREWORD = "foreword", _("foreword")
    AFTERWORD = "afterword", _("afterword")


def _price(label: Any, **options: Any) -> "models.DecimalField[Decimal | None, Decimal | None]":
    return price_field(label, null=True, blank=True, **options)


def private_files() -> Storage:
    return storages["private"]


class Named(models.Model):
    """An author, series or publisher. Spellings with the same `key` are the same name."""

    name = models.CharField(_("name"), max_length=200)
    key = ExactCharField(max_length=200, unique=True, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        """The page is found by its id, so the URL still works after a rename."""
        words = slugify(self.name, allow_unicode=True)[:60].strip("-")
        return reverse(f"shop:{self._meta.model_name}", args=[self.pk, *filter(None, [words])])


class Author(Named):
    class Meta:
        verbose_name = _("author")
        verbose_name_plural = _("authors")


class Series(Named):
    class Meta:
        verbose_name = verbose_name_plural = _("series")


class Publisher(Named):
    class Meta:
        verbose_name = _("publisher")
        verbose_name_plural = _("publishers")


class Tag(models.Model):
    name = models.CharField(_("name"), max_length=100)
    slug = ExactCharField(_("URL name"), max_length=100, unique=True, editable=False)

    class Meta:
        verbose_name = _("tag")
        verbose_name_plural = _("tags")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        if {".", ".."} & set(self.slug.split("/")):  # A browser would take these for folders.
            return self.browse_url
        return reverse("shop:tag", args=[self.slug])

    @property
    def browse_url(self) -> str:
        return f"{reverse('shop:browse')}?{urlencode({'tags': self.slug})}"


class FormerSlug(models.Model):
    """The slug that a tag had before it was renamed or merged. Its old page redirects."""

    slug = ExactCharField(max_length=100, unique=True)
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="former_slugs")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.slug


class FormerName(models.Model):
    """The key and id that an author, series or publisher had before a rename or a merge."""

    key = ExactCharField(max_length=200)
    former_id = models.BigIntegerField(db_index=True)
    author = models.ForeignKey(Author, models.CASCADE, null=True, related_name="former_names")
    series = models.ForeignKey(Series, models.CASCADE, null=True, related_name="former_names")
    publisher = models.ForeignKey(Publisher, models.CASCADE, null=True, related_name="former_names")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key


class BookQuerySet(models.QuerySet["Book"]):
    def listed(self) -> "BookQuerySet":
        return self.filter(is_listed=True)

    def unmerged(self) -> "BookQuerySet":
        return self.filter(merged_into=None)

    def for_cards(self) -> "BookQuerySet":
        return self.listed().defer("description")

    def only_cards(self) -> "BookQuerySet":
        return self.listed().only(*Book.CARD_FIELDS)

    def in_reading_order(self) -> "BookQuerySet":
        position, year = models.F("series_position"), models.F("year")
        return self.order_by(position.asc(nulls_last=True), year.asc(nulls_last=True), "pk")

    def in_order(self, ids: list[int]) -> list["Book"]:
        """The books with these ids, in this order, without any that are unlisted or deleted."""
        found = self.for_cards().in_bulk(ids)
        return [found[pk] for pk in ids if pk in found]


class Book(models.Model):
    """A work, which is sold as editions. Write it through `services.save_books`."""

    # That of its first edition. It stays in the book's URL if that edition is deleted.
    sku = ExactCharField(_("SKU"), max_length=64, unique=True, validators=[SKU_VALIDATOR])
    title = models.CharField(_("title"), max_length=500)
    authors = models.ManyToManyField(Author, through="Credit", related_name="books")
    tags = models.ManyToManyField(Tag, related_name="books", blank=True)
    series = models.ForeignKey(Series, models.SET_NULL, null=True, blank=True, related_name="books")
    # A decimal, since a novella between two volumes is numbered 1.5.
    series_position = models.DecimalField(
        _("number in the series"), max_digits=7, decimal_places=2, null=True, blank=True
    )
    publisher = models.ForeignKey(
        Publisher, models.SET_NULL, null=True, blank=True, related_name="books"
    )
    cover = models.CharField(_("cover"), max_length=100, blank=True, editable=False)
    year = models.SmallIntegerField(_("year"), null=True, blank=True)
    language = models.CharField(_("language"), max_length=35, blank=True)
    description = models.TextField(_("description"), blank=True)
    ebook_file = models.FileField(
        _("e-book file"), storage=private_files, upload_to="ebooks", max_length=200, blank=True
    )
    has_chapters = models.BooleanField(default=False, editable=False)
    is_listed = models.BooleanField(_("listed"), default=True)
    added_at = models.DateTimeField(_("added"), auto_now_add=True)
    # When the admin or an import last saved this book, changed or not. A sale leaves it alone.
    saved_at = models.DateTimeField(default=timezone.now, editable=False)

    # The number of recent readers. Analytics stores it here so that the shop can sort by it.
    popularity = models.FloatField(default=0, editable=False)

    # The authors' names, copied here so that a page of cards takes one query.
    byline = models.TextField(_("authors"), editable=False, blank=True)
    # Its `work` cell in an import, in lower case. A later file may add editions under it.
    work_key = ExactCharField(max_length=200, blank=True, default="", editable=False)
    # A book that was merged stays, unlisted and without editions, so that it can be split off.
    merged_into = models.ForeignKey(
        "self", models.CASCADE, null=True, editable=False, related_name="merged_books"
    )

    # These sum up its editions for cards and lists. Only `summary.py` writes them.
    from_price = _price(_("lowest price"))
    main_price = _price(_("price"))  # The `price` in the API, or else its `ebook_price`.
    has_price_range = models.BooleanField(default=False)
    availability = models.CharField(max_length=10, choices=Availability, blank=True, default="")
    ebook_price = _price(_("e-book price"))
    # For each format that is for sale, its lowest `price` and whether that is `in_stock`.
    offers = models.JSONField(default=dict, editable=False)
    stock = models.PositiveBigIntegerField(_("stock"), default=0)
    isbn = models.CharField(_("ISBN"), max_length=13, blank=True)
    # The next day on which a sale or a release changes them.
    summary_due_on = models.DateField(null=True, db_index=True, editable=False)

    objects = BookQuerySet.as_manager()

    # The fields that a card or a line of the cart shows.
    CARD_FIELDS = (
        *("sku", "title", "byline", "cover", "series_position"),
        *("from_price", "has_price_range", "availability"),
        *("ebook_file", "has_chapters", "is_listed"),
    )

    class Meta:
        verbose_name = _("book")
        verbose_name_plural = _("books")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("book", args=[self.sku])

    @property
    def has_ebook(self) -> bool:
        return bool(self.ebook_file) or self.has_chapters

    @property
    def sells_ebook(self) -> bool:
        return self.is_listed and self.has_ebook and self.ebook_price is not None

    @property
    def ebook_kind(self) -> str:
        """The type of the uploaded file: "EPUB", "PDF", or "" if there is none."""
        return PurePath(self.ebook_file.name or "").suffix[1:].upper()

    @property
    def description_html(self) -> str:
        return blurb_html(self.description)

    @property
    def description_text(self) -> str:
        return blurb_text(self.description)

    @property
    def series_number(self) -> str:
        """The position without trailing zeros: "2" or "1.5"."""
        return "" if self.series_position is None else f"{self.series_position.normalize():f}"

    @property
    def cover_picture(self) -> Picture | None:
        return Picture(self.cover) if self.cover else None

    @property
    def language_name(self) -> str:
        """The language's name where `language` is a code such as en, eng or en-US."""
        code = re.split("[-_]", self.language.lower())[0]
        names = Locale.parse(to_locale(get_language() or "en")).languages
        return names.get(get_global("language_aliases").get(code, code)) or self.language

    @property
    def language_tag(self) -> str:
        """The value for a `lang` attribute: "en" for "eng", or "" if `language` is no code."""
        code = self.language.replace("_", "-")
        if not (found := re.fullmatch(r"([A-Za-z]{2,3})((?:-[A-Za-z0-9]{1,8})*)", code)):
            return ""
        code = found[1].lower()
        return f"{get_global('language_aliases').get(code, code)}{found[2]}".replace("_", "-")

    @property
    def cover_title(self) -> str:
        """The title without its subtitle or a series in brackets."""
        return SUBTITLE.split(self.title, maxsplit=1)[0]

    @property
    def cover_style(self) -> str:
        """The CSS classes of the generated cover. A book always gets the same ones."""
        # Colours go by id, so that neighbours on a shelf differ.
        palette, motif = self.pk % 10, zlib.crc32(self.sku.encode()) % 5
        title = self.cover_title
        longest_word = max(map(len, title.split()), default=0)
        size = "s" if len(title) > 42 else "m" if len(title) > 20 or longest_word > 10 else "l"
        return f"palette-{palette} motif-{motif} size-{size}"


class Edition(models.Model):
    """One form in which a book is sold. It is changed only while its book is locked."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="editions", verbose_name=_("book"))
    sku = ExactCharField(_("SKU"), max_length=64, unique=True, validators=[SKU_VALIDATOR])
    # False for an e-book that was given only a price. Carts and orders show its book's SKU.
    has_own_sku = models.BooleanField(default=True, editable=False)
    isbn = models.CharField(_("ISBN"), max_length=13, blank=True, db_index=True)
    format = models.CharField(
        _("format"), max_length=10, choices=EditionFormat, default=EditionFormat.PRINT.value
    )
    condition = models.CharField(
        _("condition"), max_length=10, choices=Condition, default=Condition.NEW.value
    )
    note = models.CharField(
        _("note"), max_length=200, blank=True, help_text=_("Buyers see it: “Jacket torn”, say.")
    )
    is_signed = models.BooleanField(_("signed"), default=False)
    price = _price(_("price"), help_text=_("Without a price, it is not for sale."))
    sale_price = _price(_("sale price"))
    sale_from = models.DateField(_("first day of the sale"), null=True, blank=True)
    sale_until = models.DateField(_("last day of the sale"), null=True, blank=True)
    weight = models.PositiveIntegerField(_("weight in grams"), null=True, blank=True)
    pages = models.PositiveIntegerField(_("pages"), null=True, blank=True)
    release_date = models.DateField(
        _("release date"), null=True, blank=True, help_text=_("Until then, it can be pre-ordered.")
    )
    preorder_limit = models.PositiveIntegerField(
        _("most pre-orders"), default=25, help_text=_("In copies. E-books have no limit.")
    )
    # The copies that were ordered before they arrived, less those cancelled while waiting.
    preordered = models.PositiveIntegerField(default=0, editable=False)
    cover = models.CharField(_("cover"), max_length=100, blank=True, editable=False)
    # The sum of its movements. Copies that are ordered but not yet handed over are not in it.
    stock = models.PositiveIntegerField(_("stock"), default=0)
    # The stock in the latest import and export. An import ignores a cell that still holds it.
    imported_stock = models.PositiveIntegerField(null=True, editable=False)
    exported_stock = models.PositiveIntegerField(null=True, editable=False)
    added_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("edition")
        verbose_name_plural = _("editions and stock")
        default_permissions = ()  # It takes those of books.

    def __str__(self) -> str:
        return f"{self.book.title} ({name})" if (name := self.name) else self.book.title

    def get_absolute_url(self) -> str:
        return reverse("book", args=[self.sku])

    @property
    def name(self) -> str:
        """Such as "Paperback · Signed". It is empty if there is nothing to say."""
        is_stated = self.format not in (EditionFormat.PRINT, EditionFormat.OTHER)
        parts = [
            is_stated and EditionFormat(self.format).label,
            self.is_used and Condition(self.condition).label,
            self.is_signed and _("Signed"),
            self.format == EditionFormat.OTHER and self.note,  # Its size or colour, say.
        ]
        return " · ".join(str(part) for part in parts if part)

    @property
    def is_ebook(self) -> bool:
        return self.format == "ebook"

    @property
    def is_used(self) -> bool:
        return self.condition != "new"

    @property
    def line_format(self) -> Format:
        return Format.EBOOK if self.is_ebook else Format.PRINT

    @property
    def line_sku(self) -> str:
        return self.sku if self.has_own_sku else self.book.sku

    @property
    def cover_picture(self) -> Picture | None:
        return Picture(self.cover) if self.cover else None

    @property
    def is_reduced(self) -> bool:
        if self.sale_price is None or self.price is None or self.sale_price >= self.price:
            return False
        return (self.sale_from or date.min) <= timezone.localdate() <= (self.sale_until or date.max)

    @property
    def current_price(self) -> Decimal | None:
        return self.sale_price if self.is_reduced else self.price

    @property
    def is_forthcoming(self) -> bool:
        return self.release_date is not None and self.release_date > timezone.localdate()

    @property
    def orderable(self) -> int:
        """How many printed copies can be ordered now, counting pre-orders."""
        to_come = max(0, self.preorder_limit - self.preordered) if self.is_forthcoming else 0
        return self.stock + to_come

    @property
    def availability(self) -> Availability | None:
        """None if it has no price, or is an e-book with nothing to read."""
        if self.price is None:
            return None
        if self.is_forthcoming:
            return Availability.PREORDER if self.is_ebook or self.orderable else Availability.COMING
        if self.is_ebook:
            return Availability.EBOOK if self.book.has_ebook else None
        return Availability.IN_STOCK if self.stock else Availability.SOLD_OUT

    @property
    def is_for_sale(self) -> bool:
        """It may be sold out."""
        return self.book.is_listed and self.availability is not None

    @property
    def can_be_ordered(self) -> bool:
        return self.availability not in (None, Availability.SOLD_OUT, Availability.COMING)

    def next_change(self) -> date | None:
        """The next day on which its price or availability changes by itself."""
        days = [self.release_date]
        if self.sale_price is not None:
            has_end = self.sale_until and self.sale_until < date.max
            days += [
                self.sale_from,
                self.sale_until + timedelta(1) if self.sale_until and has_end else None,
            ]
        return min((day for day in days if day and day > timezone.localdate()), default=None)


class Reason(models.TextChoices):
    SALE = "sale", _("Sale")
    CANCELLATION = "cancellation", _("Cancellation")
    REFUND = "refund", _("Refund")
    DELIVERY = "delivery", _("Delivery")
    COUNT = "count", _("Count")
    DAMAGE = "damage", _("Damage or loss")
    IMPORT = "import", _("Import")


class StockMovement(models.Model):
    """One line of the stock ledger. `stock.py` writes it, and nothing changes it."""

    edition = models.ForeignKey(
        Edition, models.CASCADE, related_name="movements", verbose_name=_("edition")
    )
    change = models.IntegerField(_("change"))
    reason = models.CharField(_("reason"), max_length=12, choices=Reason)
    note = models.CharField(_("note"), max_length=200, blank=True)
    # Not a foreign key, whose check would lock the order after the book.
    order_number = models.BigIntegerField(_("order"), null=True)
    # Empty for a guest's order, a command, and whatever the clock did.
    # It has no constraint, whose check would lock the member after the book.
    by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name=_("by"),
        db_constraint=False,
    )
    at = models.DateTimeField(_("when"), default=timezone.now)

    class Meta:
        verbose_name = _("stock movement")
        verbose_name_plural = _("stock movements")
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.change:+d} {self.get_reason_display()}"


class FormerSku(models.Model):
    """A SKU that is no longer in use. `edition` is empty if that was deleted."""

    sku = ExactCharField(max_length=64, unique=True)
    edition = models.ForeignKey(Edition, models.SET_NULL, null=True, related_name="former_skus")
    ended_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.sku


class FormerAddress(models.Model):
    """The path of a book's page in the shop that it was imported from. It redirects."""

    path = ExactCharField(max_length=400, unique=True)
    book = models.ForeignKey(Book, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.path

    @staticmethod
    def plain(path: str) -> str:
        """The form in which a path is stored."""
        return caseless(path).strip("/")[:400]


class AppliedEdit(models.Model):
    """The values last applied from one form or exported row, so that a repeat counts once."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="+")
    key = ExactCharField(max_length=64)
    cells = models.JSONField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["edition", "key"], name="one_edit_per_key")]

    def __str__(self) -> str:
        return self.key


class Credit(models.Model):
    """A contributor's role, and their place in a book's byline."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="credits")
    author = models.ForeignKey(Author, models.PROTECT, related_name="credits")
    position = models.PositiveSmallIntegerField()
    role = models.CharField(max_length=12, choices=Role, db_default=Role.AUTHOR.value)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["book", "author"], name="one_credit_each")]

    def __str__(self) -> str:
        return f"{self.author}: {self.book}"


Tagging = Book.tags.through
Label = Author | Series | Publisher | Tag
