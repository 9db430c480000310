"""The book, the names it is filed under, and the former names that redirect to them."""

import re
import zlib
from decimal import Decimal
from pathlib import PurePath

from babel.core import Locale, get_global
from django.core.files.storage import Storage, storages
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.text import slugify
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext_lazy as _

from core.addresses import path_to
from core.db import ExactCharField
from core.images import Picture

SUBTITLE = re.compile(r"\s+\(|:\s")

MAX_STOCK = 1_000_000_000
MAX_DESCRIPTION = 100_000


class Format(models.TextChoices):
    PRINT = "print", _("Print")
    EBOOK = "ebook", _("E-book")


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
        return path_to(f"shop:{self._meta.model_name}", self.pk, *filter(None, [words]))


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
        return path_to("shop:tag", self.slug)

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
    """Write it through `services.save_books`, which updates `byline` and tells search."""

    sku = ExactCharField(
        _("SKU"),
        max_length=64,
        unique=True,
        validators=[
            RegexValidator(
                r"^(?!\.+\Z)[^/\\\x00-\x1f]+\Z",
                _("A SKU is part of a URL, so it cannot hold a slash or be only dots."),
            )
        ],
    )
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
    isbn = models.CharField(_("ISBN"), max_length=13, blank=True, db_index=True)
    year = models.SmallIntegerField(_("year"), null=True, blank=True)
    language = models.CharField(_("language"), max_length=35, blank=True)
    description = models.TextField(_("description"), blank=True)
    price = models.DecimalField(
        _("price"),
        max_digits=12,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text=_("A book without a price is listed but not for sale."),
    )
    ebook_price = models.DecimalField(
        _("e-book price"),
        max_digits=12,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text=_("The e-book is for sale once it has a price, and a file or chapters."),
    )
    ebook_file = models.FileField(
        _("e-book file"), storage=private_files, upload_to="ebooks", max_length=200, blank=True
    )
    has_chapters = models.BooleanField(default=False, editable=False)
    stock = models.PositiveIntegerField(_("stock"), default=0)
    # The stock in the latest import and export. An import ignores a cell that still holds it.
    imported_stock = models.PositiveIntegerField(null=True, editable=False)
    exported_stock = models.PositiveIntegerField(null=True, editable=False)
    is_listed = models.BooleanField(_("listed"), default=True)
    added_at = models.DateTimeField(_("added"), auto_now_add=True)
    # When the admin or an import last saved this book, changed or not. A sale leaves it alone.
    saved_at = models.DateTimeField(default=timezone.now, editable=False)

    # The number of recent readers. Analytics stores it here so that the shop can sort by it.
    popularity = models.FloatField(default=0, editable=False)

    # The authors' names, copied here so that a page of cards takes one query.
    byline = models.TextField(_("authors"), editable=False, blank=True)

    objects = BookQuerySet.as_manager()

    # The fields that a card or a line of the cart shows.
    CARD_FIELDS = (
        *("sku", "title", "byline", "cover", "series_position"),
        *("price", "ebook_price", "ebook_file", "has_chapters", "stock", "is_listed"),
    )

    class Meta:
        verbose_name = _("book")
        verbose_name_plural = _("books")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return path_to("book", self.sku)

    def price_of(self, format: str) -> Decimal | None:
        return self.ebook_price if format == Format.EBOOK else self.price

    @property
    def has_ebook(self) -> bool:
        return bool(self.ebook_file) or self.has_chapters

    def sells(self, format: str) -> bool:
        exists = format == Format.PRINT or self.has_ebook
        return exists and self.is_listed and self.price_of(format) is not None

    @property
    def is_for_sale(self) -> bool:
        """Whether the print edition is for sale."""
        return self.sells(Format.PRINT)

    @property
    def sells_ebook(self) -> bool:
        return self.sells(Format.EBOOK)

    @property
    def ebook_kind(self) -> str:
        """The type of the uploaded file: "EPUB", "PDF", or "" if there is none."""
        return PurePath(self.ebook_file.name or "").suffix[1:].upper()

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


class FormerSku(models.Model):
    """A SKU that is no longer in use. `book` is empty if the book was deleted."""

    sku = ExactCharField(max_length=64, unique=True)
    book = models.ForeignKey(Book, models.SET_NULL, null=True, related_name="former_skus")
    ended_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.sku


class AppliedEdit(models.Model):
    """The values last applied from one form or exported row, so that a repeat counts once."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="+")
    key = ExactCharField(max_length=64)
    cells = models.JSONField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "key"], name="one_edit_per_key")]

    def __str__(self) -> str:
        return self.key


class Credit(models.Model):
    """An author's place in a book's byline."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="credits")
    author = models.ForeignKey(Author, models.PROTECT, related_name="credits")
    position = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["book", "author"], name="one_credit_each")]

    def __str__(self) -> str:
        return f"{self.author}: {self.book}"


Tagging = Book.tags.through
Label = Author | Series | Publisher | Tag
