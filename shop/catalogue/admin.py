from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

import shop.catalogue.label_admin  # noqa: F401
from core.admin import SavesChanges
from core.errors import Invalid
from shop.catalogue import editing
from shop.catalogue.book_form import COLUMNS, WITHHELD, BookForm
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Book, Format
from shop.library.copies import copies_of
from shop.orders.access import ordered_ebooks
from shop.orders.models import HOLDING_STOCK, OrderLine
from shop.publishing.models import Chapter
from shop.storefront import details
from shop.storefront.money import written

WARNED_OF = 20


class HasCover(admin.SimpleListFilter):
    title = _("cover")
    parameter_name = "has_cover"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("With a picture")), ("no", _("Without"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> QuerySet[Book]:
        chosen = {"yes": queryset.exclude(cover=""), "no": queryset.filter(cover="")}
        return chosen.get(self.value() or "", queryset)


@admin.register(Book)
class BookAdmin(SavesChanges):
    form = BookForm
    fieldsets = [
        (None, {"fields": ["title", "sku", "author_names", "tag_names", "description"]}),
        (_("Selling"), {"fields": ["price", "stock", "is_listed"]}),
        (
            _("Edition"),
            {
                "fields": [
                    *("cover_upload", "series_name", "series_position"),
                    *("publisher_name", "isbn", "year", "language"),
                ]
            },
        ),
        (_("E-book"), {"fields": ["ebook_price", "ebook_upload"]}),
    ]
    list_display = [
        *("thumbnail", "title", "byline", "sku"),
        *("print_price", "stock", "is_listed"),
    ]
    list_display_links = ["title"]
    list_filter = ["is_listed", HasCover]
    search_fields = ["title", "byline", "=sku", "=isbn"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    @admin.display(description=_("cover"))
    def thumbnail(self, book: Book) -> str:
        if picture := book.cover_picture:
            image = '<img src="{}" alt="" width="32" loading="lazy">'
            return format_html(image, picture.small_url)
        return ""

    @admin.display(description=_("price"), ordering="price")
    def print_price(self, book: Book) -> str | None:
        currency = details.current().currency
        if book.price is None and book.ebook_price is not None:
            return _("%(price)s (e-book)") % {"price": written(book.ebook_price, currency)}
        return None if book.price is None else written(book.price, currency)

    @admin.display(description=_("Chapters"))
    def chapters(self, book: Book) -> str:
        count = Chapter.objects.filter(edition=book.pk).count()
        some = ngettext("Edit %d chapter", "Edit %d chapters", count) % count
        url = reverse("admin:shop_edition_change", args=[book.pk])
        return format_html('<a href="{}">{}</a>', url, some if count else _("Write the first"))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Book], search_term: str
    ) -> tuple[QuerySet[Book], bool]:
        found, has_repeats = super().get_search_results(request, queryset, search_term)
        with suppress(Invalid):
            found |= queryset.filter(isbn=read_isbn(search_term))
        return found, has_repeats

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """The lists of authors and tags link to their books."""
        return lookup in ("authors", "tags") or super().lookup_allowed(lookup, value, request)

    def get_readonly_fields(self, request: HttpRequest, obj: Book | None = None) -> list[str]:
        return ["sku", "chapters"] if obj else []  # Addresses and imports know a book by it.

    def get_prepopulated_fields(self, request: HttpRequest, obj: Book | None = None) -> Any:
        return {} if obj else {"sku": ["title"]}

    def get_fieldsets(self, request: HttpRequest, obj: Book | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            # Read-only pages show model fields alone.
            return [(None, {"fields": ["sku", "byline", "tags", "series", "publisher", *COLUMNS]})]
        if obj and request.user.has_perm("shop.change_chapter"):
            first, *others = self.fieldsets
            return [first, (_("Reading online"), {"fields": ["chapters"]}), *others]
        return self.fieldsets

    def save_model(self, request: HttpRequest, obj: Book, form: BookForm, change: bool) -> None:
        book = form.save_book()
        obj.pk = book.pk
        if "stock" in form.changed_data and book.stock != form.cleaned_data["stock"]:
            said = _("The stock changed while the form was open, so it is now %d.")
            messages.warning(request, said % book.stock)
        if form.cleaned_data["ebook_upload"] and copies_of([book.pk])[book.pk].withheld:
            messages.warning(request, WITHHELD)
        if book.isbn and "isbn" in form.changed_data:
            _warn_of_same_isbn(request, book)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every credit, tag and day of views."""
        titles = {book.pk: book.title for book in objs}
        sold = titles.keys() & set(ordered_ebooks().values_list("book", flat=True).distinct())
        reason = _("%s: buyers still download its e-book. Unlist the book instead.")
        protected = [reason % titles[pk] for pk in sorted(sold)]
        counts = {self.opts.verbose_name_plural: len(titles)}
        if chapters := Chapter.objects.filter(edition__book__in=objs).count():
            counts[_("chapters")] = chapters
        if "post" not in request.POST:
            _warn_of_open_orders(request, objs)
        return list(titles.values()), counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: Book) -> None:
        self.delete_queryset(request, Book.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Book]) -> None:
        editing.delete_books(list(queryset.values_list("pk", flat=True)))


def _warn_of_same_isbn(request: HttpRequest, book: Book) -> None:
    """It is allowed, since a signed or a used copy may be a book of its own."""
    for other in Book.objects.filter(isbn=book.isbn).exclude(pk=book.pk)[:WARNED_OF]:
        url = reverse("admin:shop_book_change", args=[other.pk])
        link = format_html('<a href="{}">{}</a> ({})', url, other.title, other.sku)
        said = _("{book} has the same ISBN. If it is the same book, keep only one of them.")
        messages.warning(request, format_html(str(said), book=link))


def _warn_of_open_orders(request: HttpRequest, books: Any) -> None:
    lines = OrderLine.objects.filter(
        book__in=books,
        format=Format.PRINT,
        order__status__in=HOLDING_STOCK,
        quantity__gt=F("refunded_quantity"),
    )
    if not (count := lines.count()):
        return
    each = _("%(title)s: %(copies)d in order %(order)d")
    listed = [
        each % {"title": line.title, "copies": line.kept_quantity, "order": line.order_id}
        for line in lines[:WARNED_OF]
    ]
    if count > WARNED_OF:
        listed.append(_("and %d more") % (count - WARNED_OF))
    said = _(
        "Buyers are still waiting for these copies. Their orders stay open, and must still be "
        "handed over or cancelled. To stop selling a book, unlist it instead."
    )
    rows = format_html_join("", "<br>{}", ([line] for line in listed))
    messages.warning(request, format_html("{}{}", said, rows))
